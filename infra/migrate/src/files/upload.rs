//! Writing one object to S3. Nothing shows there until all of it has passed Google's checksum.

use std::io::BufWriter;

use anyhow::{Context, Result, ensure};
use aws_sdk_s3::Client;
use aws_sdk_s3::primitives::ByteStream;
use aws_sdk_s3::types::{ChecksumAlgorithm, ChecksumType, CompletedMultipartUpload, CompletedPart};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::download::Download;
use super::headers::Headers;
use super::object::Object;

/// An object up to this size is held in memory. A larger one passes through a file, a part at a time.
const PART_BYTES: u64 = 8 * 1024 * 1024;
const MAX_PARTS: u64 = 10_000;

/// What arrived is not what was listed. It may have been replaced meanwhile.
#[derive(Debug, thiserror::Error)]
#[error("Its bytes do not match its checksum.")]
pub(super) struct Mismatch;

pub(super) struct Upload<'a> {
    pub s3: &'a Client,
    pub bucket: &'a str,
    pub key: &'a str,
    pub object: &'a Object,
    pub headers: &'a Headers,
    /// The ETag of the copy that it replaces. It fails if anything else is there.
    pub replaces: Option<String>,
}

/// The SDK's builders share no trait.
macro_rules! with_headers {
    ($builder:expr, $upload:expr) => {
        $builder
            .bucket($upload.bucket)
            .key($upload.key)
            .set_content_type($upload.headers.content_type.clone())
            .set_content_encoding($upload.headers.content_encoding.clone())
            .set_content_disposition($upload.headers.content_disposition.clone())
            .set_content_language($upload.headers.content_language.clone())
            .set_cache_control($upload.headers.cache_control.clone())
            .set_metadata(Some($upload.headers.metadata.clone().into_iter().collect()))
    };
}

impl Upload<'_> {
    pub(super) async fn send(&self, mut download: Download<'_>) -> Result<()> {
        let size = self.object.size()?;
        if size > PART_BYTES {
            return self.send_in_parts(download, size).await;
        }
        let mut bytes = Vec::with_capacity(size as usize);
        download.take(size, &mut bytes).await?;
        let put =
            with_headers!(self.s3.put_object(), self).checksum_crc32_c(self.checked(&download)?);
        let put = put.set_if_match(self.replaces.clone()).set_if_none_match(self.if_none_match());
        put.body(bytes.into()).send().await?;
        Ok(())
    }

    async fn send_in_parts(&self, download: Download<'_>, size: u64) -> Result<()> {
        // The parts that a killed run left are billed, though no listing of objects shows them.
        let earlier =
            self.s3.list_multipart_uploads().bucket(self.bucket).prefix(self.key).send().await?;
        for upload in earlier.uploads().iter().filter(|upload| upload.key() == Some(self.key)) {
            self.abort(upload.upload_id().unwrap_or_default()).await;
        }
        let create = with_headers!(self.s3.create_multipart_upload(), self);
        let create = create
            .checksum_algorithm(ChecksumAlgorithm::Crc32C)
            .checksum_type(ChecksumType::FullObject);
        let id = create.send().await?.upload_id.context("S3 gave the upload no id")?;
        let sent = self.send_parts(&id, download, size).await;
        if sent.is_err() {
            self.abort(&id).await;
        }
        sent
    }

    async fn send_parts(&self, id: &str, mut download: Download<'_>, size: u64) -> Result<()> {
        let (part_bytes, mut parts) = (PART_BYTES.max(size.div_ceil(MAX_PARTS)), Vec::new());
        for (number, start) in (1..).zip((0..size).step_by(part_bytes as usize)) {
            let file = tempfile::NamedTempFile::new().context("Cannot make a temporary file")?;
            let mut out = BufWriter::new(file.as_file());
            let checksum = encode(download.take(part_bytes.min(size - start), &mut out).await?);
            out.into_inner().map_err(|error| error.into_error())?;
            let part = self
                .s3
                .upload_part()
                .bucket(self.bucket)
                .key(self.key)
                .upload_id(id)
                .part_number(number);
            let sent = part
                .checksum_crc32_c(&checksum)
                .body(ByteStream::from_path(&file).await?)
                .send()
                .await?;
            parts.push(
                CompletedPart::builder()
                    .part_number(number)
                    .set_e_tag(sent.e_tag)
                    .checksum_crc32_c(checksum)
                    .build(),
            );
        }
        let complete =
            self.s3.complete_multipart_upload().bucket(self.bucket).key(self.key).upload_id(id);
        let complete = complete
            .checksum_type(ChecksumType::FullObject)
            .checksum_crc32_c(self.checked(&download)?);
        let complete =
            complete.set_if_match(self.replaces.clone()).set_if_none_match(self.if_none_match());
        complete
            .multipart_upload(CompletedMultipartUpload::builder().set_parts(Some(parts)).build())
            .send()
            .await?;
        Ok(())
    }

    /// If this fails, the next run tries again, and so does the bucket's lifecycle rule.
    async fn abort(&self, id: &str) {
        _ = self
            .s3
            .abort_multipart_upload()
            .bucket(self.bucket)
            .key(self.key)
            .upload_id(id)
            .send()
            .await;
    }

    /// Google's checksum, for S3 to check too.
    fn checked(&self, download: &Download) -> Result<String> {
        let listed =
            self.object.crc32c.clone().context("Cloud Storage gave no checksum for it.")?;
        ensure!(listed == encode(download.crc32c), Mismatch);
        Ok(listed)
    }

    fn if_none_match(&self) -> Option<String> {
        self.replaces.is_none().then(|| "*".to_owned())
    }
}

fn encode(crc32c: u32) -> String {
    BASE64_STANDARD.encode(crc32c.to_be_bytes())
}
