//! Who calls. A token or an emulator that is named ends the search for other credentials.

use std::cell::RefCell;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use datablock_files::text;
use google_cloud_auth::credentials::{self, CacheableResource};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use super::endpoint::Endpoint;

const TOKEN_VARIABLES: [&str; 2] = ["FIRESTORE_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN"];
/// An emulator's administrator.
const EMULATOR_TOKEN: &str = "owner";
/// Finding no file, Google's library asks a metadata server, which may never answer.
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(60);
pub(super) const ADVICE: &str = "Run `gcloud auth application-default login`, set \
    GOOGLE_APPLICATION_CREDENTIALS, or put a current access token in --token-file, \
    GOOGLE_OAUTH_ACCESS_TOKEN or FIRESTORE_ACCESS_TOKEN.";

pub(super) enum Credentials {
    Token(String),
    /// Read for every call, so that a long run outlives a token's hour.
    File(PathBuf),
    /// Google's Application Default Credentials, which renew themselves.
    Default(RefCell<credentials::Credentials>),
}

impl Credentials {
    pub(super) fn find(endpoint: &Endpoint, token_file: Option<PathBuf>) -> Result<Self> {
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        let token = TOKEN_VARIABLES.into_iter().find_map(variable).map(Self::Token);
        let has_key = variable("GOOGLE_APPLICATION_CREDENTIALS").is_some();
        Ok(match token_file.map(Self::File).or(token) {
            Some(named) if endpoint.is_private() => named,
            _ if endpoint.is_emulator || (endpoint.is_local() && !has_key) => {
                Self::Token(EMULATOR_TOKEN.to_owned())
            }
            _ if endpoint.is_googles() || endpoint.is_local() => Self::Default(default()?.into()),
            // They open the whole account, and a mistyped host must not get them.
            _ => bail!("{} is not Google's, so it needs --token-file.", endpoint.origin()),
        })
    }

    pub(super) async fn headers(&self) -> Result<HeaderMap> {
        match self {
            Self::Token(token) => bearer(token),
            Self::File(path) => {
                let cannot_read = || format!("Cannot read the token in {}", path.display());
                let bytes = std::fs::read(path).with_context(cannot_read)?;
                bearer(&text::decode(&bytes).with_context(cannot_read)?)
            }
            Self::Default(credentials) => {
                let credentials = credentials.borrow().clone();
                let asked = credentials.headers(Default::default());
                match tokio::time::timeout(SIGN_IN_TIMEOUT, asked).await {
                    Ok(Ok(CacheableResource::New { data, .. })) => Ok(data),
                    Ok(Err(error)) => Err(error).context(cannot_sign_in()),
                    _ => bail!(cannot_sign_in()),
                }
            }
        }
    }

    /// After a refusal of these headers, whether the next call would send others.
    pub(super) async fn renew(&self, refused: &HeaderMap) -> Result<bool> {
        if let Self::Default(credentials) = self
            && self.headers().await? == *refused
        {
            credentials.replace(default()?);
        }
        Ok(self.headers().await? != *refused)
    }
}

fn default() -> Result<credentials::Credentials> {
    credentials::Builder::default().build().with_context(cannot_sign_in)
}

fn cannot_sign_in() -> String {
    format!("Cannot sign in to Google. {ADVICE}")
}

fn bearer(token: &str) -> Result<HeaderMap> {
    let token = token.trim();
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "The access token must be one word, as `gcloud auth print-access-token` prints it."
    );
    let mut value = HeaderValue::try_from(format!("Bearer {token}"))?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)].into_iter().filter(|_| !token.is_empty())))
}
