//! The tokens that open a file. S3 shows an object's metadata to whoever downloads it, so that holds
//! only their digests.

use datablock_model::Digest;

pub const TOKENS_METADATA: &str = "download-tokens";

/// From Firebase's list, which is separated by commas.
pub fn token_digests(tokens: &str) -> impl Iterator<Item = String> {
    tokens.split(',').map(str::trim).filter(|token| !token.is_empty()).map(digest)
}

pub(crate) fn opens(digests: &str, token: &str) -> bool {
    digests.split(',').any(|known| known == digest(token))
}

fn digest(token: &str) -> String {
    Digest::of(token).to_string()
}
