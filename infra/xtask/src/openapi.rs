//! The OpenAPI description, made from the routes and their handlers' own types.

use datablock_functions::api;
use datablock_functions::http::{Caller, Endpoint, Failure, Input, Overflow, Signature};
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

pub(crate) fn describe() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let mut paths = json!({});
    for endpoint in api::endpoints() {
        let route = &endpoint.route;
        paths[route.path][route.method.as_str().to_lowercase()] = operation(endpoint, &mut schemas);
    }
    let failure = json!({"application/json": {"schema": schemas.subschema_for::<Failure>()}});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Datablock", "version": env!("CARGO_PKG_VERSION"), "description": "Storage for App Lab's data features."},
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "responses": {"Failure": {"description": "A 4xx changed nothing.", "content": failure}},
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
                "cookie": {"type": "apiKey", "in": "cookie", "name": "datablock_token"},
                "api_key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
            },
        },
    })
}

fn operation(Endpoint { route, signature, .. }: &Endpoint, schemas: &mut SchemaGenerator) -> Value {
    let Signature { params, reply, content_type } = signature(schemas);
    let in_path =
        |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
    let mut parameters: Vec<_> = route.path_parameters().map(in_path).collect();
    if matches!(route.input, Input::Query | Input::File) {
        parameters.extend(query_parameters(params.as_value()));
    }
    let mut operation = json!({
        "operationId": route.name,
        "summary": route.summary,
        "description": format!("Caller: {:?}.", route.caller),
        "parameters": parameters,
        "responses": {
            "200": {"description": "Success.", "content": {content_type: {"schema": reply}}},
            "default": {"$ref": "#/components/responses/Failure"},
        },
    });
    let body = match route.input {
        Input::Query => None,
        Input::Json | Input::Upload | Input::Tree => {
            Some(json!({"application/json": {"schema": params}}))
        }
        Input::File => {
            let file = json!({"schema": {"type": "string", "format": "binary"}});
            Some(
                json!({"application/octet-stream": file, "text/csv": {"schema": {"type": "string"}}}),
            )
        }
    };
    if let Some(content) = body {
        operation["requestBody"] = json!({"required": true, "content": content});
    }
    if route.overflow == Overflow::Redirect {
        operation["responses"]["303"] = json!({
            "description": "A reply over 6 MB. Get it from `Location` within a minute, without `Authorization`.",
            "headers": {"Location": {"required": true, "schema": {"type": "string"}}},
        });
    }
    match route.caller {
        Caller::Anyone if !route.is_for_project() => {}
        // OpenAPI has no scheme for an AWS signature.
        Caller::Iam => {}
        // The project's rules say whether any is needed.
        Caller::Anyone | Caller::Graphql => {
            operation["security"] = json!([{}, {"bearer": []}, {"cookie": []}, {"api_key": []}]);
        }
        _ => operation["security"] = json!([{"bearer": []}, {"cookie": []}]),
    }
    operation
}

fn query_parameters(params: &Value) -> Vec<Value> {
    let is_required =
        |name: &str| params["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let parameter = |(name, schema): (&String, &Value)| {
        let mut parameter = json!({"name": name, "in": "query", "required": is_required(name)});
        match schema["type"] == "object" {
            true => parameter["content"] = json!({"application/json": {"schema": schema}}),
            false => parameter["schema"] = schema.clone(),
        }
        parameter
    };
    params["properties"].as_object().into_iter().flat_map(Map::iter).map(parameter).collect()
}
