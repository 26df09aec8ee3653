//! What `optimistic!` builds: reads under a WATCH, and a closure that makes a transaction of their replies.

use alloc::vec::Vec;

use redis::{Cmd, FromRedisValue, Pipeline, RedisError, RedisResult, Value};

#[cfg(feature = "redis")]
use super::AsyncWatchConnection;
use super::{
    Holds, WatchConnection,
    batch::pipeline_of,
    errors::{conflict, is_passing, refuse},
    link::{Watches, block_on, converted},
    patience::{Patience, pause_after},
};
use crate::{
    Key,
    call::{
        arguments::{Arguments, Words},
        queue::Queue,
    },
};

const DEFAULT_ATTEMPTS: u32 = 10;

/// Reads under a WATCH, and the transaction that depends on them, made by [`optimistic!`](super::optimistic).
///
/// Its error is a `RedisError`, or the caller's own type if a `return` or `?` inside gives one.
#[derive(Debug)]
#[must_use = "it runs only with `query` or `exec`"]
pub struct Optimistic<F> {
    /// WATCH, then the reads.
    reads: Pipeline,
    /// An EXISTS of the watched keys, which ends every transaction. While its slot migrates, a key that was read
    /// as missing can be created on the new master, where no WATCH sees it. The old master then refuses a
    /// transaction that names the key.
    guard: Cmd,
    flaw: Option<&'static str>,
    decide: F,
    attempts: u32,
}

#[derive(Debug, Default)]
pub struct Reads {
    keys: Cmd,
    commands: Vec<Arguments<Cmd>>,
}

/// The replies to the reads.
#[derive(Debug)]
pub struct Replies(alloc::vec::IntoIter<Value>);

impl Reads {
    pub fn watch<'k, F>(&mut self, key: &'k Key<F>) -> &'k Key<F> {
        self.keys.push(key.as_bytes());
        key
    }

    pub fn push(&mut self, command: Arguments<Cmd>) {
        self.commands.push(command);
    }

    pub fn then<E, F: FnMut(&mut Replies) -> Result<Queue<Cmd>, E>>(self, decide: F) -> Optimistic<F> {
        let keyless = self.commands.iter().any(|command| command.first_key.is_none());
        let flaw = self.commands.iter().find_map(Arguments::flaw);
        let on_keys = |name| redis::cmd(name).arg(Vec::from_iter(Words::iter(&self.keys))).take();
        Optimistic {
            guard: on_keys("EXISTS"),
            reads: pipeline_of(
                [on_keys("WATCH")].into_iter().chain(self.commands.into_iter().map(|read| read.words)),
            ),
            flaw: flaw.or(keyless.then_some("an empty `for` left a read without keys")),
            decide,
            attempts: DEFAULT_ATTEMPTS,
        }
    }
}

impl Replies {
    /// In a tuple, or rustc would take a read without a type for `!`, and not ask for one.
    pub fn take<Reply: FromRedisValue>(&mut self) -> RedisResult<(Reply,)> {
        converted(Ok(self.0.next().unwrap_or(Value::Nil)))
            .map(|reply| (reply,))
            .map_err(super::errors::not_run)
    }
}

impl<E, F: FnMut(&mut Replies) -> Result<Queue<Cmd>, E>> Optimistic<F> {
    /// How often it is tried in all while others change the watched keys; 10 by default.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts: attempts.max(1), ..self }
    }

    /// Runs it, and converts the replies of the transaction that went through.
    ///
    /// # Errors
    /// The client's, a command's, that of a `return` or `?` inside, or one with the code `CONFLICT` if every
    /// attempt lost.
    pub fn query<T: FromRedisValue>(
        self,
        con: &mut impl Holds<Connection: WatchConnection<impl Sized>>,
    ) -> Result<T, E>
    where
        E: From<RedisError>,
    {
        block_on(self.run(con.connection().watches()))
    }

    /// Runs it, and drops the replies.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub fn exec(self, con: &mut impl Holds<Connection: WatchConnection<impl Sized>>) -> Result<(), E>
    where
        E: From<RedisError>,
    {
        self.query(con)
    }

    /// [`query`](Self::query), on an async connection.
    ///
    /// # Errors
    /// As for `query`.
    #[cfg(feature = "redis")]
    pub async fn query_async<T: FromRedisValue>(
        self,
        con: &mut impl Holds<Connection: AsyncWatchConnection<impl Sized>>,
    ) -> Result<T, E>
    where
        E: From<RedisError>,
    {
        self.run(con.connection().watches()).await
    }

    /// [`exec`](Self::exec), on an async connection.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    #[cfg(feature = "redis")]
    pub async fn exec_async(
        self,
        con: &mut impl Holds<Connection: AsyncWatchConnection<impl Sized>>,
    ) -> Result<(), E>
    where
        E: From<RedisError>,
    {
        self.query_async(con).await
    }

    async fn run<T: FromRedisValue, W: Watches>(mut self, mut link: W) -> Result<T, E>
    where
        E: From<RedisError>,
    {
        refuse(self.flaw)?;
        let (mut conflicts, mut patience) = (0, Patience::new(link.retry_for()));
        while conflicts < self.attempts {
            let (watch, mut replies) = link.watch(&self.reads).await?;
            replies.remove(0);
            let has_one_read = replies.len() == 1;
            let decision = (self.decide)(&mut Replies(replies.into_iter()));
            let (mut transaction, gave_up) =
                match decision.and_then(|queue| Ok(refuse(queue.flaw).map(|()| queue)?)) {
                    Ok(queue) => (queue.finish(), None),
                    Err(reason) => (Queue::<Cmd>::default().finish(), Some(reason)),
                };
            // Another client can write between two reads, so even a decision to do nothing needs the WATCH to hold.
            let stands_alone = has_one_read && transaction.commands.is_empty();
            transaction.commands.add_command(self.guard.clone());
            transaction.ignored.push(true);
            let exec = link.commit(watch, &transaction.commands).await;
            let pause = match exec {
                _ if stands_alone => {
                    return gave_up.map_or_else(|| Ok(converted(Ok(Value::Array(Vec::new())))?), Err);
                }
                Ok(Value::Nil) => {
                    conflicts += 1;
                    (conflicts < self.attempts).then(|| pause_after(conflicts - 1))
                }
                Ok(exec) => return gave_up.map_or_else(|| Ok(converted(transaction.wanted(exec))?), Err),
                Err(error) if is_passing(&error) => Some(patience.after_failure().ok_or(error)?),
                Err(error) => return Err(error.into()),
            };
            if let Some(pause) = pause {
                W::sleep(pause).await;
            }
        }
        Err(conflict().into())
    }
}
