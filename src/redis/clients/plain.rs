//! The client's connections to a single server. They never send a command again, so they keep the rule as they are.

use alloc::{vec, vec::Vec};
use core::time::Duration;

use redis::{Client, Connection, ConnectionLike, Pipeline, RedisResult, Value};

use crate::redis::{
    errors::{not_run, refusal, unexpected_reply},
    link::{Link, Reply, Transacts, Watches},
    route::Routed,
};

/// The reply or error of each of `commands`, from what a connection gave for them all.
fn replies(commands: &Pipeline, given: RedisResult<Vec<Value>>) -> Vec<Reply> {
    let commands = commands.cmd_iter();
    let answered = |(command, value)| match value {
        Value::ServerError(_) => Routed::new(command).route.answered(value),
        value => Ok(value),
    };
    match given {
        Ok(values) => commands.zip(values).map(answered).collect(),
        Err(error) => commands.map(|command| Err(Routed::new(command).route.unanswered(&error))).collect(),
    }
}

/// The reply of EXEC, from what a connection gave for the transaction `commands`.
fn exec_reply(commands: &Pipeline, given: RedisResult<Vec<Value>>) -> Reply {
    let error = match given.and_then(|mut values| values.pop().ok_or_else(unexpected_reply)) {
        Ok(Value::ServerError(error)) => error.into(),
        Ok(reply) => return Ok(reply),
        Err(error) => error,
    };
    match error.clone().into_server_errors().as_deref() {
        // If MULTI itself is refused, its place is out of range, and each command has run by itself.
        Some([(place, cause), ..]) if *place < commands.len() && refusal(&error, false).is_some() => {
            Err(not_run(cause.clone().into()))
        }
        _ => Err(error),
    }
}

macro_rules! sync_links {
    ($($connection:ty),*) => {$(
        impl Link for $connection {
            async fn each(&mut self, commands: &Pipeline) -> Vec<Reply> {
                if commands.is_empty() {
                    return vec![];
                }
                replies(commands, self.req_packed_commands(&commands.get_packed_pipeline(), 0, commands.len()))
            }
        }

        impl Transacts for $connection {
            async fn transaction(&mut self, commands: &Pipeline) -> Reply {
                exec_reply(commands, self.req_packed_commands(&commands.get_packed_pipeline(), commands.len() + 1, 1))
            }
        }
    )*};
}

sync_links!(Connection, Client);

async fn watch(link: &mut impl Link, reads: &Pipeline) -> RedisResult<((), Vec<Value>)> {
    match link.each(reads).await.into_iter().collect() {
        Ok(replies) => Ok(((), replies)),
        Err(error) => {
            // A WATCH that stayed would abort the connection's next transaction.
            link.each(redis::pipe().cmd("UNWATCH")).await;
            Err(not_run(error))
        }
    }
}

impl Watches for Connection {
    type Watch = ();

    async fn watch(&mut self, reads: &Pipeline) -> RedisResult<((), Vec<Value>)> {
        watch(self, reads).await
    }

    async fn commit(&mut self, (): (), commands: &Pipeline) -> Reply {
        self.transaction(commands).await
    }

    fn retry_for(&self) -> Duration {
        Duration::ZERO
    }

    async fn sleep(time: Duration) {
        std::thread::sleep(time);
    }
}

#[cfg(feature = "redis")]
pub use asynchronous::Pooled;

#[cfg(feature = "redis")]
mod asynchronous {
    use redis::aio::{ConnectionLike, ConnectionManager, MultiplexedConnection};

    use super::{
        Duration, Link, Pipeline, RedisResult, Reply, Transacts, Value, Vec, Watches, exec_reply, not_run,
        replies, watch,
    };
    use crate::redis::clients::reads::in_pieces;

    macro_rules! async_links {
        ($($connection:ty),*) => {$(
            impl Link for $connection {
                async fn each(&mut self, commands: &Pipeline) -> Vec<Reply> {
                    let mut all = Vec::with_capacity(commands.len());
                    for piece in in_pieces(commands) {
                        let given = self.req_packed_commands(&piece, 0, piece.len()).await;
                        let failure = given.as_ref().err().cloned();
                        all.extend(replies(&piece, given));
                        if let Some(failure) = failure {
                            all.resize(commands.len(), Err(not_run(failure)));
                            break;
                        }
                    }
                    all
                }
            }

            impl Transacts for $connection {
                async fn transaction(&mut self, commands: &Pipeline) -> Reply {
                    exec_reply(commands, self.req_packed_commands(commands, commands.len() + 1, 1).await)
                }
            }
        )*};
    }

    async_links!(MultiplexedConnection, ConnectionManager);

    /// A connection that a pool has lent to one task.
    #[derive(Debug)]
    pub struct Pooled(pub MultiplexedConnection);

    impl Watches for Pooled {
        type Watch = ();

        async fn watch(&mut self, reads: &Pipeline) -> RedisResult<((), Vec<Value>)> {
            watch(&mut self.0, reads).await
        }

        async fn commit(&mut self, (): (), commands: &Pipeline) -> Reply {
            self.0.transaction(commands).await
        }

        fn retry_for(&self) -> Duration {
            Duration::ZERO
        }

        async fn sleep(time: Duration) {
            tokio::time::sleep(time).await;
        }
    }
}
