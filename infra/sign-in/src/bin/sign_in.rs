//! The sign-in stack's function, which is all of the pool's triggers.

use std::time::Duration;

use aws_config::BehaviorVersion;
use datablock_functions::{env, lambda};
use datablock_sign_in::{Accounts, Triggers};
use lambda_http::{Error, LambdaEvent, lambda_runtime, service_fn};
use serde_json::Value;

/// Cognito waits five seconds.
const TIMEOUT: Duration = Duration::from_secs(4);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (store, config) =
        (lambda::start()?, aws_config::load_defaults(BehaviorVersion::v2026_12_14()).await);
    let has_google = env::optional("DATABLOCK_GOOGLE_CLIENT").is_some();
    let triggers = &Triggers::new(&config, has_google);
    lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| {
        let store = store.for_request(TIMEOUT);
        async move { triggers.respond(Accounts(&store), event.payload).await }
    }))
    .await
}
