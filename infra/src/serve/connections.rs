//! Accepting connections, and dropping those that stall. Each holds a file descriptor, and once
//! those run out nobody is answered.

use std::net::Ipv4Addr;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio_io_timeout::TimeoutWriter;

/// How long a caller may take over its headers, go silent in its body, or leave a reply unread.
pub(crate) const STALL_TIMEOUT: Duration = Duration::from_secs(15);
/// The usual 128 would reset some connections of a student's loop.
const BACKLOG: u32 = 4_096;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub(crate) fn listen(port: u16) -> std::io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    // On Unix this lets a restart have the port at once. On Windows it would share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    socket.listen(BACKLOG)
}

/// Each request gets its peer's address as an extension.
pub async fn serve(listener: TcpListener, router: Router) -> ! {
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!("{}", serde_json::json!({"accept": error.to_string()}));
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
        };
        // A socket's messages are small, and would otherwise wait for the last one's acknowledgement.
        stream.set_nodelay(true).ok();
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(STALL_TIMEOUT));
        let service = TowerToHyperService::new(router.clone().layer(Extension(peer.ip())));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(STALL_TIMEOUT);
        tokio::spawn(
            http.serve_connection(TokioIo::new(Box::pin(stream)), service).with_upgrades(),
        );
    }
}
