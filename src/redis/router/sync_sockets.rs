//! The sockets of a sync connection. One for each server is enough, unless a WATCH holds it.

use alloc::vec::Vec;
use core::{future::poll_fn, task::Poll, time::Duration};
use std::{sync::Mutex, time::Instant};

use redis::{Client, Cmd, RedisResult, Value};

use super::{
    Timeouts,
    node::{Lease, Message, Sockets, Use, lock},
};

#[derive(Default)]
pub struct SyncSockets(Mutex<Vec<Lease<SyncSocket>>>);

pub struct SyncSocket {
    connection: redis::Connection,
    /// Setting it is a system call, so that is done only when it changes.
    timeout: Duration,
}

impl Sockets for SyncSockets {
    type Socket = SyncSocket;
    type Packed = [u8];

    async fn take(
        &self,
        client: &Client,
        _: Use,
        taken: Instant,
        timeouts: Timeouts,
    ) -> RedisResult<Lease<SyncSocket>> {
        if let Some(idle) = self.opened(taken) {
            return Ok(idle);
        }
        let connection = client.get_connection_with_timeout(timeouts.connection)?;
        Ok(Lease { socket: SyncSocket { connection, timeout: Duration::ZERO }, heard: None, taken })
    }

    fn opened(&self, taken: Instant) -> Option<Lease<SyncSocket>> {
        lock(&self.0).pop().map(|idle| Lease { taken, ..idle })
    }

    fn give_back(&self, lease: Lease<SyncSocket>) {
        lock(&self.0).push(lease);
    }

    fn close(&self, _: Option<&SyncSocket>) {
        lock(&self.0).clear();
    }

    async fn exchange(
        socket: &mut SyncSocket,
        message: Message<'_, Self>,
        timeout: Duration,
    ) -> RedisResult<Vec<Value>> {
        let SyncSocket { connection, timeout: current } = socket;
        if timeout != *current {
            let limit = Some(timeout).filter(|&timeout| timeout != Duration::MAX);
            connection.set_read_timeout(limit)?;
            connection.set_write_timeout(limit)?;
            *current = timeout;
        }
        let count = match message {
            Message::Packed(packed, count) => connection.send_packed_command(packed).map(|()| count)?,
            Message::Commands(commands) => {
                let mut packed = Vec::with_capacity(64 * commands.len());
                commands.iter().for_each(|command| command.write_packed_command(&mut packed));
                connection.send_packed_command(&packed).map(|()| commands.len())?
            }
        };
        // The other nodes of a batch get their commands before this one's replies are waited for.
        let mut has_yielded = false;
        poll_fn(|_| if core::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending })
            .await;
        let mut replies = Vec::with_capacity(count);
        while replies.len() < count {
            match connection.recv_response()? {
                Value::Push { .. } => {}
                reply => replies.push(reply),
            }
        }
        Ok(replies)
    }

    async fn exchange_one(socket: &mut SyncSocket, command: &Cmd, timeout: Duration) -> RedisResult<Value> {
        Ok(Self::exchange(socket, Message::Commands(&[command]), timeout).await?.remove(0))
    }

    async fn sleep(time: Duration) {
        std::thread::sleep(time);
    }
}
