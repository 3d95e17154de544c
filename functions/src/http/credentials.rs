//! What a request or a socket carries to say who is calling. Whatever is not valid counts as absent.

use cookie::Cookie;
use datablock_model::time::Millis;
use datablock_model::{Channel, Digest, Result};
use datablock_store::project::{Identity, User};
use datablock_store::push::Subscriber;
use lambda_http::http::HeaderMap;
use lambda_http::http::header::{AUTHORIZATION, COOKIE};
use lambda_http::request::RequestContext;
use lambda_http::{Request, RequestExt};

use super::settings::Settings;
use super::token::{Claims, Role, Secrets};
use super::user_pool::UserPool;

const TOKEN_COOKIE: &str = "datablock_token";
const API_KEY: &str = "x-api-key";
/// Every caller whom IAM let in is in this group.
const IAM_GROUP: &str = "iam";

#[derive(Default)]
pub(crate) struct Credentials {
    /// Those that the host site signed.
    tokens: Vec<Claims>,
    /// Of the pool or of IAM, and until when.
    user: Option<(User, Millis)>,
    api_key: Option<Digest>,
    /// Whether a valid cookie was set aside, because another site could have made a browser send it.
    pub has_forgeable_cookie: bool,
}

impl Credentials {
    pub(super) async fn of_request(
        headers: &HeaderMap,
        is_write: bool,
        settings: &Settings,
        now: Millis,
    ) -> Result<Self> {
        let text = |name: &str| headers.get(name)?.to_str().ok();
        let (bearer, key) = (text(AUTHORIZATION.as_str()), text(API_KEY));
        let mut credentials = Self::of(bearer, key, Secrets::verify, settings, now).await?;
        let cookies = Vec::from_iter(cookies(headers));
        if !cookies.is_empty() {
            let secrets = settings.secrets.get().await?;
            let mut valid = cookies.iter().filter_map(|cookie| secrets.verify(cookie.value()));
            // Another site can make a browser send the cookie, but not this header.
            match is_write && !headers.contains_key("x-requested-with") {
                true => credentials.has_forgeable_cookie = valid.next().is_some(),
                false => credentials.tokens.extend(valid),
            }
        }
        Ok(credentials)
    }

    /// `header` gives what a socket's first message has under a header's name.
    pub(crate) async fn of_socket<'a>(
        header: impl Fn(&str) -> Option<&'a str>,
        settings: &Settings,
        now: Millis,
    ) -> Result<Self> {
        let (bearer, key) = (header(AUTHORIZATION.as_str()), header(API_KEY));
        Self::of(bearer, key, Secrets::verify_for_socket, settings, now).await
    }

    /// The principal whose signature the gateway has checked, if it has. A guest of an identity pool
    /// has a signature too, and is not signed in.
    pub(super) fn of_iam(request: &Request) -> Option<Self> {
        let Some(RequestContext::ApiGatewayV2(context)) = request.request_context_ref() else {
            return None;
        };
        let iam = context.authorizer.as_ref()?.iam.as_ref()?;
        let id = match iam.cognito_identity.as_ref().filter(|it| it.identity_id.is_some()) {
            Some(pool) if pool.amr.iter().any(|it| it == "authenticated") => {
                pool.identity_id.clone()
            }
            Some(_) => None,
            None => Some(iam.user_arn.clone()?),
        };
        let user = id.map(|id| (User { id, groups: vec![IAM_GROUP.to_owned()] }, Millis::MAX));
        Some(Self { user, ..Self::default() })
    }

    async fn of(
        authorization: Option<&str>,
        api_key: Option<&str>,
        verify: fn(&Secrets, &str) -> Option<Claims>,
        settings: &Settings,
        now: Millis,
    ) -> Result<Self> {
        let mut credentials =
            Self { api_key: api_key.map(|it| Digest::of(it.trim())), ..Self::default() };
        let Some(token) = authorization.and_then(bearer) else { return Ok(credentials) };
        match settings.user_pool.as_ref().zip(UserPool::key_id(token)) {
            // Boxed, so that fetching the keys does not enlarge the future of every request.
            Some((pool, key_id)) => {
                credentials.user = Box::pin(pool.verify(token, &key_id, now)).await?
            }
            None => credentials.tokens.extend(verify(settings.secrets.get().await?, token)),
        }
        Ok(credentials)
    }

    pub(super) fn holds(&self, role: Role) -> bool {
        self.tokens.iter().any(|token| token.role == role)
    }

    pub(super) fn identity(&self, channel: Option<&Channel>) -> Identity {
        let holds = |role| self.tokens_for(channel).any(|token| token.role == role);
        let user = self.user.as_ref().map(|(user, _)| user.clone());
        let user = user.or_else(|| self.tokens_for(channel).find_map(Claims::user));
        Identity {
            is_owner: holds(Role::Owner),
            is_viewer: holds(Role::Viewer),
            // A user's token for another project is wrongly addressed, and so no token.
            has_token: user.is_some()
                || self.has_forgeable_cookie
                || self.tokens.iter().any(|token| token.role != Role::User),
            user,
            api_key: self.api_key,
        }
    }

    pub(crate) fn subscriber(&self, channel: &Channel) -> Subscriber {
        let of_user = self.user.as_ref().map(|(_, until)| *until);
        let until = self.tokens.iter().map(Claims::expires_at).chain(of_user).min();
        Subscriber { identity: self.identity(Some(channel)), until }
    }

    /// The token of the host site's that allows most in a project.
    pub(super) fn best_for<'a>(&'a self, channel: &'a Channel) -> Option<&'a Claims> {
        let of = |role| self.tokens_for(Some(channel)).find(|token| token.role == role);
        [Role::Owner, Role::Viewer, Role::User].into_iter().find_map(of)
    }

    fn tokens_for<'a>(&'a self, channel: Option<&'a Channel>) -> impl Iterator<Item = &'a Claims> {
        self.tokens
            .iter()
            .filter(move |token| channel.is_some() && token.channel.as_ref() == channel)
    }
}

/// Amplify and other clients of Cognito send a token with no scheme before it.
fn bearer(authorization: &str) -> Option<&str> {
    match authorization.trim().split_once(' ') {
        Some((scheme, token)) => scheme.eq_ignore_ascii_case("bearer").then(|| token.trim()),
        None => Some(authorization.trim()),
    }
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    // The host site's other cookies need not be ASCII.
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == TOKEN_COOKIE)
}
