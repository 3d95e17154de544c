//! IAM, which no emulator enforces. Any test fails if a route makes a call that its policy lacks,
//! so rare paths such as retries are checked too.

use aws_sdk_dynamodb::config::interceptors::BeforeSerializationInterceptorContextRef;
use aws_sdk_dynamodb::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_dynamodb::error::BoxError;
use aws_sdk_dynamodb::operation::query::QueryInput;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsInput;
use aws_sdk_dynamodb::types::TransactWriteItem;
use aws_smithy_runtime_api::client::orchestrator::Metadata;
use datablock_functions::http::Route;
use datablock_model::Result;

tokio::task_local! {
    /// The route whose request this task is serving.
    pub static ROUTE: Option<&'static Route>;
}

#[derive(Debug)]
pub(crate) struct Policy;

impl Intercept for Policy {
    fn name(&self) -> &'static str {
        "Policy"
    }

    fn read_before_serialization(
        &self,
        context: &BeforeSerializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let Ok(Some(route)) = ROUTE.try_get() else { return Ok(()) };
        let query = context.input().downcast_ref::<QueryInput>();
        let needed = match context.input().downcast_ref::<TransactWriteItemsInput>() {
            Some(transaction) => transaction.transact_items().iter().map(action).collect(),
            None if query.is_some_and(|query| query.index_name.is_some()) => vec!["QueryIndex"],
            None => vec![config.load::<Metadata>().expect("an operation").name()],
        };
        let granted = route.permissions();
        for needed in needed {
            let is_granted = granted.iter().any(|action| format!("{action:?}") == needed);
            assert!(
                is_granted,
                "AWS would refuse {}: its route does not list {needed}",
                route.name
            );
        }
        Ok(())
    }
}

fn action(part: &TransactWriteItem) -> &'static str {
    match part {
        TransactWriteItem { put: Some(_), .. } => "PutItem",
        TransactWriteItem { update: Some(_), .. } => "UpdateItem",
        TransactWriteItem { delete: Some(_), .. } => "DeleteItem",
        _ => "ConditionCheckItem",
    }
}
