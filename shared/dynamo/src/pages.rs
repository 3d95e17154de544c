//! Reading a range a page at a time.

use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::types::{AttributeValue, ReturnConsumedCapacity};
use datablock_model::Result;
use futures::FutureExt;
use serde::de::DeserializeOwned;

use crate::db::Db;
use crate::item::{Item, key_attributes};
use crate::key::{Key, Range};
use crate::schema::{PARTITION, SORT};

/// A query under way. DynamoDB ends each page after 1 MB.
pub struct Pages<'a> {
    db: &'a Db,
    /// For the next page, unless the last has been read.
    query: Option<QueryFluentBuilder>,
}

impl Pages<'_> {
    pub fn backwards(self) -> Self {
        Self { query: self.query.map(|query| query.scan_index_forward(false)), ..self }
    }

    pub fn of_at_most(self, items: usize) -> Self {
        Self { query: self.query.map(|query| query.limit(items as i32)), ..self }
    }

    /// The next page that holds anything.
    pub async fn next(&mut self) -> Result<Option<Vec<Item>>> {
        while let Some(query) = self.query.take() {
            let page = self.db.persist(|| query.clone().send().boxed()).await?;
            self.db.meter.read(&page.consumed_capacity);
            let after = page.last_evaluated_key;
            self.query = after.is_some().then(|| query.set_exclusive_start_key(after));
            if let Some(items) = page.items.filter(|items| !items.is_empty()) {
                return Ok(Some(items.into_iter().map(Item::from_attributes).collect()));
            }
        }
        Ok(None)
    }

    pub async fn all(mut self) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        while let Some(page) = self.next().await? {
            items.extend(page);
        }
        Ok(items)
    }
}

impl Db {
    /// The items of a range, in the order of their keys.
    pub fn pages(&self, range: Range) -> Pages<'_> {
        self.pages_of(self.query_range(range))
    }

    /// The items from one key to another of the same partition, both included.
    pub fn pages_between(&self, first: Key, last: Key) -> Pages<'_> {
        // DynamoDB refuses bounds that are the wrong way round.
        if first.sort > last.sort {
            return Pages { db: self, query: None };
        }
        let query = self
            .query_partition(PARTITION, first.partition)
            .key_condition_expression("#partition = :partition AND #sort BETWEEN :first AND :last")
            .expression_attribute_names("#sort", SORT)
            .expression_attribute_values(":first", AttributeValue::S(first.sort))
            .expression_attribute_values(":last", AttributeValue::S(last.sort));
        self.pages_of(query.consistent_read(true))
    }

    /// Up to `limit` items of a range, in one call. Also gives the suffix of the key to go on
    /// after, unless the range is known to have ended.
    pub async fn page<T: DeserializeOwned>(
        &self,
        range: Range,
        after: Option<&str>,
        limit: u16,
    ) -> Result<(Vec<T>, Option<String>)> {
        let Range(start) = &range;
        let after =
            after.map(|suffix| Key { sort: format!("{}{suffix}", start.sort), ..start.clone() });
        let query = self.query_range(range).limit(limit.into());
        let query = query.set_exclusive_start_key(after.as_ref().map(key_attributes));
        let page = self.persist(|| query.clone().send().boxed()).await?;
        self.meter.read(&page.consumed_capacity);
        let items = page.items.into_iter().flatten().map(Item::from_attributes);
        let last = page.last_evaluated_key.map(|key| Item::from_attributes(key).key);
        Ok((
            items.map(Item::parse).collect::<Result<_>>()?,
            last.map(|key| key.suffix().to_owned()),
        ))
    }

    pub(crate) fn pages_of(&self, query: QueryFluentBuilder) -> Pages<'_> {
        Pages { db: self, query: Some(query) }
    }

    pub(crate) fn query_partition(&self, attribute: &str, partition: String) -> QueryFluentBuilder {
        self.client
            .query()
            .table_name(&*self.table)
            .key_condition_expression("#partition = :partition")
            .expression_attribute_names("#partition", attribute)
            .expression_attribute_values(":partition", AttributeValue::S(partition))
            .return_consumed_capacity(ReturnConsumedCapacity::Total)
    }

    fn query_range(&self, Range(start): Range) -> QueryFluentBuilder {
        let query = self.query_partition(PARTITION, start.partition).consistent_read(true);
        if start.sort.is_empty() {
            return query;
        }
        query
            .key_condition_expression("#partition = :partition AND begins_with(#sort, :prefix)")
            .expression_attribute_names("#sort", SORT)
            .expression_attribute_values(":prefix", AttributeValue::S(start.sort))
    }
}
