//! The stack's bucket. Both of its calls are presigned requests, which need no SDK for S3.

use std::time::{Duration, UNIX_EPOCH};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use datablock_model::{Digest, Error, Kind, Result};
use datablock_store::Store;
use futures::future::BoxFuture;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, Response, redirect};
use url::Url;

use super::bucket::{Bucket, LINK_LIFETIME};
use super::reply::Payload;
use super::settings;
use crate::env;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A stalled upload must leave time for another.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct S3 {
    url: Url,
    region: String,
    credentials: Credentials,
}

impl S3 {
    /// The bucket as this function's role, whose keys Lambda puts in the environment.
    pub(crate) fn from_env() -> Result<Self> {
        let credentials = Credentials::new(
            env::required("AWS_ACCESS_KEY_ID")?,
            env::required("AWS_SECRET_ACCESS_KEY")?,
            env::optional("AWS_SESSION_TOKEN"),
            None,
            "environment",
        );
        let region = env::required("AWS_REGION")?;
        Ok(Self { url: settings::bucket_url()?, region, credentials })
    }

    async fn upload(&self, store: &Store, reply: &Payload) -> Result<Digest> {
        // Made for each upload, because few instances ever need one, and it slows a cold start.
        let client = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(ATTEMPT_TIMEOUT)
            .build()
            .map_err(Error::internal)?;
        let (key, headers) = (store.new_id(), reply.content_headers());
        let url = self.presign(store, Method::PUT, key, &headers)?;
        let mut attempts = store.attempts();
        loop {
            let request = client.put(url.clone()).headers(headers.clone()).body(reply.body());
            let cause = match request.send().await {
                Ok(response) => match (response.status(), was_stored(response).await?) {
                    (_, true) => return Ok(key),
                    (status, false) => format!("S3 answered {status}"),
                },
                // The client's errors quote the signed address, so none is kept.
                Err(_) => "S3 did not answer".to_owned(),
            };
            attempts.back_off().await.map_err(|_| {
                Kind::Busy.because(format!(
                    "The reply is large, and could not be stored: {cause}. Try again."
                ))
            })?;
        }
    }

    fn presign(
        &self,
        store: &Store,
        verb: Method,
        key: Digest,
        headers: &HeaderMap,
    ) -> Result<Url> {
        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(LINK_LIFETIME);
        let identity = self.credentials.clone().into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name("s3")
            .time(UNIX_EPOCH + Duration::from_millis(store.now()))
            .settings(settings)
            .build()
            .map_err(Error::internal)?;

        // A key needs no escapes, so S3's own rule for signing escaped paths does not come into it.
        let mut url = self.url.join(&key.to_string()).map_err(Error::internal)?;
        let headers =
            headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let request = SignableRequest::new(
            verb.as_str(),
            url.as_str(),
            headers,
            SignableBody::UnsignedPayload,
        );
        let signed = request.and_then(|request| sign(request, &params.into()));
        url.query_pairs_mut().extend_pairs(signed.map_err(Error::internal)?.output().params());
        Ok(url)
    }
}

impl Bucket for S3 {
    fn put<'a>(&'a self, store: &'a Store, reply: &'a Payload) -> BoxFuture<'a, Result<Digest>> {
        Box::pin(self.upload(store, reply))
    }

    /// Only the lifecycle rule deletes objects, and it waits a day.
    fn holds(&self, _: Digest) -> bool {
        true
    }

    fn link(&self, store: &Store, key: Digest) -> Result<String> {
        self.presign(store, Method::GET, key, &HeaderMap::new()).map(String::from)
    }
}

/// False if the upload is worth repeating, and an error if it is not.
async fn was_stored(response: Response) -> Result<bool> {
    let status = response.status();
    if status.is_success() || status.is_server_error() {
        return Ok(status.is_success());
    }
    // The rest of S3's error may quote the signature and the session token.
    let xml = response.text().await.unwrap_or_default();
    let code = xml.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
    match code.map_or("no code", |(code, _)| code) {
        "RequestTimeout" | "OperationAborted" => Ok(false),
        code => Err(Error::internal(format!("S3 refused an upload: {status}, {code}"))),
    }
}
