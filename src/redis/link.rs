//! What senders ask of a connection.
//!
//! Each sender is written once, as an async function. On a sync connection its future blocks where it would
//! wait, so [`block_on`] needs no runtime.

use alloc::{boxed::Box, vec::Vec};
use core::{
    future::poll_fn,
    pin::pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use redis::{FromRedisValue, Pipeline, RedisResult, Value};

use super::errors::in_part;
use crate::{ErrorOutcome, Outcome};

/// A command's reply, or an error that says whether it ran.
pub type Reply = RedisResult<Value>;

/// Sends commands for any slots.
pub trait Link {
    /// A reply or an error for each of `commands`, in their order.
    fn each(&mut self, commands: &Pipeline) -> impl Future<Output = Vec<Reply>> + Send;

    /// Sends the FUNCTION LOAD `library` to all masters. It succeeds only if the one that has `key` took it.
    #[cfg(feature = "lua")]
    fn load(&mut self, library: &Pipeline, _key: &[u8]) -> impl Future<Output = Vec<Reply>> + Send {
        self.each(library)
    }
}

/// Also sends transactions, and keeps the order of the commands of a slot.
pub trait Transacts: Link {
    /// The reply of EXEC to the atomic pipeline `commands`.
    fn transaction(&mut self, commands: &Pipeline) -> impl Future<Output = Reply> + Send;
}

/// Also keeps a WATCH and its transaction on one socket, which nothing else uses in between.
pub trait Watches {
    type Watch: Send;

    /// Sends `reads`, the first of which is WATCH, and gives a reply for each.
    fn watch(
        &mut self,
        reads: &Pipeline,
    ) -> impl Future<Output = RedisResult<(Self::Watch, Vec<Value>)>> + Send;

    /// The reply of EXEC to the atomic pipeline `commands`. It ends the WATCH.
    fn commit(&mut self, watch: Self::Watch, commands: &Pipeline) -> impl Future<Output = Reply> + Send;

    /// For how long to start again after a fault that may pass.
    fn retry_for(&self) -> Duration;

    fn sleep(time: Duration) -> impl Future<Output = ()> + Send;
}

impl<L: Link> Link for &mut L {
    fn each(&mut self, commands: &Pipeline) -> impl Future<Output = Vec<Reply>> + Send {
        L::each(self, commands)
    }

    #[cfg(feature = "lua")]
    fn load(&mut self, library: &Pipeline, key: &[u8]) -> impl Future<Output = Vec<Reply>> + Send {
        L::load(self, library, key)
    }
}

impl<L: Transacts> Transacts for &mut L {
    fn transaction(&mut self, commands: &Pipeline) -> impl Future<Output = Reply> + Send {
        L::transaction(self, commands)
    }
}

impl<L: Watches> Watches for &mut L {
    type Watch = L::Watch;

    fn watch(
        &mut self,
        reads: &Pipeline,
    ) -> impl Future<Output = RedisResult<(L::Watch, Vec<Value>)>> + Send {
        L::watch(self, reads)
    }

    fn commit(&mut self, watch: L::Watch, commands: &Pipeline) -> impl Future<Output = Reply> + Send {
        L::commit(self, watch, commands)
    }

    fn retry_for(&self) -> Duration {
        L::retry_for(self)
    }

    fn sleep(time: Duration) -> impl Future<Output = ()> + Send {
        L::sleep(time)
    }
}

/// Runs a future of a sync connection. It is pending only to let another node's request go out first.
pub(super) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

/// The outputs of a few `futures`, which run side by side. A sync build has no crate that does this.
pub(super) async fn join_all<F: Future>(futures: Vec<F>) -> Vec<F::Output> {
    let mut running: Vec<_> = futures.into_iter().map(|future| (Box::pin(future), None)).collect();
    poll_fn(|context| {
        for (future, output) in running.iter_mut().filter(|(_, output)| output.is_none()) {
            if let Poll::Ready(ready) = future.as_mut().poll(context) {
                *output = Some(ready);
            }
        }
        if running.iter().all(|(_, output)| output.is_some()) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    running.into_iter().filter_map(|(_, output)| output).collect()
}

/// The values of `replies` to writes, or their first error. That says "not run" only if none of them ran.
pub(super) fn all_written(replies: Vec<Reply>) -> RedisResult<Vec<Value>> {
    let is_not_run = |reply: &Reply| reply.as_ref().is_err_and(|error| error.outcome() == Outcome::NotRun);
    let none_ran = replies.iter().all(is_not_run);
    replies
        .into_iter()
        .collect::<RedisResult<_>>()
        .map_err(|error| if none_ran { error } else { in_part(error) })
}

pub(super) fn converted<T: FromRedisValue>(reply: Reply) -> RedisResult<T> {
    Ok(T::from_redis_value(reply?.extract_error()?)?)
}
