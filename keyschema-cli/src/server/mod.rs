//! Reaches a server, and every master if it is part of a cluster.

mod census;
mod client;
mod connection;
mod pace;
mod site;
mod topology;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use redis::{ConnectionAddr, IntoConnectionInfo};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

pub use self::{
    census::{Census, Scan},
    client::{Client, Key, Words, words},
    connection::{Address, Closer, Connection, Fault, decode},
    pace::Pace,
    site::{Site, now},
};

/// The options for any connection.
#[derive(Args)]
#[command(next_help_heading = "Connections")]
pub struct Access {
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

/// How to reach a server. It has no `Debug`, since it holds a password.
#[derive(Clone)]
pub struct Server {
    pub address: Address,
    pub database: i64,
    pub timeout: Duration,
    /// AUTH's arguments.
    credentials: Vec<String>,
    tls: Option<Arc<ClientConfig>>,
    /// The host in the URL, which a certificate may name in place of a node's own address.
    seed_host: String,
}

impl Access {
    /// The server at `url`, which came from `option`. Its password may be in the environment's `variable`.
    pub fn server(&self, url: &str, option: &str, variable: &str) -> Result<Server> {
        // Without a TLS feature of its own, the parser takes only the plain scheme.
        let without_tls = ["rediss://", "valkeys://"]
            .iter()
            .find_map(|scheme| url.strip_prefix(scheme))
            .map(|rest| format!("redis://{rest}"));
        let (url, is_tls) = (without_tls.as_deref().unwrap_or(url), without_tls.is_some());
        // The parser's error is left out, since it could quote the URL.
        let info = url.into_connection_info().ok().with_context(|| {
            format!("{option} must be like redis://HOST:PORT or rediss://USER:PASSWORD@HOST:PORT, with any of `@ / # ? %` in the password written as %XX")
        })?;
        let address = match info.addr().clone() {
            ConnectionAddr::Tcp(host, port) => Address::Tcp(host, port),
            ConnectionAddr::Unix(path) => Address::Unix(path),
            _ => bail!("{option} has a kind of address that keyschema does not know"),
        };
        let settings = info.redis_settings();
        let password = settings.password().map(str::to_owned).or_else(|| std::env::var(variable).ok());
        let user = settings.username().map(str::to_owned).filter(|_| password.is_some());
        Ok(Server {
            seed_host: if let Address::Tcp(host, _) = &address {
                host.clone()
            } else {
                "127.0.0.1".to_owned()
            },
            address,
            database: settings.db(),
            timeout: Duration::from_secs(self.timeout.get().into()),
            credentials: user.into_iter().chain(password).collect(),
            tls: is_tls.then(|| self.tls()).transpose()?,
        })
    }

    /// Fails if there are options for TLS that none of `servers` uses, since the user expects it.
    pub fn require_tls_for(&self, servers: &[&Server]) -> Result<()> {
        let is_unused = (self.cacert.is_some() || self.cert.is_some())
            && servers.iter().all(|server| server.tls.is_none());
        ensure!(!is_unused, "--cacert and --cert are for TLS, whose URLs start with rediss://");
        Ok(())
    }

    fn tls(&self) -> Result<Arc<ClientConfig>> {
        let certificates = |path: &PathBuf| {
            let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            all.with_context(|| format!("cannot read {}", path.display()))
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            self.cacert
                .as_ref()
                .map_or_else(|| Ok(rustls_native_certs::load_native_certs().certs), certificates)?,
        );
        #[allow(deprecated, reason = "the other provider takes minutes to build")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        Ok(Arc::new(match self.cert.as_ref().zip(self.key.as_ref()) {
            Some((cert, key)) => {
                let key = PrivateKeyDer::from_pem_file(key)
                    .with_context(|| format!("cannot read {}", key.display()))?;
                builder
                    .with_client_auth_cert(certificates(cert)?, key)
                    .context("--cert and --key do not belong together")?
            }
            None => builder.with_no_client_auth(),
        }))
    }
}

impl Server {
    /// Another node of the same cluster.
    pub fn at(&self, address: Address) -> Self {
        Self { address, ..self.clone() }
    }

    pub fn in_first_database(&self) -> Self {
        Self { database: 0, ..self.clone() }
    }

    pub fn connect(&self) -> Result<Connection> {
        self.try_connect().with_context(|| format!("cannot reach {}", self.address))
    }

    pub fn try_connect(&self) -> Result<Connection, Fault> {
        let open = |name: &str| {
            Connection::open(&self.address, self.tls.clone().map(|tls| (tls, name)), self.timeout)
        };
        let mut connection = match &self.address {
            // Managed clusters announce addresses under a certificate for the name in the URL.
            Address::Tcp(host, _) if self.tls.is_some() && *host != self.seed_host => {
                open(host).or_else(|fault| open(&self.seed_host).map_err(|_| fault))?
            }
            _ => open(&self.seed_host)?,
        };
        if !self.credentials.is_empty() {
            // A server that lacks AUTH quotes its arguments.
            connection.query::<()>(redis::cmd("AUTH").arg(&self.credentials)).map_err(
                |fault| match fault {
                    Fault::Refused(..) => {
                        Fault::Refused("WRONGPASS".to_owned(), "to this user and password".to_owned())
                    }
                    fault => fault,
                },
            )?;
        }
        if self.database != 0 {
            connection.query::<()>(redis::cmd("SELECT").arg(self.database))?;
        }
        Ok(connection)
    }
}

/// A value of INFO, if the user may ask.
pub fn info(connection: &mut Connection, section: &str, name: &str) -> Option<String> {
    info_value(&connection.query::<String>(redis::cmd("INFO").arg(section)).ok()?, name).map(str::to_owned)
}

/// A value in the text that INFO gives.
pub fn info_value<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
}

/// The keys in the databases other than `own`, if the user may ask.
pub fn keys_elsewhere(connection: &mut Connection, own: i64) -> Option<u64> {
    let (text, own): (String, _) =
        (connection.query(redis::cmd("INFO").arg("keyspace")).ok()?, format!("db{own}"));
    let others =
        text.lines().filter_map(|line| line.split_once(":keys=")).filter(|(database, _)| *database != own);
    others.map(|(_, rest)| rest.split(',').next()?.parse::<u64>().ok()).sum()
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
