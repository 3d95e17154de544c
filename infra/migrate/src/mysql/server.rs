//! Reaching the database, and making sure that it is the right one.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use backon::{ExponentialBuilder, Retryable};
use mysql_async::prelude::Queryable;
use mysql_async::{
    Conn, DriverError, Opts, OptsBuilder, Pool, PoolConstraints, PoolOpts, Row, SslOpts,
};
use serde::{Deserialize, Serialize};

use super::channels::Channels;
use crate::app_lab::Room;

const MAX_CONNECTIONS: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// So that a server that has vanished is noticed.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// The server's own defaults could garble, mix or cut what is read.
const SESSION: [&str; 3] = [
    "SET NAMES utf8mb4",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "SET SESSION sql_select_limit = 18446744073709551615, net_write_timeout = 600",
];
/// Too many connections, a shutdown, a broken network, a lock, a kill, or a change to a table.
const PASSING_ERRORS: [u16; 13] =
    [1040, 1053, 1158, 1159, 1160, 1161, 1205, 1213, 1317, 1412, 1927, 3169, 4031];
const NO_SUCH_SYNTAX: u16 = 1064;
const NO_PRIVILEGE: u16 = 1227;

pub struct Server {
    pool: Pool,
    /// With no password in it.
    name: String,
    pub(super) identity: Identity,
}

/// What a database has in common with its replicas, and not with another site's or stage's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub database: String,
    /// There is no manifest before its first use.
    pub manifest_created_at: Option<String>,
}

impl Server {
    /// `ca` is the certificate by which to verify the server.
    pub async fn connect(url: &str, ca: Option<&Path>) -> Result<Self> {
        let options = options(url, ca)?;
        let database = options.db_name().unwrap_or_default().to_owned();
        let name = format!(
            "the database {database} at {}:{}",
            options.ip_or_hostname(),
            options.tcp_port()
        );
        let open = async {
            let (options, mut connection) = first_connection(options).await?;
            let identity =
                Identity { database, manifest_created_at: check_tables(&mut connection).await? };
            connection.disconnect().await?;
            anyhow::Ok((Pool::new(options), identity))
        };
        let opened = tokio::time::timeout(CONNECT_TIMEOUT, open).await;
        let opened = opened.unwrap_or_else(|_| Err(anyhow!("it does not answer")));
        let (pool, identity) =
            opened.map_err(|error| anyhow!("Cannot read {name}: {}", cause(&error)))?;
        Ok(Self { pool, name, identity })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) async fn connection(&self) -> Result<Conn> {
        Ok(self.pool.get_conn().await?)
    }

    /// A project with no data looks just like one that is absent, so only all of them can tell.
    pub async fn check_has_any(&self, Channels(pairs): &Channels) -> Result<()> {
        for some in Vec::from_iter(pairs.keys().map(i32::to_string)).chunks(1_000) {
            let among = |table| {
                format!("(SELECT 1 FROM {table} WHERE project_id IN ({}) LIMIT 1)", some.join(","))
            };
            let query =
                ["datablock_storage_tables", "datablock_storage_kvps"].map(among).join(" UNION ");
            let ask = || async { Ok(self.connection().await?.query_first::<u8, _>(&query).await?) };
            if patiently(ask).await?.is_some() {
                return Ok(());
            }
        }
        bail!(
            "There is none of the listed projects in {}, so it may be the wrong one. If they have no \
             data there, give --confirm-empty.",
            self.name
        )
    }

    /// A replica that is behind lacks the last writes before the pause.
    pub async fn check_current(&self) -> Result<()> {
        let mut connection = self.connection().await?;
        let status = match connection.query::<Row, _>("SHOW REPLICA STATUS").await {
            Err(error) if code(&error) == Some(NO_SUCH_SYNTAX) => {
                connection.query("SHOW SLAVE STATUS").await
            }
            status => status,
        };
        if status.as_ref().is_err_and(|error| code(error) == Some(NO_PRIVILEGE)) {
            ensure!(
                connection.query_first("SELECT @@read_only = 0").await? == Some(true),
                "Cannot tell whether {} is a replica that is behind. Switch from the primary, or grant \
                 REPLICATION CLIENT (on MariaDB, REPLICA MONITOR).",
                self.name
            );
            return Ok(());
        }
        let lag = |row: &Row| {
            let columns = ["Seconds_Behind_Source", "Seconds_Behind_Master"];
            columns.into_iter().find_map(|name| row.get_opt::<u64, _>(name)?.ok())
        };
        ensure!(
            status?.iter().all(|row| lag(row) == Some(0)),
            "Nothing was switched, since {} is a replica that is behind or has stopped.",
            self.name
        );
        Ok(())
    }

    /// Without this, the server logs each connection as aborted.
    pub(super) async fn close(&self) {
        self.pool.clone().disconnect().await.ok();
    }
}

impl Identity {
    pub(super) fn follows(&self, earlier: &Self) -> bool {
        self.database == earlier.database
            && earlier.manifest_created_at.as_ref().is_none_or(|_| self == earlier)
    }
}

/// Reads again from the start if the connection breaks, for about a minute.
pub(super) async fn patiently<T, F: Future<Output = Result<T>>>(
    read: impl FnMut() -> F,
) -> Result<T> {
    let pauses =
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(9);
    read.retry(pauses).sleep(tokio::time::sleep).when(is_passing).await
}

pub(super) fn is_passing(error: &Error) -> bool {
    error
        .downcast_ref()
        .is_some_and(|error| code(error).is_none_or(|it| PASSING_ERRORS.contains(&it)))
}

/// The driver's errors say the same at each level.
pub(super) fn cause(error: &Error) -> String {
    match error.downcast_ref() {
        Some(mysql_async::Error::Server(refusal)) => refusal.message.clone(),
        Some(_) => error.root_cause().to_string(),
        None => format!("{error:#}"),
    }
}

fn code(error: &mysql_async::Error) -> Option<u16> {
    if let mysql_async::Error::Server(refusal) = error { Some(refusal.code) } else { None }
}

/// No error quotes the address, which may hold a password.
fn options(url: &str, ca: Option<&Path>) -> Result<Opts> {
    // Rails calls the scheme by its adapter's name.
    let url =
        url.strip_prefix("mysql2:").map_or_else(|| url.to_owned(), |rest| format!("mysql:{rest}"));
    let form = "The address must be like mysql://USER@HOST:3306/DATABASE. Give the password in MYSQL_PWD, or percent-encode it";
    // A password with one of these would be cut there, and its parts taken for a host and a database.
    let after_host = url.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?', '#']));
    ensure!(after_host.is_none_or(|(_, rest)| !rest.contains('@')), "{form}.");
    let given = Opts::from_url(&url).map_err(|error| match error {
        mysql_async::UrlError::UnknownParameter { param } => {
            anyhow!("The address has the unknown parameter {param:?}.")
        }
        _ => anyhow!("{form}."),
    })?;
    ensure!(given.db_name().is_some(), "{form}. This one names no database.");
    let password = given.pass().map(str::to_owned).or_else(|| std::env::var("MYSQL_PWD").ok());
    let mut tls = given.ssl_opts().cloned();
    if let Some(path) = ca {
        let certificate =
            std::fs::read(path).with_context(|| format!("Cannot read {}", path.display()))?;
        tls = Some(tls.unwrap_or_default().with_root_certs(vec![certificate.into()]));
    }
    let count = (Room::cores() + 1).min(MAX_CONNECTIONS);
    let pool =
        PoolOpts::new().with_constraints(PoolConstraints::new(count, count).unwrap_or_default());
    let options = OptsBuilder::from_opts(given).pass(password).ssl_opts(tls).setup(SESSION.into());
    // Through a tunnel, the server's socket file would be that of another server, on this machine.
    Ok(options
        .prefer_socket(false)
        .tcp_keepalive(Some(KEEPALIVE))
        .pool_opts(pool.with_reset_connection(false))
        .into())
}

/// Unless told more, it does as MySQL's own client does: it uses TLS if the server has it.
async fn first_connection(options: Opts) -> Result<(Opts, Conn)> {
    if options.ssl_opts().is_none() && options.socket().is_none() {
        let unverified = SslOpts::default()
            .with_danger_accept_invalid_certs(true)
            .with_danger_skip_domain_validation(true);
        let encrypted = Opts::from(OptsBuilder::from_opts(options.clone()).ssl_opts(unverified));
        match Conn::new(encrypted.clone()).await {
            Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)) => {}
            connection => return Ok((encrypted, connection?)),
        }
    }
    Ok((options.clone(), Conn::new(options).await?))
}

/// Gives when the manifest was made.
async fn check_tables(connection: &mut Conn) -> Result<Option<String>> {
    for query in [
        "SELECT project_id, table_name, `columns`, is_shared_table FROM datablock_storage_tables LIMIT 0",
        "SELECT project_id, table_name, record_id, record_json FROM datablock_storage_records LIMIT 0",
        "SELECT project_id, `key`, `value` FROM datablock_storage_kvps LIMIT 0",
    ] {
        connection.query_drop(query).await?;
    }
    let query = "SELECT created_at FROM datablock_storage_library_manifest ORDER BY singleton_guard LIMIT 1";
    Ok(connection.query_first::<Option<String>, _>(query).await?.flatten())
}
