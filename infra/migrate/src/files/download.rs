//! Reading one version of an object, from wherever the last connection broke.

use std::io::Write;

use anyhow::{Result, bail};
use bytes::{Buf, Bytes};
use reqwest::header::{ACCEPT_ENCODING, RANGE};
use reqwest::{Response, StatusCode};

use super::object::{Bucket, Object};
use crate::google::{Client, Pauses, Transient};

pub(super) struct Download<'a> {
    client: &'a Client,
    url: String,
    generation: String,
    reply: Option<Response>,
    /// What has arrived and is not yet taken.
    chunk: Bytes,
    /// How many bytes have been taken, and how many of the reply's are before those.
    position: u64,
    to_skip: u64,
    /// Of the bytes taken.
    pub crc32c: u32,
}

impl<'a> Download<'a> {
    pub(super) fn new(client: &'a Client, bucket: &Bucket, object: &Object) -> Self {
        let (url, generation) =
            (bucket.url(client, "/download", &object.name), object.generation());
        Self {
            client,
            url,
            generation,
            reply: None,
            chunk: Bytes::new(),
            position: 0,
            to_skip: 0,
            crc32c: 0,
        }
    }

    /// Writes the next `length` bytes, and gives their own checksum.
    pub(super) async fn take(&mut self, length: u64, out: &mut impl Write) -> Result<u32> {
        let (end, mut crc32c, mut pauses) = (self.position + length, 0, Pauses::new());
        while self.position < end {
            if self.chunk.is_empty() {
                if let Err(error) = self.receive().await {
                    self.reply = None;
                    pauses.wait_out(error).await?;
                }
                continue;
            }
            let bytes =
                self.chunk.split_to((end - self.position).min(self.chunk.len() as u64) as usize);
            out.write_all(&bytes)?;
            crc32c = crc32c::crc32c_append(crc32c, &bytes);
            self.crc32c = crc32c::crc32c_append(self.crc32c, &bytes);
            (self.position, pauses) = (self.position + bytes.len() as u64, Pauses::new());
        }
        Ok(crc32c)
    }

    async fn receive(&mut self) -> Result<()> {
        let reply = match &mut self.reply {
            Some(reply) => reply,
            absent => {
                let request = self
                    .client
                    .verbatim
                    .get(&self.url)
                    .query(&[("alt", "media"), ("generation", &self.generation)]);
                // Otherwise Google inflates an object that was stored gzipped.
                let mut request = request.header(ACCEPT_ENCODING, "gzip");
                if self.position > 0 {
                    request = request.header(RANGE, format!("bytes={}-", self.position));
                }
                let reply = self.client.send(request).await?;
                self.to_skip =
                    if reply.status() == StatusCode::PARTIAL_CONTENT { 0 } else { self.position };
                absent.insert(reply)
            }
        };
        let Some(mut chunk) = reply.chunk().await.map_err(reqwest::Error::without_url)? else {
            bail!(Transient("The download ended early.".to_owned()));
        };
        let skipped = self.to_skip.min(chunk.len() as u64);
        chunk.advance(skipped as usize);
        (self.chunk, self.to_skip) = (chunk, self.to_skip - skipped);
        Ok(())
    }
}
