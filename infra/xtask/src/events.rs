//! A sample event for each function, for `sam local invoke` and the tests.

use anyhow::{Context, Result};
use datablock_functions::events::Trigger;
use datablock_functions::http::{Caller, Input, Route};
use datablock_model::Channel;
use serde_json::{Map, Value, json};

/// The route's example, as API Gateway would send it for the project `demo`.
pub(crate) fn of_route(route: &Route) -> Result<Value> {
    let mut params: Map<String, Value> =
        serde_json::from_str(route.example).context("the example is no JSON object")?;
    let (mut path, mut in_path) = (route.path.to_owned(), Map::new());
    for name in route.path_parameters() {
        let value = params.shift_remove(name).unwrap_or("demo".into());
        path = path.replace(&format!("{{{name}}}"), &text(&value));
        in_path.insert(name.to_owned(), value);
    }
    let body = match route.input {
        Input::Query => None,
        Input::File => params.shift_remove("body").map(|file| ("text/csv", text(&file))),
        Input::Json | Input::Upload | Input::Tree => {
            Some(("application/json", Value::Object(std::mem::take(&mut params)).to_string()))
        }
    };
    let query = Vec::from_iter(params.iter().map(|(name, value)| (name, text(value))));

    let mut event = json!({
        "version": "2.0",
        "routeKey": format!("{} {}", route.method, route.path),
        "rawPath": path,
        "rawQueryString": serde_urlencoded::to_string(query)?,
        "headers": {"host": "api.example"},
        "requestContext": {
            "http": {"method": route.method.as_str(), "path": path},
            "requestId": "example",
            "stage": "$default",
        },
        "isBase64Encoded": false,
    });
    if route.caller == Caller::Iam {
        let principal = "arn:aws:sts::123456789012:assumed-role/example/session";
        event["requestContext"]["authorizer"] =
            json!({"iam": {"userArn": principal, "cognitoIdentity": null}});
    }
    if !in_path.is_empty() {
        event["pathParameters"] = in_path.into();
    }
    if let Some((content_type, body)) = body {
        event["headers"]["content-type"] = content_type.into();
        event["body"] = body.into();
    }
    Ok(event)
}

pub(crate) fn of_trigger(trigger: Trigger) -> Value {
    match trigger {
        Trigger::EveryMinutes(_) => json!({
            "version": "0",
            "detail-type": "Scheduled Event",
            "source": "aws.scheduler",
            "time": "2026-01-01T00:00:00Z",
            "detail": "{}",
        }),
        Trigger::Socket => json!({
            "headers": {"Sec-WebSocket-Protocol": "graphql-transport-ws"},
            "queryStringParameters": {"channel": "demo"},
            "requestContext": {
                "routeKey": "$connect",
                "eventType": "CONNECT",
                "connectionId": "example=",
                "requestId": "example",
                "requestTimeEpoch": 1_767_225_600_000_u64,
                "identity": {"sourceIp": "203.0.113.7"},
            },
        }),
        Trigger::Stream => {
            let project = "demo".parse().map(|it: Channel| it.digest()).unwrap_or_default();
            json!({"Records": [{
                "eventName": "MODIFY",
                "eventSource": "aws:dynamodb",
                "dynamodb": {
                    "Keys": {"pk": {"S": format!("project#{project}")}, "sk": {"S": "project"}},
                    "NewImage": {"watched": {"S": project}},
                },
            }]})
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
