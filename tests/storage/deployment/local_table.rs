//! The table that the command and the tests create must be the one that `template.yaml` declares.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::KeySchemaElement;
use datablock::engine;
use datablock_tests::Stack;
use serde_json::{Value, json};
use serde_yaml_ng::Value as Yaml;

#[tokio::test]
async fn the_local_table_has_the_templates_schema() {
    let stack = Stack::start().await;
    let client = aws_sdk_dynamodb::Client::new(&engine::config(&stack.endpoint));
    let table =
        client.describe_table().table_name(&stack.table).send().await.unwrap().table.unwrap();
    let expiry = client.describe_time_to_live().table_name(&stack.table).send().await.unwrap();
    let keys = |keys: &[KeySchemaElement]| -> Value {
        let key = |key: &KeySchemaElement| json!({"AttributeName": key.attribute_name(), "KeyType": key.key_type().as_str()});
        keys.iter().map(key).collect()
    };
    let attributes = table.attribute_definitions().iter().map(|attribute| {
        let (name, kind) = (attribute.attribute_name(), attribute.attribute_type().as_str());
        json!({"AttributeName": name, "AttributeType": kind})
    });
    let indexes = table.global_secondary_indexes().iter().map(|index| {
        let projection = index.projection().unwrap().projection_type().unwrap().as_str();
        json!({
            "IndexName": index.index_name(),
            "KeySchema": keys(index.key_schema()),
            "Projection": {"ProjectionType": projection},
        })
    });

    let template: Yaml = serde_yaml_ng::from_str(include_str!("../../../template.yaml")).unwrap();
    let declared = serde_json::to_value(&template["Resources"]["Table"]["Properties"]).unwrap();
    assert_eq!(keys(table.key_schema()), declared["KeySchema"]);
    for (local, part, name) in [
        (attributes.collect(), "AttributeDefinitions", "AttributeName"),
        (indexes.collect(), "GlobalSecondaryIndexes", "IndexName"),
    ] {
        assert_eq!(by(name, &local), by(name, &declared[part]));
    }
    assert_eq!(
        json!({"AttributeName": expiry.time_to_live_description.unwrap().attribute_name, "Enabled": true}),
        declared["TimeToLiveSpecification"]
    );
}

fn by<'a>(name: &str, list: &'a Value) -> BTreeMap<String, &'a Value> {
    list.as_array().expect("a list").iter().map(|item| (item[name].to_string(), item)).collect()
}
