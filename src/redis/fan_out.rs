//! Sends commands for many slots at once, and gives a reply or an error for each.
//!
//! A command is sent again only after a reply which says that it did not run.

use alloc::vec::Vec;

use redis::{Cmd, Connection, RedisResult, Value};

pub(super) type Reply = RedisResult<Value>;

/// What the caller does about an error, which decides what is still worth sending.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Any error fails the whole batch, which only reads.
    ReadAll,
    /// Any error fails the whole batch.
    WriteAll,
    /// Each command succeeds or fails by itself, and its reply is not looked at.
    RunEach,
    /// Each command has its own reply or error.
    AskEach,
}

impl Purpose {
    pub(super) fn is_each(self) -> bool {
        matches!(self, Self::RunEach | Self::AskEach)
    }
}

/// A command, and the slot that it is thought to go to. The client does the routing.
#[derive(Clone, Debug)]
pub struct Request {
    pub command: Cmd,
    pub slot: u16,
}

impl Request {
    /// The command `name` on `key`.
    pub fn new(name: &str, key: &[u8]) -> Self {
        let mut command = Cmd::with_capacity(5, 32 + key.len());
        command.arg(name).arg(key);
        Self { command, slot: crate::slot(key) }
    }
}

pub trait Pipelines: redis::ConnectionLike {
    /// The replies in order, or an error that leaves the outcome of all open.
    fn send(&mut self, requests: &[Request], purpose: Purpose) -> RedisResult<Vec<Reply>>;
}

impl Pipelines for Connection {
    fn send(&mut self, requests: &[Request], _: Purpose) -> RedisResult<Vec<Reply>> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let mut pipeline = redis::Pipeline::with_capacity(requests.len());
        for request in requests {
            pipeline.add_command(request.command.clone());
        }
        let replies: Vec<Value> = pipeline.ignore_errors().query(self)?;
        Ok(replies.into_iter().map(Value::extract_error).collect())
    }
}

/// A timeout runs from a command's start, so a huge batch must not start all at once.
#[cfg(feature = "redis")]
pub(super) const IN_FLIGHT: usize = 2048;

/// The replies to `requests` on an async connection, whose clones pipeline them. It ends at the first failure.
#[cfg(feature = "redis")]
pub(super) async fn send_async(
    con: &mut (impl redis::aio::ConnectionLike + Clone),
    requests: &[Request],
) -> RedisResult<Vec<Reply>> {
    let mut replies = Vec::with_capacity(requests.len());
    let mut clones = alloc::vec![con.clone(); requests.len().min(IN_FLIGHT)];
    for chunk in requests.chunks(IN_FLIGHT) {
        let mut started = Vec::with_capacity(chunk.len());
        for (con, request) in clones.iter_mut().zip(chunk) {
            started.push(con.req_packed_command(&request.command));
        }
        replies
            .extend(futures_util::future::try_join_all(started).await?.into_iter().map(Value::extract_error));
    }
    Ok(replies)
}

/// A reply or an error for each of `requests`. The client keeps no order among commands in flight, so
/// those of one slot wait for each other.
#[cfg(feature = "redis")]
pub(super) async fn each_async(
    con: &mut (impl redis::aio::ConnectionLike + Clone),
    requests: &[Request],
) -> Vec<Reply> {
    let mut lanes = alloc::collections::BTreeMap::<usize, Vec<usize>>::new();
    for (place, request) in requests.iter().enumerate() {
        lanes.entry(usize::from(request.slot) % IN_FLIGHT).or_default().push(place);
    }
    let mut started = Vec::with_capacity(lanes.len());
    for places in lanes.into_values() {
        let mut con = con.clone();
        started.push(async move {
            let mut replies = Vec::with_capacity(places.len());
            for place in places {
                replies.push((
                    place,
                    con.req_packed_command(&requests[place].command).await.and_then(Value::extract_error),
                ));
            }
            replies
        });
    }
    let mut replies: Vec<_> = futures_util::future::join_all(started).await.into_iter().flatten().collect();
    replies.sort_unstable_by_key(|&(place, _)| place);
    replies.into_iter().map(|(_, reply)| reply).collect()
}

/// Converts each reply, or fails with the first error among them.
pub(super) fn converted<T: redis::FromRedisValue>(replies: Vec<Reply>) -> RedisResult<Vec<T>> {
    replies.into_iter().map(|reply| Ok(T::from_redis_value(reply?)?)).collect()
}
