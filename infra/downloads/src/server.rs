//! Answering a link. The file itself comes from S3, whose origin keeps an uploaded page away from ours.

use std::time::Duration;

use anyhow::Result;
use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::presigning::PresigningConfig;
use lambda_http::http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_TYPE, LOCATION,
};
use lambda_http::http::{Response, StatusCode};
use serde_json::json;

use crate::location::Location;
use crate::tokens::{self, TOKENS_METADATA};

/// Long enough to watch a video, whose player asks for one range after another.
const LINK_LIFETIME: Duration = Duration::from_secs(60 * 60);

#[derive(Clone)]
pub struct Downloads {
    s3: Client,
    location: Location,
}

impl Downloads {
    pub fn new(config: &SdkConfig, location: Location) -> Self {
        Self { s3: Location::client(config), location }
    }

    /// A link as Firebase made it has the name in its path, and a rewritten one in its query.
    pub async fn respond(&self, name: Option<&str>, token: Option<&str>) -> Response<String> {
        let reply = Response::builder().header(ACCESS_CONTROL_ALLOW_ORIGIN, "*");
        let (status, message) = match self.link(name, token).await {
            Ok(Some(link)) => {
                let reply =
                    reply.status(StatusCode::FOUND).header(CACHE_CONTROL, "private, max-age=60");
                return reply.header(LOCATION, link).body(String::new()).unwrap_or_default();
            }
            // The same for a file that does not exist, so that names cannot be guessed.
            Ok(None) => (StatusCode::FORBIDDEN, "Permission denied."),
            Err(error) => {
                eprintln!("{}", json!({"download": format!("{error:#}")}));
                (StatusCode::SERVICE_UNAVAILABLE, "The file cannot be reached. Try again.")
            }
        };
        let reply = reply
            .status(status)
            .header(CACHE_CONTROL, "no-store")
            .header(CONTENT_TYPE, "application/json");
        reply
            .body(json!({"error": {"code": status.as_u16(), "message": message}}).to_string())
            .unwrap_or_default()
    }

    async fn link(&self, name: Option<&str>, token: Option<&str>) -> Result<Option<String>> {
        let Some((name, token)) = name.filter(|name| !name.is_empty()).zip(token) else {
            return Ok(None);
        };
        let (bucket, key) = (&self.location.bucket, self.location.key(name));
        let head = match self.s3.head_object().bucket(bucket).key(&key).send().await {
            Err(error)
                if error
                    .raw_response()
                    .is_some_and(|it| matches!(it.status().as_u16(), 400 | 404)) =>
            {
                return Ok(None);
            }
            head => head?,
        };
        let digests = head.metadata().and_then(|metadata| metadata.get(TOKENS_METADATA));
        if !digests.is_some_and(|digests| tokens::opens(digests, token)) {
            return Ok(None);
        }
        let get = self.s3.get_object().bucket(bucket).key(key);
        Ok(Some(
            get.presigned(PresigningConfig::expires_in(LINK_LIFETIME)?).await?.uri().to_owned(),
        ))
    }
}
