//! Opens keyschema's own connections.

use alloc::{vec, vec::Vec};
use core::time::Duration;

use redis::{Client, IntoConnectionInfo, RedisResult};

#[cfg(feature = "redis")]
use super::AsyncConnection;
use super::{
    Connection,
    link::block_on,
    router::{Router, Timeouts, session::Session},
};

/// Connects to the standalone server at `url`, or to the cluster of which that is any node.
///
/// ```no_run
/// # fn main() -> redis::RedisResult<()> {
/// let mut con = keyschema::redis::connect("redis://127.0.0.1:7000")?;
/// redis::cmd("PING").exec(&mut con)?;
/// # Ok(()) }
/// ```
///
/// # Errors
/// If the URL is wrong, or the server does not answer or refuses the credentials.
pub fn connect(url: impl IntoConnectionInfo) -> RedisResult<Connection> {
    Connector::new(Client::open(url)?).connect()
}

/// [`connect`], for tokio. Clone the connection for each task.
///
/// # Errors
/// As for `connect`.
#[cfg(feature = "redis")]
pub async fn connect_async(url: impl IntoConnectionInfo) -> RedisResult<AsyncConnection> {
    Connector::new(Client::open(url)?).connect_async().await
}

/// [`connect`] with settings.
///
/// ```no_run
/// # fn main() -> redis::RedisResult<()> {
/// use std::time::Duration;
///
/// let con = keyschema::redis::Connector::new(redis::Client::open("redis://app:secret@10.0.0.1:7000")?)
///     .or(redis::Client::open("redis://app:secret@10.0.0.2:7000")?)
///     .response_timeout(Duration::from_secs(1))
///     .connect()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "it connects only with `connect` or `connect_async`"]
pub struct Connector {
    seeds: Vec<Client>,
    timeouts: Timeouts,
}

impl Connector {
    /// Starts from the server of `client`. Its credentials, protocol, and TLS and TCP settings hold for all nodes.
    pub fn new(client: Client) -> Self {
        let timeouts =
            Timeouts { connection: Duration::from_secs(2), response: Duration::from_secs(5), retry: None };
        Self { seeds: vec![client], timeouts }
    }

    /// Adds another node of the same cluster, in case those before it are down.
    pub fn or(mut self, client: Client) -> Self {
        self.seeds.push(client);
        self
    }

    /// How long opening a socket may take; 2 seconds by default.
    pub fn connection_timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.connection = timeout;
        self
    }

    /// How long a reply may take; 5 seconds by default. A blocking command gets its own timeout on top.
    pub fn response_timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.response = timeout;
        self
    }

    /// For how long a call that has not run is tried again. By default that is 30 seconds on a cluster, which
    /// outlasts a failover, and 2 on a standalone server. Redirects are followed even with zero.
    pub fn retry_for(mut self, time: Duration) -> Self {
        self.timeouts.retry = Some(time);
        self
    }

    /// Opens a sync connection.
    ///
    /// # Errors
    /// As for [`connect`].
    pub fn connect(&self) -> RedisResult<Connection> {
        block_on(Router::connect(&self.seeds, self.timeouts)).map(|router| Connection(Session::new(router)))
    }

    /// Opens an async connection.
    ///
    /// # Errors
    /// As for [`connect`].
    #[cfg(feature = "redis")]
    pub async fn connect_async(&self) -> RedisResult<AsyncConnection> {
        Router::connect(&self.seeds, self.timeouts).await.map(|router| AsyncConnection(Session::new(router)))
    }
}
