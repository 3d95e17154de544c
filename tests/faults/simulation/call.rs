//! A request to DynamoDB, as the SDK sent it.

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use serde_json::{Map, Value};

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub operation: String,
    pub body: Value,
}

impl Call {
    pub(crate) fn read(request: &HttpRequest) -> Self {
        let target = request.headers().get("x-amz-target").unwrap();
        Self {
            operation: target.rsplit('.').next().unwrap().to_owned(),
            body: serde_json::from_slice(request.body().bytes().unwrap()).unwrap(),
        }
    }

    pub(crate) fn is(&self, operation: &str) -> bool {
        self.operation == operation
    }

    pub(crate) fn is_transaction(&self) -> bool {
        self.is("TransactWriteItems")
    }

    pub(crate) fn is_single_write(&self) -> bool {
        self.is("PutItem") || self.is("UpdateItem") || self.is("DeleteItem")
    }

    pub(crate) fn is_write(&self) -> bool {
        self.is_transaction() || self.is_single_write() || self.is("BatchWriteItem")
    }

    pub(crate) fn is_index_query(&self) -> bool {
        self.body.get("IndexName").is_some()
    }

    /// Whether it writes an item of this kind, alone or in a transaction.
    pub(crate) fn writes(&self, kind: &str) -> bool {
        let alone = self.is_single_write().then_some(&self.body);
        let parts = self.parts().filter(|(action, _)| *action != "ConditionCheck");
        parts.map(|(_, write)| write).chain(alone).any(|write| key_of(write).1.starts_with(kind))
    }

    /// A transaction's parts, each with its action.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&str, &Value)> {
        let parts = self.body["TransactItems"].as_array().into_iter().flatten();
        parts.flat_map(|part| part.as_object().unwrap()).map(|(action, write)| (&**action, write))
    }

    /// The ticket of the write that it queues.
    pub(crate) fn ticket(&self) -> Option<&str> {
        self.body["Item"]["ticket"]["S"].as_str()
    }

    /// The tickets of the writes in it, if it is a shared commit.
    pub(crate) fn tickets_answered(&self) -> Option<Vec<String>> {
        let answers = self.parts().find_map(|(_, write)| write["Item"]["answers"]["S"].as_str())?;
        let answers: Map<String, Value> = serde_json::from_str(answers).unwrap();
        Some(answers.into_iter().map(|(ticket, _)| ticket).collect())
    }

    pub(crate) fn is_shared_commit(&self) -> bool {
        self.is_transaction() && self.writes("receipt")
    }

    /// The ids of the undo points that it would make.
    pub(crate) fn undo_points(&self) -> impl Iterator<Item = String> {
        let items = self.parts().map(|(_, write)| &write["Item"]);
        let points = items.filter(|item| item["undo"].get("M").is_some());
        points.map(|item| item["id"]["S"].as_str().unwrap().to_owned())
    }
}

pub(super) type ItemKey = (String, String);

/// The key of the item that a put, update, delete or check is about.
pub(super) fn key_of(write: &Value) -> ItemKey {
    let item = write.get("Item").unwrap_or(&write["Key"]);
    let text = |name: &str| item[name]["S"].as_str().unwrap().to_owned();
    (text("pk"), text("sk"))
}
