//! A folder in S3.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::Builder;

#[derive(Debug, Clone)]
pub struct Location {
    pub bucket: String,
    /// Empty, or it ends in a slash.
    pub prefix: String,
}

impl Location {
    pub fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// An endpoint other than AWS's has no host for each bucket, and takes its name in the path.
    pub fn client(config: &SdkConfig) -> Client {
        let is_elsewhere =
            config.endpoint_url().is_some() || std::env::var_os("AWS_ENDPOINT_URL_S3").is_some();
        Client::from_conf(Builder::from(config).force_path_style(is_elsewhere).build())
    }
}

impl FromStr for Location {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (bucket, prefix) = bucket_and_prefix("s3", text)?;
        Ok(Self { bucket, prefix })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("s3://{}/{}", self.bucket, self.prefix).trim_end_matches('/'))
    }
}

/// Reads the address of a bucket, or of a folder in one. A prefix is empty, or ends in a slash.
pub fn bucket_and_prefix(scheme: &str, address: &str) -> Result<(String, String)> {
    let path = address.strip_prefix(&format!("{scheme}://"));
    let path = path.filter(|path| !path.is_empty() && !path.starts_with('/'));
    let path =
        path.with_context(|| format!("it must be {scheme}://BUCKET, or {scheme}://BUCKET/FOLDER"))?;
    let path = format!("{}/", path.trim_end_matches('/'));
    let (bucket, prefix) = path.split_once('/').unwrap_or_default();
    Ok((bucket.to_owned(), prefix.to_owned()))
}
