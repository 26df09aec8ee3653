//! The sockets of an async connection: for each server one that all tasks share, and a pool of others.

use alloc::{sync::Arc, vec, vec::Vec};
use core::time::Duration;
use std::{io, sync::Mutex, time::Instant};

use redis::{AsyncConnectionConfig, Client, Cmd, Pipeline, RedisResult, Value, aio::MultiplexedConnection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::node::{Lease, Sockets, Use, lock};

/// How many `optimistic!` calls run on a server at once, and how many idle sockets are kept. It keeps a burst
/// of tasks far from the usual limit of 1,024 open files.
const POOL_SIZE: usize = 64;

pub struct AsyncSockets {
    shared: Mutex<Option<Lease<AsyncSocket>>>,
    /// Lets one task open the shared socket for all.
    opening: tokio::sync::Mutex<()>,
    idle: Mutex<Vec<Lease<AsyncSocket>>>,
    turns: Arc<Semaphore>,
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
    fn share(&self) -> Option<Lease<AsyncSocket>> {
        lock(&self.shared).as_ref().map(|Lease { socket, heard }| Lease {
            socket: AsyncSocket {
                connection: socket.connection.clone(),
                shared_since: socket.shared_since,
                turn: None,
            },
            heard: *heard,
        })
    }

    async fn open(&self, client: &Client, wanted: Use) -> RedisResult<Lease<AsyncSocket>> {
        let _opening = if wanted == Use::Shared { Some(self.opening.lock().await) } else { None };
        if let Some(opened_meanwhile) = self.share().filter(|_| wanted == Use::Shared) {
            return Ok(opened_meanwhile);
        }
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        let shared_since = (wanted == Use::Shared).then(Instant::now);
        let lease =
            |connection| Lease { socket: AsyncSocket { connection, shared_since, turn: None }, heard: None };
        if wanted == Use::Shared {
            *lock(&self.shared) = Some(lease(connection.clone()));
        }
        Ok(lease(connection))
    }
}

impl Sockets for AsyncSockets {
    type Socket = AsyncSocket;

    async fn take(&self, client: &Client, wanted: Use, timeout: Duration) -> RedisResult<Lease<AsyncSocket>> {
        let turn = if wanted == Use::Briefly { self.turns.clone().acquire_owned().await.ok() } else { None };
        let ready = if wanted == Use::Shared { self.share() } else { lock(&self.idle).pop() };
        let mut lease = match ready {
            Some(lease) => lease,
            // On the heap, since this rare step would make the future of every call several times as big.
            None => alloc::boxed::Box::pin(tokio::time::timeout(timeout, self.open(client, wanted)))
                .await
                .map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "timed out while connecting"))??,
        };
        lease.socket.turn = turn;
        Ok(lease)
    }

    fn give_back(&self, mut lease: Lease<AsyncSocket>) {
        if lease.socket.shared_since.is_some() {
            let mut shared = lock(&self.shared);
            if let Some(shared) =
                shared.as_mut().filter(|shared| shared.socket.shared_since == lease.socket.shared_since)
            {
                shared.heard = lease.heard;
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
        lock(&self.shared).take_if(|shared| since.is_none() || shared.socket.shared_since == since);
        lock(&self.idle).clear();
    }

    async fn exchange(
        socket: &mut AsyncSocket,
        commands: &[&Cmd],
        timeout: Duration,
    ) -> RedisResult<Vec<Value>> {
        socket.connection.set_response_timeout(timeout);
        if let [only] = commands {
            return Ok(vec![socket.connection.send_packed_command(only).await?]);
        }
        let mut pipeline = Pipeline::with_capacity(commands.len());
        for &command in commands {
            pipeline.add_command(command.clone());
        }
        socket.connection.send_packed_commands(&pipeline, 0, commands.len()).await
    }

    async fn sleep(time: Duration) {
        tokio::time::sleep(time).await;
    }
}
