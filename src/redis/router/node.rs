//! One server, and the sockets to it.

use alloc::{boxed::Box, vec::Vec};
use core::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};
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
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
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
    /// When it last got a request that it then answered.
    pub heard: Option<Instant>,
    pub taken: Instant,
}

impl<Socket> Lease<Socket> {
    fn is_trusted(&self) -> bool {
        self.heard.is_some_and(|heard| self.taken <= heard + TRUSTED_FOR)
    }
}

pub enum Message<'a, S: Sockets> {
    Commands(&'a [&'a Cmd]),
    /// So many commands as the caller has handed them over, which saves a copy of each.
    Packed(&'a S::Packed, usize),
}

/// The sockets to one server: sync or async ones of the `redis` crate, neither of which ever sends again.
pub trait Sockets: Default + Send + Sync + 'static {
    type Socket: Send;
    /// A pipeline in the form in which these sockets take it.
    type Packed: Sync + ?Sized;

    fn take(
        &self,
        client: &Client,
        wanted: Use,
        now: Instant,
        timeouts: Timeouts,
    ) -> impl Future<Output = RedisResult<Lease<Self::Socket>>> + Send;

    /// A socket for `Use::Shared`, if one is open.
    fn opened(&self, now: Instant) -> Option<Lease<Self::Socket>>;

    fn give_back(&self, lease: Lease<Self::Socket>);

    /// Closes the idle sockets. With `failed`, one that has replaced it stays.
    fn close(&self, failed: Option<&Self::Socket>);

    /// Sends `message` in one piece, and gives a reply for each of its commands.
    fn exchange(
        socket: &mut Self::Socket,
        message: Message<'_, Self>,
        timeout: Duration,
    ) -> impl Future<Output = RedisResult<Vec<Value>>> + Send;

    fn exchange_one(
        socket: &mut Self::Socket,
        command: &Cmd,
        timeout: Duration,
    ) -> impl Future<Output = RedisResult<Value>> + Send;

    fn sleep(time: Duration) -> impl Future<Output = ()> + Send;
}

pub struct Node<S> {
    pub(super) client: Client,
    pub(super) sockets: S,
    timeouts: Timeouts,
    created: Instant,
    /// Since when it owes a reply, in milliseconds after `created`; or `NOT_ASKED`. Unlike a timeout, this
    /// outlives a call that is cancelled.
    asked: AtomicU64,
}

const NOT_ASKED: u64 = u64::MAX;

impl<S: Sockets> Node<S> {
    pub(super) fn new(client: Client, timeouts: Timeouts) -> Self {
        Self {
            client,
            sockets: S::default(),
            timeouts,
            created: Instant::now(),
            asked: AtomicU64::new(NOT_ASKED),
        }
    }

    fn millis(&self, now: Instant) -> u64 {
        let age = now.duration_since(self.created);
        age.as_secs() * 1000 + u64::from(age.subsec_millis())
    }

    /// For how long it has owed a reply.
    pub(super) fn silence(&self, now: Instant) -> Duration {
        Duration::from_millis(self.millis(now).saturating_sub(self.asked.load(Relaxed)))
    }

    /// A socket, which for a write is known to have been alive just now. An error means that nothing ran.
    pub(super) async fn lease(
        &self,
        wanted: Use,
        writes: bool,
        now: Instant,
    ) -> RedisResult<Lease<S::Socket>> {
        let is_stuck = self.silence(now) > self.timeouts.response;
        if is_stuck {
            self.sockets.close(None);
        }
        if is_stuck || self.asked.load(Relaxed) == NOT_ASKED {
            self.asked.store(self.millis(now), Relaxed);
        }
        let mut lease = self.sockets.take(&self.client, wanted, now, self.timeouts).await.map_err(not_run)?;
        if writes && !lease.is_trusted() {
            Box::pin(self.exchange(&mut lease, Message::Commands(&[&PING]), Duration::ZERO))
                .await
                .map_err(not_run)?;
        }
        Ok(lease)
    }

    /// The replies to `message`, which the server may hold back for `blocks_for`.
    pub(super) async fn exchange(
        &self,
        lease: &mut Lease<S::Socket>,
        message: Message<'_, S>,
        blocks_for: Duration,
    ) -> RedisResult<Vec<Value>> {
        if !blocks_for.is_zero() {
            self.asked.store(NOT_ASKED, Relaxed);
        }
        let replies =
            S::exchange(&mut lease.socket, message, self.timeouts.response.saturating_add(blocks_for)).await;
        self.note(lease, replies.as_deref().ok());
        replies
    }

    /// A socket that is fit for any command at once, if all is well with this node.
    pub(super) fn ready(&self, now: Instant) -> Option<Lease<S::Socket>> {
        let lease = self.sockets.opened(now)?;
        if !lease.is_trusted() {
            self.sockets.give_back(lease);
            return None;
        }
        if self.asked.load(Relaxed) == NOT_ASKED {
            self.asked.store(self.millis(now), Relaxed);
        }
        Some(lease)
    }

    /// Notes what the request on `lease` got.
    pub(super) fn note(&self, lease: &mut Lease<S::Socket>, replies: Option<&[Value]>) {
        if replies.is_some() {
            self.asked.store(NOT_ASKED, Relaxed);
        }
        // After READONLY, the name of a standalone server may lead to the new master.
        let is_demoted =
            |reply: &Value| matches!(reply, Value::ServerError(error) if error.code() == "READONLY");
        lease.heard = replies.filter(|replies| !replies.iter().any(is_demoted)).map(|_| lease.taken);
        if lease.heard.is_none() {
            self.sockets.close(Some(&lease.socket));
        }
    }

    /// Keeps the socket of `lease` for later, if it has done well.
    pub(super) fn release(&self, lease: Lease<S::Socket>) {
        if lease.heard.is_some() {
            self.sockets.give_back(lease);
        }
    }

    /// The replies to `message`, on whichever socket suits it. An error says whether it may have had an effect.
    pub(super) async fn send(
        &self,
        message: Message<'_, S>,
        writes: bool,
        blocks_for: Duration,
        now: Instant,
    ) -> RedisResult<Vec<Value>> {
        // A blocking command would hold up all tasks on the shared socket, and go on after it is cancelled.
        let mut lease =
            self.lease(if blocks_for.is_zero() { Use::Shared } else { Use::Alone }, writes, now).await?;
        let replies = self.exchange(&mut lease, message, blocks_for).await;
        self.release(lease);
        replies.map_err(|error| if writes { error } else { not_run(error) })
    }

    /// The reply to a `command` that changes nothing.
    pub(super) async fn ask(&self, command: &Cmd) -> RedisResult<Value> {
        let replies = self.send(Message::Commands(&[command]), false, Duration::ZERO, Instant::now()).await?;
        replies.into_iter().next().unwrap_or(Value::Nil).extract_error()
    }
}
