//! Any connection, for a caller who accepts that a call may run more than once.

use alloc::vec::Vec;
use core::future::ready;

use redis::{Cmd, ConnectionLike, Pipeline, RedisResult, Value};

use crate::{
    outcome::AllowRepeats,
    redis::{
        errors::unexpected_reply,
        link::{Link, Reply, Transacts},
    },
};

fn exec_reply(given: RedisResult<Vec<Value>>) -> Reply {
    match given?.pop().ok_or_else(unexpected_reply)? {
        Value::ServerError(error) => Err(error.into()),
        reply => Ok(reply),
    }
}

/// The sync face of [`AllowRepeats`], since one type could be a sync and an async connection.
#[derive(Debug)]
pub struct SyncRepeats<'a, C>(pub &'a mut C);

impl<C: ConnectionLike> Link for SyncRepeats<'_, C> {
    fn each(&mut self, commands: &Pipeline) -> impl Future<Output = Vec<Reply>> + Send {
        ready(commands.cmd_iter().map(|command| self.0.req_command(command)?.extract_error()).collect())
    }
}

impl<C: ConnectionLike> Transacts for SyncRepeats<'_, C> {
    fn transaction(&mut self, commands: &Pipeline) -> impl Future<Output = Reply> + Send {
        // `Pipeline::query` refuses a cluster connection, which sends these bytes to the node of their first key.
        ready(exec_reply(self.0.req_packed_commands(&commands.get_packed_pipeline(), commands.len() + 1, 1)))
    }
}

impl<C: ConnectionLike> ConnectionLike for AllowRepeats<C> {
    fn req_command(&mut self, command: &Cmd) -> RedisResult<Value> {
        self.0.req_command(command)
    }

    fn req_packed_command(&mut self, command: &[u8]) -> RedisResult<Value> {
        self.0.req_packed_command(command)
    }

    fn req_packed_commands(
        &mut self,
        commands: &[u8],
        offset: usize,
        count: usize,
    ) -> RedisResult<Vec<Value>> {
        self.0.req_packed_commands(commands, offset, count)
    }

    fn get_db(&self) -> i64 {
        self.0.get_db()
    }

    fn supports_pipelining(&self) -> bool {
        self.0.supports_pipelining()
    }

    fn check_connection(&mut self) -> bool {
        self.0.check_connection()
    }

    fn is_open(&self) -> bool {
        self.0.is_open()
    }
}

#[cfg(feature = "redis")]
mod asynchronous {
    use alloc::{collections::BTreeMap, vec::Vec};

    use redis::{Cmd, Pipeline, RedisFuture, Value, aio::ConnectionLike};

    use super::{AllowRepeats, Link, Reply, Transacts, exec_reply};
    use crate::redis::{clients::reads::IN_FLIGHT, route::Routed};

    impl<C: ConnectionLike + Clone + Send> Link for AllowRepeats<C> {
        /// The client keeps no order among commands in flight, so those of one slot wait for each other.
        async fn each(&mut self, commands: &Pipeline) -> Vec<Reply> {
            let mut lanes = BTreeMap::<usize, Vec<(usize, &Cmd)>>::new();
            for (place, command) in commands.cmd_iter().enumerate() {
                let slot = Routed::new(command).slot().unwrap_or_default();
                lanes.entry(usize::from(slot) % IN_FLIGHT).or_default().push((place, command));
            }
            let mut started = Vec::with_capacity(lanes.len());
            for lane in lanes.into_values() {
                let mut con = self.0.clone();
                started.push(async move {
                    let mut replies = Vec::with_capacity(lane.len());
                    for (place, command) in lane {
                        replies.push((
                            place,
                            con.req_packed_command(command).await.and_then(Value::extract_error),
                        ));
                    }
                    replies
                });
            }
            let replies = futures_util::future::join_all(started).await;
            replies.into_iter().flatten().collect::<BTreeMap<_, _>>().into_values().collect()
        }
    }

    impl<C: ConnectionLike + Clone + Send> Transacts for AllowRepeats<C> {
        async fn transaction(&mut self, commands: &Pipeline) -> Reply {
            exec_reply(self.0.req_packed_commands(commands, commands.len() + 1, 1).await)
        }
    }

    impl<C: ConnectionLike> ConnectionLike for AllowRepeats<C> {
        fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
            self.0.req_packed_command(command)
        }

        fn req_packed_commands<'a>(
            &'a mut self,
            commands: &'a Pipeline,
            offset: usize,
            count: usize,
        ) -> RedisFuture<'a, Vec<Value>> {
            self.0.req_packed_commands(commands, offset, count)
        }

        fn get_db(&self) -> i64 {
            self.0.get_db()
        }
    }
}
