//! What `connect` and `connect_async` give.

#[cfg(feature = "redis")]
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::{fmt, time::Duration};

use redis::{Cmd, Pipeline, RedisResult, Value};

#[cfg(feature = "redis")]
use super::router::async_sockets::AsyncSockets;
use super::{
    errors::unsent,
    link::{Link, Reply, Transacts, Watches, block_on},
    router::{node::Sockets, session::Session, sync_sockets::SyncSockets, watch::Watch},
};

/// A sync connection to a standalone server or a cluster, from [`connect`](super::connect).
///
/// It follows redirects, finds a promoted replica, and repeats what has not run or only reads. A write whose
/// reply is lost is never sent again: its error says [`Outcome::MayHaveRun`](crate::Outcome).
pub struct Connection(pub(super) Session<SyncSockets>);

/// [`Connection`] for tokio, from [`connect_async`](super::connect_async).
///
/// Its clones share one socket to each node. Blocking commands and `optimistic!` get sockets of their own, so
/// any call may run beside any other, and may be cancelled.
#[cfg(feature = "redis")]
#[derive(Clone)]
pub struct AsyncConnection(pub(super) Session<AsyncSockets>);

macro_rules! own_connection {
    ($connection:ident, $sockets:ty, $packed:expr) => {
        impl $connection {
            /// Whether the server is part of a cluster.
            #[must_use]
            pub fn is_cluster(&self) -> bool {
                self.0.router.is_cluster()
            }
        }

        impl fmt::Debug for $connection {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($connection))
                    .field("is_cluster", &self.is_cluster())
                    .finish_non_exhaustive()
            }
        }

        impl Link for $connection {
            fn each(&mut self, commands: &Pipeline) -> impl Future<Output = Vec<Reply>> + Send {
                self.0.each(commands.cmd_iter().collect())
            }

            #[cfg(feature = "lua")]
            async fn load(&mut self, library: &Pipeline, key: &[u8]) -> Vec<Reply> {
                let mut replies = Vec::new();
                for command in library.cmd_iter() {
                    replies.push(self.0.router.load(command, key).await);
                }
                replies
            }
        }

        impl Transacts for $connection {
            fn transaction(&mut self, commands: &Pipeline) -> impl Future<Output = Reply> + Send {
                self.0.transaction(commands.cmd_iter(), $packed(commands))
            }
        }

        impl Watches for $connection {
            type Watch = Watch<$sockets>;

            fn watch(
                &mut self,
                reads: &Pipeline,
            ) -> impl Future<Output = RedisResult<(Self::Watch, Vec<Value>)>> + Send {
                self.0.watch(reads.cmd_iter().collect())
            }

            fn commit(
                &mut self,
                watch: Self::Watch,
                commands: &Pipeline,
            ) -> impl Future<Output = Reply> + Send {
                self.0.commit(watch, commands.cmd_iter().collect())
            }

            fn retry_for(&self) -> Duration {
                self.0.router.retry_for()
            }

            fn sleep(time: Duration) -> impl Future<Output = ()> + Send {
                <$sockets>::sleep(time)
            }
        }
    };
}

own_connection!(Connection, SyncSockets, |_| None);
#[cfg(feature = "redis")]
own_connection!(AsyncConnection, AsyncSockets, Some);

impl redis::ConnectionLike for Connection {
    fn req_command(&mut self, command: &Cmd) -> RedisResult<Value> {
        block_on(self.0.command(command))
    }

    fn req_packed_command(&mut self, packed: &[u8]) -> RedisResult<Value> {
        match &unpack(packed)?[..] {
            [only] => self.req_command(only),
            _ => Err(unsent("expected exactly one command")),
        }
    }

    fn req_packed_commands(&mut self, packed: &[u8], offset: usize, count: usize) -> RedisResult<Vec<Value>> {
        let mut rest = packed;
        let names = core::iter::from_fn(|| {
            (!rest.is_empty()).then(|| next_command(&mut rest, |_| ()).unwrap_or_default())
        });
        if let Some(replies) = block_on(self.0.router.pass_pipeline(packed, names)) {
            return Ok(window(replies?, offset, count));
        }
        let is =
            |command: &Cmd, name: &str| command.get_packed_command() == redis::cmd(name).get_packed_command();
        match &unpack(packed)?[..] {
            [first, commands @ .., last] if offset > 0 && is(first, "MULTI") && is(last, "EXEC") => {
                Ok(alloc::vec![block_on(self.0.transaction(commands, Some(packed)))?])
            }
            commands => Ok(window(block_on(self.0.pipeline(commands.iter().collect()))?, offset, count)),
        }
    }

    fn get_db(&self) -> i64 {
        self.0.router.database()
    }

    fn check_connection(&mut self) -> bool {
        redis::cmd("PING").exec(self).is_ok()
    }

    /// It opens its sockets again as it needs them.
    fn is_open(&self) -> bool {
        true
    }
}

#[cfg(feature = "redis")]
impl redis::aio::ConnectionLike for AsyncConnection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> redis::RedisFuture<'a, Value> {
        Box::pin(self.0.command(command))
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> redis::RedisFuture<'a, Vec<Value>> {
        if pipeline.is_transaction() {
            return Box::pin(async move { Ok(alloc::vec![self.transaction(pipeline).await?]) });
        }
        Box::pin(async move {
            let names = pipeline.cmd_iter().map(name_of);
            let replies = match self.0.router.pass_pipeline(pipeline, names).await {
                Some(replies) => replies,
                None => self.0.pipeline(pipeline.cmd_iter().collect()).await,
            };
            Ok(window(replies?, offset, count))
        })
    }

    fn get_db(&self) -> i64 {
        self.0.router.database()
    }
}

#[cfg(feature = "redis")]
fn name_of(command: &Cmd) -> &[u8] {
    crate::call::arguments::Words::iter(command).next().unwrap_or_default()
}

fn window(mut replies: Vec<Value>, offset: usize, count: usize) -> Vec<Value> {
    replies.drain(..offset.min(replies.len()));
    replies.truncate(count);
    replies
}

/// The sync trait hands a pipeline over as bytes. The `redis` crate's parser would halve its throughput.
fn unpack(mut packed: &[u8]) -> RedisResult<Vec<Cmd>> {
    let mut commands = Vec::new();
    while !packed.is_empty() {
        let mut command = Cmd::with_capacity(4, 64);
        next_command(&mut packed, |word| _ = command.arg(word))
            .ok_or_else(|| unsent("the bytes are not commands as the `redis` crate packs them"))?;
        commands.push(command);
    }
    Ok(commands)
}

/// Takes a command off `packed`, shows `each` its words, and gives its name.
fn next_command<'a>(packed: &mut &'a [u8], mut each: impl FnMut(&[u8])) -> Option<&'a [u8]> {
    fn length(packed: &mut &[u8], kind: u8) -> Option<usize> {
        let rest = packed.strip_prefix(&[kind])?;
        let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
        *packed = rest.strip_prefix(b"\r\n")?;
        digits
            .iter()
            .try_fold(0_usize, |len, digit| len.checked_mul(10)?.checked_add(usize::from(digit - b'0')))
    }
    let mut name = None;
    for _ in 0..length(packed, b'*')? {
        let len = length(packed, b'$')?;
        let (word, rest) = packed.split_at_checked(len)?;
        each(word);
        (name, *packed) = (name.or(Some(word)), rest.get(2..)?);
    }
    name
}
