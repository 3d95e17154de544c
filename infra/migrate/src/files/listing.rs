//! What is in S3, in a temporary database. It lasts from one round of a schedule to the next, so
//! that an unchanged copy is asked for its metadata only once.

use anyhow::{Context, Result};
use aws_sdk_s3::Client;
use aws_sdk_s3::types::EncodingType;
use datablock_downloads::Location;
use rusqlite::{Connection, OptionalExtension, params};

/// `stamp` changes when the object does. `version` is from its metadata, once that has been read.
const SCHEMA: &str = "CREATE TABLE copies (key TEXT PRIMARY KEY, stamp TEXT, version TEXT, is_listed INTEGER, has_original INTEGER)";

pub(super) struct Listing(Connection);

impl Listing {
    pub(super) fn new() -> Result<Self> {
        let db = Connection::open("")?;
        db.execute_batch(SCHEMA)?;
        Ok(Self(db))
    }

    pub(super) async fn refresh(&self, s3: &Client, to: &Location, prefix: &str) -> Result<()> {
        self.0.execute_batch("UPDATE copies SET is_listed = 0, has_original = 0")?;
        // XML cannot hold every character that a key can.
        let list = s3
            .list_objects_v2()
            .bucket(&to.bucket)
            .prefix(to.key(prefix))
            .encoding_type(EncodingType::Url);
        let mut pages = list.into_paginator().send();
        while let Some(page) =
            pages.try_next().await.with_context(|| format!("Cannot list {to}"))?
        {
            let transaction = self.0.unchecked_transaction()?;
            for object in page.contents() {
                let key = object.key().unwrap_or_default().replace('+', " ");
                let key = percent_encoding::percent_decode_str(&key).decode_utf8()?;
                let stamp = format!("{:?} {:?}", object.e_tag(), object.last_modified());
                let add = "INSERT INTO copies VALUES (?1, ?2, NULL, 1, 0) ON CONFLICT DO UPDATE
                    SET version = iif(stamp = ?2, version, NULL), stamp = ?2, is_listed = 1";
                self.0.prepare_cached(add)?.execute([&*key, &stamp])?;
            }
            transaction.commit()?;
        }
        Ok(self.0.execute_batch("DELETE FROM copies WHERE NOT is_listed")?)
    }

    /// Notes that a key has an original. If S3 has the key, it gives the version, where that is known.
    pub(super) fn claim(&self, key: &str) -> Result<Option<Option<String>>> {
        let mut claim = self
            .0
            .prepare_cached("UPDATE copies SET has_original = 1 WHERE key = ? RETURNING version")?;
        Ok(claim.query_row([key], |row| row.get(0)).optional()?)
    }

    /// The version is empty for an object that is no copy.
    pub(super) fn set_version(&self, key: &str, version: &str) -> Result<()> {
        self.0
            .prepare_cached("UPDATE copies SET version = ? WHERE key = ?")?
            .execute([version, key])?;
        Ok(())
    }

    /// The next keys that have no original, less those that are known to be no copies.
    pub(super) fn unclaimed(&self, after: &str) -> Result<Vec<(String, Option<String>)>> {
        let mut query = self.0.prepare_cached(
            "SELECT key, version FROM copies WHERE key > ? AND NOT has_original AND version IS NOT '' ORDER BY key LIMIT 1000",
        )?;
        Ok(query.query_map(params![after], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }
}
