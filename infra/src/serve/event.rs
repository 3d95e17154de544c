//! API Gateway's events: an HTTP request in payload format 2.0, and what happens on a socket.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};

use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE, COOKIE, HOST};
use axum::http::request::Parts;
use base64::prelude::{BASE64_STANDARD, Engine};
use datablock_functions::http::Route;
use datablock_model::time::Millis;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

/// In a request's extensions, what IAM found out about its signer. Nothing that comes over the network
/// has one, since this server can check no AWS signature.
#[derive(Clone)]
pub struct IamAuthorizer(pub Value);

/// The values of a route's `{parameters}`, if the path is that route's.
pub fn path_parameters(route: &Route, raw_path: &str) -> Option<HashMap<&'static str, String>> {
    // The gateway decodes a path before it splits it, so `%2F` is a slash.
    let path = percent_decode_str(raw_path).decode_utf8_lossy();
    let (mut segments, mut parameters) = (path.split('/'), HashMap::new());
    for pattern in route.path.split('/') {
        let segment = segments.next()?;
        match pattern.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) if !segment.is_empty() => drop(parameters.insert(name, segment.to_owned())),
            None if pattern == segment => {}
            _ => return None,
        }
    }
    segments.next().is_none().then_some(parameters)
}

pub fn event(route: &Route, request: &Parts, body: &[u8], request_id: &str) -> Value {
    let route_key = format!("{} {}", route.method, route.path);
    let values = |name| {
        request.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()))
    };
    // The gateway sets these itself, so a handler never meets a caller's idea of them.
    let is_forwarded = |name: &&axum::http::HeaderName| {
        ![COOKIE, HOST].contains(name) && *name != "x-forwarded-proto"
    };
    let names = request.headers.keys().filter(is_forwarded);
    let headers: Map<_, _> = names
        .map(|name| (name.to_string(), values(name.clone()).collect::<Vec<_>>().join(",").into()))
        .collect();
    let cookies: Vec<String> = values(COOKIE)
        .flat_map(|line| line.split(';').map(|cookie| cookie.trim().to_owned()).collect::<Vec<_>>())
        .collect();

    let (peer, host) = (peer(request), values(HOST).next().unwrap_or("localhost".into()));

    let mut event = json!({
        "version": "2.0",
        "routeKey": route_key,
        "rawPath": request.uri.path(),
        "rawQueryString": request.uri.query().unwrap_or_default(),
        "headers": headers,
        "pathParameters": path_parameters(route, request.uri.path()),
        "requestContext": {
            "domainName": host,
            "requestId": request_id,
            "routeKey": route_key,
            "stage": "$default",
            "http": {"method": route.method.as_str(), "path": request.uri.path(), "protocol": "HTTP/1.1", "sourceIp": peer},
        },
    });
    if let Some(IamAuthorizer(iam)) = request.extensions.get() {
        event["requestContext"]["authorizer"] = json!({"iam": iam});
    }
    if !cookies.is_empty() {
        event["cookies"] = cookies.into();
    }
    let is_binary = request.headers.contains_key(CONTENT_ENCODING)
        || request.headers.get(CONTENT_TYPE).is_some_and(|it| it == "application/octet-stream");
    let text = str::from_utf8(body).ok().filter(|_| !is_binary);
    event["isBase64Encoded"] = text.is_none().into();
    if !body.is_empty() {
        event["body"] = text.map_or_else(|| BASE64_STANDARD.encode(body), str::to_owned).into();
    }
    event
}

/// `kind` is `CONNECT`, `MESSAGE` or `DISCONNECT`. `request` is the one that opened the socket, and only
/// the first event has its headers and its query.
pub fn socket_event(
    kind: &str,
    connection: &str,
    request: &Parts,
    body: Option<&str>,
    (id, at): (&str, Millis),
) -> Value {
    let mut event = json!({
        "requestContext": {
            "eventType": kind,
            "connectionId": connection,
            "requestId": id,
            "requestTimeEpoch": at,
            "identity": {"sourceIp": peer(request)},
        },
        "body": body,
    });
    if kind == "CONNECT" {
        let headers = request
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default()));
        event["headers"] = headers.collect();
        let query = url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        event["queryStringParameters"] = query.collect();
    }
    event
}

fn peer(request: &Parts) -> IpAddr {
    request.extensions.get().copied().unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST))
}
