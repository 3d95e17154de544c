//! Answers the WebSocket API's events.

use std::sync::Arc;

use datablock_store::Store;
use lambda_http::{Error, LambdaEvent, lambda_runtime, service_fn};

use super::background::{Background, Trigger};
use crate::http::{Memory, Settings};
use crate::lambda;
use crate::permissions::COMMIT;
use crate::push::{ApiGateway, Session, SocketEvent};

/// A socket can carry a mutation too.
pub(super) const FUNCTION: Background = Background::new("socket", Trigger::Socket, COMMIT);

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> Result<(), Error> {
    let session = Session {
        store: Store { cache: Memory::Table.cache(), ..lambda::start()? },
        settings: Arc::new(Settings::from_env()?),
        sockets: Arc::new(ApiGateway::from_env()?),
    };
    lambda_runtime::run(service_fn(|event: LambdaEvent<SocketEvent>| async {
        Ok::<_, Error>(session.handle(event.payload).await)
    }))
    .await
}
