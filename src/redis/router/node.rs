//! One server, and the sockets to it.

use alloc::vec::Vec;
use core::time::Duration;
use std::{
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use redis::{Client, Cmd, RedisResult, Value};

use super::Timeouts;
use crate::redis::errors::not_run;

/// After so long without a word from a socket, it must answer a PING before it gets a write. Servers close
/// idle sockets, and a write into a closed one would have an unknown outcome.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

static PING: LazyLock<Cmd> = LazyLock::new(|| redis::cmd("PING"));

/// No code here can panic while it holds a lock, and what the locks guard is always whole.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a socket is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Other tasks may send on it meanwhile.
    Shared,
    /// Nothing else may, and it can be held for any time.
    Alone,
    /// The same, for a moment, so it is better to wait for one than to open very many.
    Briefly,
}

/// A socket that is in use. If this is dropped, as when a task is cancelled, one that is not shared closes.
#[derive(Debug)]
pub struct Lease<Socket> {
    pub socket: Socket,
    /// When it last gave a reply.
    pub heard: Option<Instant>,
}

/// The sockets to one server: sync or async ones of the `redis` crate, neither of which ever sends again.
pub trait Sockets: Default + Send + Sync + 'static {
    type Socket: Send;

    fn take(
        &self,
        client: &Client,
        wanted: Use,
        timeout: Duration,
    ) -> impl Future<Output = RedisResult<Lease<Self::Socket>>> + Send;

    fn give_back(&self, lease: Lease<Self::Socket>);

    /// Closes the idle sockets. With `failed`, one that has replaced it stays.
    fn close(&self, failed: Option<&Self::Socket>);

    /// Sends `commands` in one piece, and gives a reply for each.
    fn exchange(
        socket: &mut Self::Socket,
        commands: &[&Cmd],
        timeout: Duration,
    ) -> impl Future<Output = RedisResult<Vec<Value>>> + Send;

    fn sleep(time: Duration) -> impl Future<Output = ()> + Send;
}

pub struct Node<S> {
    pub(super) client: Client,
    pub(super) sockets: S,
    timeouts: Timeouts,
    /// Since when it owes a reply. Unlike a timeout, this outlives a call that is cancelled.
    asked: Mutex<Option<Instant>>,
}

impl<S: Sockets> Node<S> {
    pub(super) fn new(client: Client, timeouts: Timeouts) -> Self {
        Self { client, sockets: S::default(), timeouts, asked: Mutex::new(None) }
    }

    /// For how long it has owed a reply.
    pub(super) fn silence(&self) -> Duration {
        lock(&self.asked).map_or(Duration::ZERO, |asked| asked.elapsed())
    }

    /// A socket, which for a write is known to have been alive just now. An error means that nothing ran.
    pub(super) async fn lease(&self, wanted: Use, writes: bool) -> RedisResult<Lease<S::Socket>> {
        let now = Instant::now();
        let is_stuck = lock(&self.asked).take_if(|asked| now - *asked > self.timeouts.response).is_some();
        if is_stuck {
            self.sockets.close(None);
        }
        lock(&self.asked).get_or_insert(now);
        let mut lease =
            self.sockets.take(&self.client, wanted, self.timeouts.connection).await.map_err(not_run)?;
        if writes && lease.heard.is_none_or(|heard| now.duration_since(heard) > TRUSTED_FOR) {
            self.exchange(&mut lease, &[&PING], Duration::ZERO).await.map_err(not_run)?;
        }
        Ok(lease)
    }

    /// The replies to `commands`, which the server may hold back for `blocks_for`.
    pub(super) async fn exchange(
        &self,
        lease: &mut Lease<S::Socket>,
        commands: &[&Cmd],
        blocks_for: Duration,
    ) -> RedisResult<Vec<Value>> {
        if !blocks_for.is_zero() {
            *lock(&self.asked) = None;
        }
        let replies =
            S::exchange(&mut lease.socket, commands, self.timeouts.response.saturating_add(blocks_for)).await;
        match replies {
            Ok(_) => (*lock(&self.asked), lease.heard) = (None, Some(Instant::now())),
            Err(_) => self.sockets.close(Some(&lease.socket)),
        }
        replies
    }

    /// The reply to a `command` that changes nothing.
    pub(super) async fn ask(&self, command: &Cmd) -> RedisResult<Value> {
        let mut lease = self.lease(Use::Shared, false).await?;
        let replies = self.exchange(&mut lease, &[command], Duration::ZERO).await?;
        self.sockets.give_back(lease);
        replies.into_iter().next().unwrap_or(Value::Nil).extract_error()
    }
}
