//! Which pages may call the local server. It listens on loopback, but any site that the developer
//! visits can make their browser send requests there.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_METHOD, HOST,
    ORIGIN, VARY,
};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{AppendHeaders, IntoResponse, Response};
use datablock_model::{Kind, Result, quoted};
use url::{Host, Url};

use super::gateway::refusal;

/// As the template's `CorsConfiguration` has them.
const METHODS: &str = "GET, POST, PUT, DELETE";
const HEADERS: &str = "authorization, content-encoding, content-type, if-none-match, x-api-key, x-csrf-token, x-requested-with";
const EXPOSED: &str = "content-disposition, etag, retry-after, server-timing, undo-point";

/// Reads the value of `--allow-origin`.
pub fn parse(text: &str) -> Result<Url, &'static str> {
    let is_origin = |url: &Url| url.origin().is_tuple() && url[url::Position::BeforePath..] == *"/";
    text.parse().ok().filter(is_origin).ok_or("it is not an origin such as http://localhost:3000")
}

/// Refuses requests for other hosts and from other origins, apart from those that are allowed.
pub fn guard(router: Router, allowed: Vec<Url>) -> Router {
    router.layer(middleware::from_fn_with_state(Arc::<[Url]>::from(allowed), answer))
}

async fn answer(State(allowed): State<Arc<[Url]>>, request: Request, next: Next) -> Response {
    if let Err(error) = check(&allowed, request.headers()) {
        return refusal(&error);
    }
    let origin = request.headers().get(ORIGIN).cloned();
    let is_preflight = request.method() == Method::OPTIONS
        && request.headers().contains_key(ACCESS_CONTROL_REQUEST_METHOD);
    let response = if is_preflight {
        let granted = [
            (ACCESS_CONTROL_ALLOW_METHODS, METHODS),
            (ACCESS_CONTROL_ALLOW_HEADERS, HEADERS),
            (ACCESS_CONTROL_MAX_AGE, "7200"),
        ];
        (StatusCode::NO_CONTENT, granted).into_response()
    } else {
        next.run(request).await
    };
    let Some(origin) = origin else { return response };
    let exposed = AppendHeaders([(ACCESS_CONTROL_EXPOSE_HEADERS, EXPOSED), (VARY, "Origin")]);
    ([(ACCESS_CONTROL_ALLOW_ORIGIN, origin)], exposed, response).into_response()
}

fn check(allowed: &[Url], headers: &HeaderMap) -> Result<()> {
    let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let refuse = |what: &str, value: &str| {
        Kind::Forbidden.because(format!(
            "This server does not answer the {what} {}. Start it with --allow-origin to let that in.",
            quoted(value)
        ))
    };
    // A site can point its own name at 127.0.0.1, and its pages then count as the same origin.
    let host = text(HOST).unwrap_or_default();
    let is_known = |own: &Url| is_loopback(own) || allowed.iter().any(|it| it.host() == own.host());
    let own = Url::parse(&format!("http://{host}")).ok().filter(is_known);
    let own = own.ok_or_else(|| refuse("host", &host))?;

    let Some(origin) = text(ORIGIN) else { return Ok(()) };
    let is_same = |url: &Url| url.origin().ascii_serialization() == origin;
    let is_allowed = (is_loopback(&own) && is_same(&own)) || allowed.iter().any(is_same);
    if is_allowed { Ok(()) } else { Err(refuse("origin", &origin)) }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
