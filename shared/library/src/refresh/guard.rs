//! Where a source may be. An author chooses its address, and must not reach our own network by it.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use datablock_model::{Error, Kind, Result};
use futures::FutureExt;
use futures::future::BoxFuture;
use ip_network::Ipv4Network;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::source::Source;

/// Gives a host name's addresses.
pub(super) type Resolver =
    Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

const LOCALHOST: &str = "localhost";

#[derive(Clone)]
pub struct Guard {
    /// Whether a source may also be on loopback, if its address says so in so many words.
    pub is_local: bool,
    pub resolver: Resolver,
}

impl Guard {
    pub fn new(is_local: bool) -> Self {
        let look_up = |host: String| {
            async move {
                Ok(tokio::net::lookup_host((host, 0)).await?.map(|found| found.ip()).collect())
            }
            .boxed()
        };
        Self { is_local, resolver: Arc::new(look_up) }
    }

    /// Refuses a source that is wrong on its face. Names are checked each time they are resolved.
    pub fn check_source(&self, source: &Source) -> Result<()> {
        source.check()?;
        let check = |(at, url)| self.check_url(url, None).map_err(|error| source.at_url(at, error));
        source.addresses()?.iter().enumerate().try_for_each(check)
    }

    /// Checks an address, or where another one leads by a redirect or as its next page.
    pub fn check_url(&self, url: &Url, redirected_from: Option<&Url>) -> Result<()> {
        let is_public = match url.host() {
            Some(Host::Ipv4(address)) => is_public(address.into()),
            Some(Host::Ipv6(address)) => is_public(address.into()),
            Some(Host::Domain(name)) => name != LOCALHOST,
            None => false,
        };
        let stays_local =
            self.is_local && is_loopback(url) && redirected_from.is_none_or(is_loopback);
        match url.scheme() {
            "http" | "https" if stays_local => Ok(()),
            _ if !is_public => Err(not_public(url.host_str().unwrap_or_default())),
            "https" => Ok(()),
            _ => Err(Kind::BadRequest.because("A source must use HTTPS.")),
        }
    }

    /// A name's addresses, unless any of them is out of bounds.
    pub async fn look_up(&self, host: &str) -> Result<Vec<IpAddr>> {
        let addresses = (self.resolver)(host.to_owned()).await.unwrap_or_default();
        if addresses.is_empty() {
            return Err(Kind::BadRequest.because(format!("The name {host} cannot be resolved.")));
        }
        let is_allowed = |address: &IpAddr| match host {
            LOCALHOST => self.is_local && address.is_loopback(),
            _ => is_public(*address),
        };
        if addresses.iter().all(is_allowed) { Ok(addresses) } else { Err(not_public(host)) }
    }
}

/// The client connects to the very addresses that were checked, so a name cannot change in between.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses = guard.look_up(name.as_str()).await?.into_iter();
            Ok(Box::new(addresses.map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => Ipv4Network::from(address).is_global() && !address.is_multicast(),
        // Global unicast, less the ranges for protocols, documentation, and tunnels to IPv4.
        IpAddr::V6(address) => match address.segments() {
            [0x2001, ..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain(LOCALHOST)),
    }
}

fn not_public(host: &str) -> Error {
    Kind::BadRequest
        .because(format!("A source must be at a public address, and {host} is not one."))
}
