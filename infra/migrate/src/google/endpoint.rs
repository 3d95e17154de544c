//! Where a service is: at Google, or where its emulator's variable says.

use std::env;

use anyhow::{Context, Result, ensure};
use url::{Host, Url};

#[derive(Debug, Clone, Copy)]
pub struct Service {
    pub(crate) name: &'static str,
    pub(crate) emulator_variable: &'static str,
}

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub(super) service: Service,
    url: Url,
    pub(super) is_emulator: bool,
}

impl Endpoint {
    /// An emulator takes the place of Google's own host, as it does in Google's libraries.
    pub(crate) fn new(service: Service, url: Url) -> Result<Self> {
        let (variable, given) =
            (service.emulator_variable, Self { service, url, is_emulator: false });
        let Some(named) = env::var(variable).ok().filter(|named| !named.is_empty()) else {
            return given.checked();
        };
        let address = if named.contains("://") { named } else { format!("http://{named}") };
        let url = Url::parse(&address).with_context(|| format!("{variable} must be HOST:PORT"))?;
        match given.is_googles() {
            true => Ok(Self { service, url, is_emulator: true }),
            false if url.origin() == given.url.origin() => Ok(Self { is_emulator: true, ..given }),
            false => given.checked(),
        }
    }

    /// Its scheme, host and port.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// What a call's path is appended to.
    pub(crate) fn base(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    pub(super) fn is_googles(&self) -> bool {
        self.url.domain().is_some_and(|domain| domain.ends_with(".googleapis.com"))
    }

    pub(super) fn is_local(&self) -> bool {
        match self.url.host() {
            Some(Host::Domain(domain)) => domain == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }

    /// Whether a token can be sent there without others reading it.
    pub(super) fn is_private(&self) -> bool {
        self.url.scheme() == "https" || (self.url.scheme() == "http" && self.is_local())
    }

    fn checked(self) -> Result<Self> {
        ensure!(
            self.is_private(),
            "The address must start with https://, unless it is on this machine, to keep the token secret."
        );
        Ok(self)
    }
}
