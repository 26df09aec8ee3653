//! From a URL and the user's options to an open, authenticated connection.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use redis::{ConnectionAddr, IntoConnectionInfo};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::{Address, Connection, Fault};

/// The settings of all connections of a run.
pub struct Access {
    /// A PEM file to trust in place of the system's roots.
    pub cacert: Option<PathBuf>,
    /// The PEM files of the client's certificate and of its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// How long to wait for a node.
    pub timeout: Duration,
}

/// A server as the user has named it.
pub struct Url<'a> {
    /// Such as `redis://user:password@host:6379/0`.
    pub text: &'a str,
    /// The option that gave it, for errors, which must not quote the URL.
    pub option: &'a str,
    /// The password to use if the URL has none.
    pub password: Option<String>,
}

/// How to reach a server. It has no `Debug`, since it holds a password.
#[derive(Clone)]
pub struct Server {
    /// Where it listens.
    pub address: Address,
    /// The database to SELECT.
    pub database: i64,
    /// How long to wait for a connection or a reply.
    pub timeout: Duration,
    /// Connections ask for CLIENT NO-TOUCH, so that reading a key does not count as a use.
    pub keeps_lru_order: bool,
    /// AUTH's arguments.
    credentials: Vec<String>,
    tls: Option<Arc<ClientConfig>>,
    /// The host in the URL, which a certificate may name in place of a node's own address.
    pub(crate) seed_host: String,
}

impl Access {
    /// The servers at `urls`, in their order.
    pub fn servers<'a>(&self, urls: impl IntoIterator<Item = Url<'a>>) -> Result<Vec<Server>> {
        let servers: Vec<_> = urls.into_iter().map(|url| self.server(url)).collect::<Result<_>>()?;
        // A user who gives these expects TLS, and must not get plain text unawares.
        let expects_tls = self.cacert.is_some() || self.identity.is_some();
        ensure!(
            !expects_tls || servers.iter().any(|server| server.tls.is_some()),
            "--cacert and --cert are for TLS, whose URLs start with rediss://"
        );
        Ok(servers)
    }

    fn server(&self, Url { text: url, option, password }: Url<'_>) -> Result<Server> {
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
        let (user, password) = match (
            settings.username().map(str::to_owned),
            settings.password().map(str::to_owned).or(password),
        ) {
            // As for `redis-cli`, one word before the `@` is the password.
            (word, None) => (None, word),
            both => both,
        };
        let mut database = settings.db();
        let query = url
            .split_once('?')
            .filter(|_| matches!(address, Address::Tcp(..)))
            .map_or("", |(_, query)| query);
        for number in query.split('&').filter_map(|pair| pair.strip_prefix("db=")) {
            let named =
                number.parse().ok().filter(|&named| named >= 0 && (database == 0 || database == named));
            database = named.with_context(|| format!("{option} must name one database, by its number"))?;
        }
        Ok(Server {
            seed_host: if let Address::Tcp(host, _) = &address {
                host.clone()
            } else {
                "127.0.0.1".to_owned()
            },
            address,
            database,
            timeout: self.timeout,
            keeps_lru_order: false,
            credentials: user.into_iter().chain(password).collect(),
            tls: is_tls.then(|| self.tls()).transpose()?,
        })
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
        Ok(Arc::new(match &self.identity {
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

pub(crate) fn no_touch() -> redis::Cmd {
    redis::cmd("CLIENT").arg(("NO-TOUCH", "ON")).take()
}

impl Server {
    /// Another node of the same cluster.
    pub fn at(&self, address: Address) -> Self {
        Self { address, ..self.clone() }
    }

    /// The same server, with database 0.
    pub fn in_first_database(&self) -> Self {
        Self { database: 0, ..self.clone() }
    }

    /// Like `try_connect`, with an error that names the server.
    pub fn connect(&self) -> Result<Connection> {
        tracing::debug!(node = %self.address, tls = self.tls.is_some(), "connecting");
        self.try_connect().with_context(|| format!("cannot reach {}", self.address))
    }

    /// Connects, authenticates and selects the database.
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
        if self.keeps_lru_order {
            connection.query::<()>(&no_touch())?;
        }
        Ok(connection)
    }
}
