//! The gateway that holds the sockets.

use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_sdk_apigatewaymanagement::Client;
use aws_sdk_apigatewaymanagement::config::retry::RetryConfig;
use aws_sdk_apigatewaymanagement::config::timeout::TimeoutConfig;
use aws_sdk_apigatewaymanagement::config::{BehaviorVersion, Builder, Region};
use aws_sdk_apigatewaymanagement::error::ProvideErrorMetadata;
use datablock_model::{Digest, Kind, Result};
use futures::future::BoxFuture;

use crate::env;
use crate::http::socket_url;

const TIMEOUT: Duration = Duration::from_secs(3);

/// API Gateway on AWS, and the server itself in `datablock serve`.
pub trait Sockets: Send + Sync {
    /// Tells its sockets from another gateway's.
    fn id(&self) -> Digest;

    /// False if the socket is gone. After an error, the message may or may not arrive.
    fn send<'a>(&'a self, connection: &'a str, message: &'a str) -> BoxFuture<'a, Result<bool>>;

    /// The gateway takes no close code.
    fn close<'a>(&'a self, connection: &'a str) -> BoxFuture<'a, ()>;
}

pub(crate) struct ApiGateway {
    client: Client,
    id: Digest,
}

impl ApiGateway {
    pub(crate) fn from_env() -> Result<Self> {
        let url = socket_url()?;
        let endpoint = env::endpoint("APIGATEWAYMANAGEMENTAPI");
        let config = Builder::new()
            .behavior_version(BehaviorVersion::v2026_12_14())
            .region(Region::new(env::required("AWS_REGION")?))
            .credentials_provider(EnvironmentVariableCredentialsProvider::new())
            .endpoint_url(endpoint.unwrap_or_else(|| url.as_str().replacen("wss:", "https:", 1)))
            // The next delivery sends what is then current, which a retry would not.
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::builder().operation_timeout(TIMEOUT).build());
        Ok(Self { client: Client::from_conf(config.build()), id: Digest::of(url.as_str()) })
    }
}

impl Sockets for ApiGateway {
    fn id(&self) -> Digest {
        self.id
    }

    fn send<'a>(&'a self, connection: &'a str, message: &'a str) -> BoxFuture<'a, Result<bool>> {
        let post = self.client.post_to_connection().connection_id(connection);
        let post = post.data(message.as_bytes().to_vec().into());
        Box::pin(async {
            match post.send().await {
                Ok(_) => Ok(true),
                Err(error)
                    if error.raw_response().is_some_and(|it| it.status().as_u16() == 410) =>
                {
                    Ok(false)
                }
                Err(error) => {
                    let cause = error.code().map_or_else(|| error.to_string(), str::to_owned);
                    Err(Kind::Busy.because(format!("The gateway did not take a message: {cause}.")))
                }
            }
        })
    }

    fn close<'a>(&'a self, connection: &'a str) -> BoxFuture<'a, ()> {
        // One that stays open is closed by the gateway when it has been idle.
        Box::pin(async move {
            drop(self.client.delete_connection().connection_id(connection).send().await)
        })
    }
}
