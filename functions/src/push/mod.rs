//! Telling subscribers of changes, over sockets that a gateway holds.
//!
//! [`Session`] answers what a socket sends, and stores its subscriptions. [`deliver`] runs when the
//! table's stream hints at a change, and sends what each has missed.

mod deliver;
mod message;
mod session;
mod sockets;

pub use deliver::deliver;
pub use message::Changes;
pub use session::{Session, SocketEvent};
pub(crate) use sockets::ApiGateway;
pub use sockets::Sockets;

/// Where `datablock serve` takes sockets.
pub const SOCKET_PATH: &str = "/socket";
