//! The sockets of an async connection: for each server one that all tasks share, and a pool of others.

use alloc::{sync::Arc, vec, vec::Vec};
use core::time::Duration;
use std::{io, sync::Mutex, time::Instant};

use redis::{AsyncConnectionConfig, Client, Cmd, Pipeline, RedisResult, Value, aio::MultiplexedConnection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    Timeouts,
    node::{Lease, Message, Sockets, Use, lock},
};

/// How many `optimistic!` calls run on a server at once, and how many idle sockets are kept. It keeps a burst
/// of tasks far from the usual limit of 1,024 open files.
const POOL_SIZE: usize = 64;
const SPARE_CLONES: usize = 1024;

pub struct AsyncSockets {
    shared: Mutex<Option<Shared>>,
    /// Lets one task open the shared socket for all.
    opening: tokio::sync::Mutex<()>,
    idle: Mutex<Vec<Lease<AsyncSocket>>>,
    turns: Arc<Semaphore>,
}

struct Shared {
    connection: MultiplexedConnection,
    /// Clones that have been given back. To make and drop one for each call would cost a twentieth of its time.
    spare: Vec<MultiplexedConnection>,
    opened: Instant,
    heard: Option<Instant>,
}

impl Shared {
    fn lease(&mut self, taken: Instant) -> Lease<AsyncSocket> {
        let connection = self.spare.pop().unwrap_or_else(|| self.connection.clone());
        Lease {
            socket: AsyncSocket { connection, shared_since: Some(self.opened), turn: None },
            heard: self.heard,
            taken,
        }
    }
}

pub struct AsyncSocket {
    connection: MultiplexedConnection,
    /// When it was opened, if it is shared. That tells it from its successor.
    shared_since: Option<Instant>,
    turn: Option<OwnedSemaphorePermit>,
}

impl Default for AsyncSockets {
    fn default() -> Self {
        let turns = Arc::new(Semaphore::new(POOL_SIZE));
        Self {
            shared: Mutex::default(),
            opening: tokio::sync::Mutex::default(),
            idle: Mutex::default(),
            turns,
        }
    }
}

impl AsyncSockets {
    async fn open(&self, client: &Client, wanted: Use, taken: Instant) -> RedisResult<Lease<AsyncSocket>> {
        let _opening = if wanted == Use::Shared { Some(self.opening.lock().await) } else { None };
        if let Some(opened_meanwhile) = self.opened(taken).filter(|_| wanted == Use::Shared) {
            return Ok(opened_meanwhile);
        }
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        if wanted == Use::Shared {
            let shared = Shared { connection, spare: Vec::new(), opened: Instant::now(), heard: None };
            return Ok(lock(&self.shared).insert(shared).lease(taken));
        }
        Ok(Lease { socket: AsyncSocket { connection, shared_since: None, turn: None }, heard: None, taken })
    }
}

impl Sockets for AsyncSockets {
    type Socket = AsyncSocket;
    type Packed = Pipeline;

    async fn take(
        &self,
        client: &Client,
        wanted: Use,
        taken: Instant,
        timeouts: Timeouts,
    ) -> RedisResult<Lease<AsyncSocket>> {
        let timed_out = |what| move |_| io::Error::new(io::ErrorKind::TimedOut, what);
        let mut turn = None;
        if wanted == Use::Briefly {
            let waiting = tokio::time::timeout(timeouts.response, self.turns.clone().acquire_owned());
            turn = alloc::boxed::Box::pin(waiting)
                .await
                .map_err(timed_out("timed out while waiting for a free socket"))?
                .ok();
        }
        let ready = if wanted == Use::Shared { self.opened(taken) } else { lock(&self.idle).pop() };
        let mut lease = match ready {
            Some(lease) => lease,
            // On the heap, since this rare step would make the future of every call several times as big.
            None => alloc::boxed::Box::pin(tokio::time::timeout(
                timeouts.connection,
                self.open(client, wanted, taken),
            ))
            .await
            .map_err(timed_out("timed out while connecting"))??,
        };
        (lease.socket.turn, lease.taken) = (turn, taken);
        Ok(lease)
    }

    fn opened(&self, taken: Instant) -> Option<Lease<AsyncSocket>> {
        lock(&self.shared).as_mut().map(|shared| shared.lease(taken))
    }

    fn give_back(&self, mut lease: Lease<AsyncSocket>) {
        if let Some(opened) = lease.socket.shared_since {
            if let Some(shared) = lock(&self.shared).as_mut().filter(|shared| shared.opened == opened) {
                shared.heard = shared.heard.max(lease.heard);
                shared
                    .spare
                    .extend(Some(lease.socket.connection).filter(|_| shared.spare.len() < SPARE_CLONES));
            }
            return;
        }
        // The turn ends last, so that the next task finds this socket.
        let (_turn, mut idle) = (lease.socket.turn.take(), lock(&self.idle));
        if idle.len() < POOL_SIZE {
            idle.push(lease);
        }
    }

    fn close(&self, failed: Option<&AsyncSocket>) {
        let since = failed.and_then(|failed| failed.shared_since);
        lock(&self.shared).take_if(|shared| since.is_none() || Some(shared.opened) == since);
        lock(&self.idle).clear();
    }

    async fn exchange(
        socket: &mut AsyncSocket,
        message: Message<'_, Self>,
        timeout: Duration,
    ) -> RedisResult<Vec<Value>> {
        socket.connection.set_response_timeout(timeout);
        let copy;
        let (pipeline, count) = match message {
            Message::Commands([only]) => return Ok(vec![socket.connection.send_packed_command(only).await?]),
            Message::Commands(commands) => {
                copy = crate::redis::batch::pipeline_of(commands.iter().copied().cloned());
                (&copy, commands.len())
            }
            Message::Packed(pipeline, count) => (pipeline, count),
        };
        socket.connection.send_packed_commands(pipeline, 0, count).await
    }

    fn exchange_one(
        socket: &mut AsyncSocket,
        command: &Cmd,
        timeout: Duration,
    ) -> impl Future<Output = RedisResult<Value>> + Send {
        socket.connection.set_response_timeout(timeout);
        socket.connection.send_packed_command(command)
    }

    async fn sleep(time: Duration) {
        tokio::time::sleep(time).await;
    }
}
