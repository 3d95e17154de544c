use std::io::ErrorKind;

use anyhow::{Context, Result, bail};
use datablock_functions::env;
use datablock_functions::http::{SecretSource, Settings, rate_limits};
use datablock_store::project::RateLimits;
use url::Url;

use super::report;
use super::target::{Purpose, Target};
use crate::serve::{Gateway, connections, demo, origins, schedule};

/// Serves every route on 127.0.0.1, and runs the scheduled work.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  datablock serve --port 8080 --data .datablock")]
pub(super) struct Serve {
    /// 0 takes any free port.
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Never answer 429.
    #[arg(long)]
    no_rate_limit: bool,
    /// Let an owner's first request register its channel, by the rollout percentage.
    #[arg(long)]
    register_on_first_use: bool,
    /// Let pages of this origin, or a proxy at its host, call the server. It can be repeated.
    #[arg(long, value_name = "ORIGIN", value_parser = origins::parse)]
    allow_origin: Vec<Url>,
    #[command(flatten)]
    target: Target,
}

impl Serve {
    pub(super) async fn run(self) -> Result<()> {
        let listener = match connections::listen(self.port) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                bail!("Port {} is in use. Choose another with --port.", self.port)
            }
            bound => bound.with_context(|| format!("Cannot listen on port {}", self.port))?,
        };
        let url = format!("http://{}", listener.local_addr()?);
        let secrets = self.target.secrets()?;
        let settings = Settings {
            secrets: SecretSource::Given(secrets.clone()),
            rate_limits: if self.no_rate_limit { RateLimits::NONE } else { rate_limits()? },
            register_on_first_use: self.register_on_first_use,
            proxy_key: env::optional("DATABLOCK_PROXY_KEY"),
            bucket_url: None,
            server_timing: true,
            is_local: true,
        };
        let store = self.target.open(Purpose::Add).await?;
        let mut welcome = format!("Datablock is listening on {url}");
        if self.target.is_embedded() {
            demo::create(&store).await.context("Cannot create the demo project")?;
            welcome += &demo::links(&url, &secrets)?;
        }
        report::print(welcome)?;

        tokio::spawn(schedule::run(store.another_instance(), self.target.database()?));
        let gateway = Gateway::new(&store, settings);
        // Every write is on disk before it is acknowledged, so there is nothing to do on the way out.
        connections::serve(listener, origins::guard(gateway.router(), self.allow_origin)).await
    }
}
