//! Serves `hidane`, a Firestore emulator, on loopback for the tests, and prints its address.
//! Its one argument is the port, which is any free one by default.

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let port = std::env::args().nth(1).map_or(Ok(0), |port| port.parse())?;
    let listeners = hidane::bind("127.0.0.1", port).await?;
    println!("{}", listeners[0].local_addr()?);
    let admin = hidane::Admin::default();
    let (grpc, rest) = (hidane::grpc_routes(&admin), hidane::http_routes(admin));
    Ok(hidane::serve(listeners, grpc, rest, std::future::pending()).await?)
}
