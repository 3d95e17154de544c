//! Where a reply too large for Lambda waits for its caller, who is redirected to it.

use std::time::Duration;

use datablock_model::{Digest, Result};
use datablock_store::Store;
use futures::future::BoxFuture;

use super::reply::Payload;

/// How long a link works. A download that has begun by then may finish.
pub const LINK_LIFETIME: Duration = Duration::from_secs(60);

/// S3 on AWS, and memory in `datablock serve`.
pub trait Bucket: Send + Sync {
    /// Stores a reply's body and [content headers](Payload::content_headers), and gives their key.
    fn put<'a>(&'a self, store: &'a Store, reply: &'a Payload) -> BoxFuture<'a, Result<Digest>>;

    /// Whether an object that was stored within the last day is still there.
    fn holds(&self, key: Digest) -> bool;

    /// An address that gives the object to anyone who has it, so it must stay out of the logs.
    fn link(&self, store: &Store, key: Digest) -> Result<String>;
}
