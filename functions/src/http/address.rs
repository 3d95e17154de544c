//! Which address a request came from.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use datablock_model::Digest;
use lambda_http::request::RequestContext;
use lambda_http::{Request, RequestExt};

/// Holds the stack's proxy key.
const PROXY_KEY: &str = "x-datablock-proxy-key";
/// CloudFront sets it. `X-Forwarded-For` is reported not always to survive the gateway.
const VIEWER_ADDRESS: &str = "cloudfront-viewer-address";

/// A header counts only from a proxy that knows the key. Anyone else could use it to escape their
/// own rate limit, or to spend another address's.
pub(super) fn of(request: &Request, proxy_key: Option<&str>) -> IpAddr {
    let header = |name| request.headers().get(name)?.to_str().ok();
    // Comparing digests takes no longer for a nearly right key.
    let keys = proxy_key.zip(header(PROXY_KEY));
    let is_from_proxy = keys.is_some_and(|(ours, sent)| Digest::of(ours) == Digest::of(sent));
    let peer = match request.request_context_ref() {
        Some(RequestContext::ApiGatewayV2(context)) => context.http.source_ip.as_deref(),
        _ => None,
    };
    let forwarded = header(VIEWER_ADDRESS).filter(|_| is_from_proxy);
    forwarded.into_iter().chain(peer).find_map(parse).unwrap_or(Ipv4Addr::UNSPECIFIED.into())
}

/// A port may follow, and CloudFront puts no brackets around an IPv6 address before it.
fn parse(text: &str) -> Option<IpAddr> {
    let with_port = || text.parse().ok().as_ref().map(SocketAddr::ip);
    text.parse().ok().or_else(with_port).or_else(|| text.rsplit_once(':')?.0.parse().ok())
}
