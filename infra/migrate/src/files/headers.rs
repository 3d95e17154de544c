//! What a copy is stored with, beside its bytes.

use std::collections::{BTreeMap, HashMap};

use datablock_downloads::{TOKENS_METADATA, token_digests};
use datablock_model::Digest;
use percent_encoding::{CONTROLS, utf8_percent_encode};

use super::object::{Bucket, Object, plain};

const SOURCE: &str = "copied-from";
const VERSION: &str = "copied-version";
const FIREBASE_TOKENS: &str = "firebaseStorageDownloadTokens";
/// S3's limit on the names and values together.
const MAX_METADATA_BYTES: usize = 2_048;
/// So many fit beside our own two entries.
const MAX_TOKENS: usize = 70;

#[derive(Default)]
pub(super) struct Headers {
    pub content_type: Option<String>,
    pub content_encoding: Option<String>,
    pub content_disposition: Option<String>,
    pub content_language: Option<String>,
    pub cache_control: Option<String>,
    pub metadata: BTreeMap<String, String>,
    /// It changes with the content, and with anything else that a copy keeps, such as a token.
    pub version: String,
    /// What S3 cannot hold.
    pub dropped: Vec<String>,
}

impl Headers {
    pub(super) fn new(bucket: &Bucket, object: &Object) -> Self {
        let header = |value: &Option<String>| value.as_deref().map(ascii);
        let mut headers = Self {
            content_type: header(&object.content_type),
            content_encoding: header(&object.content_encoding),
            content_disposition: header(&object.content_disposition),
            content_language: header(&object.content_language),
            cache_control: header(&object.cache_control),
            ..Self::default()
        };
        let mut custom = object.metadata.clone().unwrap_or_default();
        custom.retain(|_, value| !value.is_null());
        headers.version = Digest::of_parts([
            object.generation(),
            serde_json::json!([object.crc32c, custom, headers.standard()]).to_string(),
        ])
        .to_string();
        headers.metadata.extend([
            (SOURCE.into(), ascii(&bucket.name)),
            (VERSION.into(), headers.version.clone()),
        ]);

        let tokens = Vec::from_iter(token_digests(
            &custom.remove(FIREBASE_TOKENS).as_ref().map(plain).unwrap_or_default(),
        ));
        if tokens.len() > MAX_TOKENS {
            headers.dropped.push(format!("its download tokens after the first {MAX_TOKENS}"));
        }
        if !tokens.is_empty() {
            headers
                .metadata
                .insert(TOKENS_METADATA.into(), tokens[..tokens.len().min(MAX_TOKENS)].join(","));
        }
        for (name, value) in &custom {
            if !headers.add(name.to_ascii_lowercase(), ascii(&plain(value))) {
                headers.dropped.push(format!("its metadata {name:?}"));
            }
        }
        headers
    }

    /// The version of a copy with this metadata, if it is one of this bucket's.
    pub(super) fn version_in(
        metadata: Option<&HashMap<String, String>>,
        bucket: &Bucket,
    ) -> Option<String> {
        metadata.filter(|it| it.get(SOURCE) == Some(&bucket.name))?.get(VERSION).cloned()
    }

    fn standard(&self) -> [&Option<String>; 5] {
        [
            &self.content_type,
            &self.content_encoding,
            &self.content_disposition,
            &self.content_language,
            &self.cache_control,
        ]
    }

    fn add(&mut self, name: String, value: String) -> bool {
        let used: usize = self.metadata.iter().map(|(name, value)| name.len() + value.len()).sum();
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it));
        // An uploader chooses these names, and must not be able to give a private file a token.
        let is_free =
            !name.is_empty() && name != TOKENS_METADATA && !self.metadata.contains_key(&name);
        let fits = is_plain && is_free && used + name.len() + value.len() <= MAX_METADATA_BYTES;
        self.metadata.extend(fits.then_some((name, value)));
        fits
    }
}

/// S3 keeps them as HTTP headers.
fn ascii(value: &str) -> String {
    utf8_percent_encode(value.trim(), CONTROLS).to_string()
}
