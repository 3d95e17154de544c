//! Plays the bucket of large replies, in memory. Its links are signed, and expire, as S3's do.

use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::body::{Body, Bytes};
use axum::extract::{Query, Request};
use axum::http::header::{ETAG, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use datablock_functions::http::{Bucket, LINK_LIFETIME, Payload};
use datablock_model::time::Millis;
use datablock_model::{Digest, Result};
use datablock_store::Store;
use futures::future::BoxFuture;
use headers::{ETag, HeaderMapExt, IfNoneMatch};
use indexmap::IndexMap;
use serde::Deserialize;

/// Under the one path that a host site forwards. No channel id has a dot.
pub(super) const PATH: &str = "/datablock_storage/.replies/";
/// Three of the largest legal tables. Past it, the objects least recently linked to are dropped.
pub const CAPACITY_BYTES: usize = 256 * 1024 * 1024;

pub struct LocalBucket {
    store: Store,
    /// Signs the links.
    secret: Digest,
    /// The most recently linked to come last.
    objects: Mutex<IndexMap<Digest, Object>>,
}

#[derive(Clone)]
struct Object {
    headers: HeaderMap,
    body: Bytes,
}

/// The query of a link.
#[derive(Deserialize)]
struct Grant {
    expires: Millis,
    signature: Digest,
}

impl LocalBucket {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), secret: store.new_id(), objects: Mutex::default() }
    }

    pub(super) fn handle(&self, request: &Request) -> Response {
        match *request.method() {
            Method::GET => self.get(request.uri(), request.headers()).into_response(),
            _ => (StatusCode::FORBIDDEN, "The link is for GET.").into_response(),
        }
    }

    fn get(&self, link: &Uri, asked: &HeaderMap) -> Result<Response, (StatusCode, &'static str)> {
        let refusal = (StatusCode::FORBIDDEN, "The link is wrong, or has expired. Ask again.");
        let key = self.key_granted(link).ok_or(refusal)?;
        let Object { headers, body } = self.objects().get(&key).cloned().ok_or(refusal)?;
        // S3's tag is a digest of the object too, and not the tag that the route gave.
        let tag = format!("\"{key}\"");
        let held = asked.typed_get::<IfNoneMatch>().zip(tag.parse::<ETag>().ok());
        Ok(match held.is_some_and(|(held, current)| !held.precondition_passes(&current)) {
            true => (StatusCode::NOT_MODIFIED, [(ETAG, tag)]).into_response(),
            false => {
                let more = [(ETAG, tag), (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned())];
                (headers, more, Body::from(body)).into_response()
            }
        })
    }

    fn key_granted(&self, link: &Uri) -> Option<Digest> {
        let key = link.path().strip_prefix(PATH)?.parse().ok()?;
        let Query(Grant { expires, signature }) = Query::try_from_uri(link).ok()?;
        (signature == self.signature(key, expires) && self.store.now() < expires).then_some(key)
    }

    fn signature(&self, key: Digest, expires: Millis) -> Digest {
        Digest::of(format!("{} {key} {expires}", self.secret))
    }

    fn objects(&self) -> MutexGuard<'_, IndexMap<Digest, Object>> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Bucket for LocalBucket {
    fn put<'a>(&'a self, _: &'a Store, reply: &'a Payload) -> BoxFuture<'a, Result<Digest>> {
        let (headers, body) = (reply.content_headers(), reply.body());
        // Equal replies share a key, so a class that reads one table at once takes one table's room.
        let key = Digest::of_parts(headers.values().map(AsRef::as_ref).chain([&body[..]]));
        let mut objects = self.objects();
        objects.shift_remove(&key);
        let mut bytes = body.len() + objects.values().map(|held| held.body.len()).sum::<usize>();
        while bytes > CAPACITY_BYTES
            && let Some((_, oldest)) = objects.shift_remove_index(0)
        {
            bytes -= oldest.body.len();
        }
        objects.insert(key, Object { headers, body });
        Box::pin(async move { Ok(key) })
    }

    fn holds(&self, key: Digest) -> bool {
        self.objects().contains_key(&key)
    }

    fn link(&self, store: &Store, key: Digest) -> Result<String> {
        let mut objects = self.objects();
        if let Some(object) = objects.shift_remove(&key) {
            objects.insert(key, object);
        }
        let expires = store.now() + LINK_LIFETIME.as_millis() as Millis;
        let signature = self.signature(key, expires);
        Ok(format!("{PATH}{key}?expires={expires}&signature={signature}"))
    }
}
