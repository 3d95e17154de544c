//! Who may call a route.

use cookie::Cookie;
use datablock_model::{Channel, Kind, Result};
use datablock_store::project::Visitor;
use headers::authorization::Bearer;
use headers::{Authorization, HeaderMapExt};
use lambda_http::http::HeaderMap;
use lambda_http::http::header::COOKIE;

use super::route::{Caller, Route};
use super::secret::SecretSource;
use super::token::{Claims, Role};

const TOKEN_COOKIE: &str = "datablock_token";

/// On what terms a caller was let in to the project in the path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Owner,
    /// Let in by a viewer's token, and so must change nothing.
    Viewer,
    /// Only the project's rules can let them in.
    Visitor(Visitor),
}

/// The valid tokens that a request carries.
#[derive(Default)]
pub(super) struct Credentials {
    tokens: Vec<Claims>,
    /// Whether a valid cookie was set aside, because another site could have made a browser send it.
    has_forgeable_cookie: bool,
}

impl Credentials {
    pub(super) async fn of(
        route: &Route,
        headers: &HeaderMap,
        source: &SecretSource,
    ) -> Result<Self> {
        let (bearer, cookies) =
            (headers.typed_get::<Authorization<Bearer>>(), Vec::from_iter(cookies(headers)));
        if !route.reads_tokens() || (bearer.is_none() && cookies.is_empty()) {
            return Ok(Self::default());
        }
        let secrets = source.get().await?;
        let mut tokens = Vec::from_iter(bearer.and_then(|token| secrets.verify(token.token())));
        let mut cookies = cookies.iter().filter_map(|cookie| secrets.verify(cookie.value()));
        // Another site can make a browser send the cookie, but not this header.
        if route.writes() && !headers.contains_key("x-requested-with") {
            return Ok(Self { tokens, has_forgeable_cookie: cookies.next().is_some() });
        }
        tokens.extend(cookies);
        Ok(Self { tokens, has_forgeable_cookie: false })
    }

    pub(super) fn holds_in(&self, role: Role, channel: Option<&Channel>) -> bool {
        let is_for = |token: &Claims| token.role == role && token.channel.as_ref() == channel;
        channel.is_some() && self.tokens.iter().any(is_for)
    }
}

/// Lets the caller in, or refuses them. A viewer may call a write only if it `may_be_no_op`.
pub(super) fn authorise(
    route: &Route,
    may_be_no_op: bool,
    channel: Option<&Channel>,
    credentials: &Credentials,
) -> Result<Access> {
    let Credentials { tokens, has_forgeable_cookie } = credentials;
    let holds = |role| tokens.iter().any(|token| token.role == role);
    let holds_here = |role| credentials.holds_in(role, channel);
    let is_open_to_viewers = !route.writes() || may_be_no_op;
    let (is_allowed, needed) = match route.caller {
        Caller::Anyone => (true, "no"),
        Caller::Owner => (
            holds_here(Role::Owner) || (holds_here(Role::Viewer) && is_open_to_viewers),
            "this project's owner",
        ),
        Caller::Librarian => (holds(Role::Librarian), "a librarian"),
        Caller::Admin => (holds(Role::Admin), "an admin"),
    };
    if is_allowed {
        Ok(match route.caller {
            _ if holds_here(Role::Owner) => Access::Owner,
            Caller::Owner => Access::Viewer,
            _ if holds_here(Role::Viewer) && !route.writes() => Access::Viewer,
            _ => Access::Visitor(Visitor {
                is_writing: route.writes(),
                has_credentials: !tokens.is_empty() || *has_forgeable_cookie,
            }),
        })
    } else if !tokens.is_empty() {
        Err(Kind::Forbidden.because(format!("Only {needed} may do this.")))
    } else if *has_forgeable_cookie {
        Err(Kind::Forbidden
            .because("A write that is authorised by a cookie needs the header X-Requested-With."))
    } else {
        Err(Kind::Unauthorized.because(format!("This needs a valid token for {needed}.")))
    }
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    // The host site's other cookies need not be ASCII.
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == TOKEN_COOKIE)
}
