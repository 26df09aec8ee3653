//! Reaches a server, and every master if it is part of a cluster.

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use keyschema_runtime::__private::SLOTS;
use redis::{
    Client, ClientTlsConfig, Connection, ConnectionAddr, ConnectionInfo, ConnectionLike, FromRedisValue,
    IntoConnectionInfo, RedisResult, TlsCertificates, Value,
};

#[derive(Args)]
pub struct Access {
    /// `redis://[USER[:PASSWORD]@]HOST[:PORT][/DB]`, or `rediss://` for TLS. The password may be in KEYSCHEMA_PASSWORD instead
    #[arg(long)]
    url: String,
    /// For TLS: trust this PEM file, not the system's roots
    #[arg(long, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// For TLS: the client's certificate
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// For TLS: the key of that certificate
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// How long to wait for a node
    #[arg(long, value_name = "SECONDS", default_value = "10")]
    timeout: std::num::NonZeroU32,
}

pub struct Master {
    pub address: String,
    pub connection: Connection,
    /// Its DBSIZE.
    pub keys: u64,
}

/// The first and last slot of each range, and its master's host and port.
pub struct Topology(BTreeSet<(u16, u16, String, u16)>);

impl Topology {
    /// Without the hosts, which nodes may spell differently.
    pub fn owners(&self) -> Vec<(u16, u16, u16)> {
        self.0.iter().map(|&(first, last, _, port)| (first, last, port)).collect()
    }
}

/// `None` for a standalone server.
pub fn topology(connection: &mut Connection) -> Result<Option<Topology>> {
    let ranges: Vec<Vec<Value>> = match redis::cmd("CLUSTER").arg("SLOTS").query(connection) {
        Err(error)
            if error.detail().is_some_and(|detail| {
                detail.contains("cluster support disabled") || detail.contains("unknown command")
            }) =>
        {
            return Ok(None);
        }
        // A user who may not ask that can still be told that there is no cluster.
        Err(error) if error.code() == Some("NOPERM") => {
            let info: RedisResult<String> = redis::cmd("INFO").arg("cluster").query(connection);
            return if info.is_ok_and(|info| info.contains("cluster_enabled:0")) {
                Ok(None)
            } else {
                Err(anyhow!("{error}"))
            };
        }
        ranges => ranges.map_err(|error| anyhow!("{error}"))?,
    };
    let range = |range: &Vec<Value>| {
        let [first, last, Value::Array(master), ..] = &range[..] else { return None };
        let number = |value| u16::from_redis_value_ref(value).ok();
        let host = Option::<String>::from_redis_value_ref(master.first()?).ok()?.unwrap_or_default();
        Some((number(first)?, number(last)?, host, number(master.get(1)?)?))
    };
    Ok(Some(Topology(
        ranges
            .iter()
            .map(range)
            .collect::<Option<_>>()
            .context("the reply to CLUSTER SLOTS has an unknown form")?,
    )))
}

impl Master {
    /// The keys in the databases that are not scanned, if the user may ask.
    pub fn keys_elsewhere(&mut self) -> Option<u64> {
        let info: String = redis::cmd("INFO").arg("keyspace").query(&mut self.connection).ok()?;
        let own = format!("db{}", self.connection.get_db());
        let others = info
            .lines()
            .filter_map(|line| line.split_once(":keys="))
            .filter(|(database, _)| *database != own);
        others.map(|(_, rest)| rest.split(',').next()?.parse::<u64>().ok()).sum()
    }
}

impl Access {
    pub fn connect(&self) -> Result<(Option<Topology>, Vec<Master>)> {
        // The parser's error is left out, since it could quote the URL.
        let mut seed = self.url.as_str().into_connection_info().ok().context(
            "--url must be like redis://HOST:PORT or rediss://USER:PASSWORD@HOST:PORT, with any of `@ / # ? %` in the password written as %XX",
        )?;
        if let (None, Ok(password)) = (seed.redis_settings().password(), std::env::var("KEYSCHEMA_PASSWORD"))
        {
            let settings = seed.redis_settings().clone().set_password(password);
            seed = seed.set_redis_settings(settings);
        }
        let mut first = self.master(seed.clone())?;
        let Some(topology) = topology(&mut first.connection)
            .with_context(|| format!("cannot tell whether {} is a cluster", first.address))?
        else {
            return Ok((None, vec![first]));
        };
        let served: usize = topology.0.iter().map(|&(first, last, ..)| (first..=last).len()).sum();
        ensure!(
            served == usize::from(SLOTS),
            "only {served} of the cluster's {SLOTS} slots have a master, so some keys cannot be counted"
        );

        let mut seen = BTreeSet::new();
        let masters = topology.0.iter().filter(|(_, _, host, port)| seen.insert((host, port))).map(
            |(_, _, announced, announced_port)| {
                let mut address = seed.addr().clone();
                match &mut address {
                    ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                        // An empty host means the one that was asked.
                        *host = if announced.is_empty() { host.clone() } else { announced.clone() };
                        *port = *announced_port;
                    }
                    _ => address = ConnectionAddr::Tcp(announced.clone(), *announced_port),
                }
                self.master(seed.clone().set_addr(address))
            },
        );
        let masters = masters.collect::<Result<_>>()?;
        Ok((Some(topology), masters))
    }

    fn master(&self, info: ConnectionInfo) -> Result<Master> {
        let (address, timeout) = (info.addr().to_string(), Duration::from_secs(self.timeout.get().into()));
        let read = |path: &Option<PathBuf>| {
            path.as_ref()
                .map(|path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display())))
                .transpose()
        };
        let client_tls = read(&self.cert)?
            .zip(read(&self.key)?)
            .map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
        let certificates = TlsCertificates { client_tls, root_cert: read(&self.cacert)? };
        let connect = || -> RedisResult<Master> {
            let client = if self.cacert.is_some() || self.cert.is_some() {
                Client::build_with_tls(info, certificates)?
            } else {
                Client::open(info)?
            };
            let mut connection = client.get_connection_with_timeout(timeout)?;
            connection.set_read_timeout(Some(timeout))?;
            connection.set_write_timeout(Some(timeout))?;
            Ok(Master {
                address: address.clone(),
                keys: redis::cmd("DBSIZE").query(&mut connection)?,
                connection,
            })
        };
        connect().map_err(|error| anyhow!("cannot reach {address}: {error}"))
    }
}

/// `message` without the password that `argument` holds, if that is a URL.
pub fn hide_password(message: &str, argument: &str) -> String {
    let after_scheme = argument.split_once("://").map_or(argument, |(_, rest)| rest);
    let mut message = message.to_owned();
    if let Some((credentials, _)) = after_scheme
        .rsplit_once('@')
        .filter(|(credentials, _)| credentials.contains(':') || after_scheme != argument)
    {
        for spelling in [credentials.to_owned(), keyschema_compiler::text::show(credentials)] {
            message = message.replace(&format!("{spelling}@"), "***@");
        }
    }
    match after_scheme.split_once("pass=") {
        Some((_, rest)) => message.replace(&format!("pass={rest}"), "pass=***"),
        None => message,
    }
}
