//! What is behind `connect`: sends each command to its node, and sends it again only if it did not run.
//!
//! The `redis` crate's cluster connections cannot be made to do that. One counter covers their redirects and
//! their repeats after a lost reply, and they do not say which socket a WATCH is on. So this stands on that
//! crate's connections to single servers, which never send twice.

#[cfg(feature = "redis")]
pub mod async_sockets;
mod batch;
mod blocking;
pub mod node;
mod pass_through;
mod request;
mod scan;
pub mod session;
mod spread;
pub mod sync_sockets;
mod topology;
pub mod watch;

use alloc::{boxed::Box, sync::Arc, vec, vec::Vec};
use core::time::Duration;
use std::{sync::Mutex, time::Instant};

use redis::{Client, RedisError, RedisResult};

use self::{
    node::{Message, Node, Sockets, lock},
    request::{Form, Request},
    topology::Topology,
};
use super::{
    errors::{is_passing, not_run, server_error},
    link::{Reply, join_all},
    patience::Patience,
    route::Routed,
};

/// A failover takes `cluster-node-timeout`, 15 seconds by default, and then an election.
pub const CLUSTER_RETRY: Duration = Duration::from_secs(30);
/// A standalone server has no stand-in to wait for, so this only covers a dropped socket or a quick restart.
const STANDALONE_RETRY: Duration = Duration::from_secs(2);
/// When a node has owed a reply for this long, the others are asked whether it has been replaced.
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    pub connection: Duration,
    pub response: Duration,
    pub retry: Option<Duration>,
}

pub struct Router<S> {
    timeouts: Timeouts,
    seeds: Vec<Arc<Node<S>>>,
    topology: Mutex<Topology<S>>,
}

/// The node that a request is sent to.
struct Target<S> {
    node: Arc<Node<S>>,
    /// An ASK has named it.
    is_asked: bool,
}

/// The requests for one node: the place of each, and whether it follows an ASK.
type Share<S> = (Arc<Node<S>>, Vec<(usize, bool)>);

impl<S: Sockets> Router<S> {
    pub async fn connect(seeds: &[Client], timeouts: Timeouts) -> RedisResult<Self> {
        let seeds = seeds.iter().map(|client| Arc::new(Node::new(client.clone(), timeouts))).collect();
        let router = Self { timeouts, seeds, topology: Mutex::default() };
        router.discover().await.map(|()| router)
    }

    pub fn is_cluster(&self) -> bool {
        lock(&self.topology).is_cluster
    }

    pub fn database(&self) -> i64 {
        self.seeds.first().map_or(0, |seed| seed.client.get_connection_info().redis_settings().db())
    }

    pub fn retry_for(&self) -> Duration {
        self.timeouts
            .retry
            .unwrap_or_else(|| if self.is_cluster() { CLUSTER_RETRY } else { STANDALONE_RETRY })
    }

    fn as_transaction<'a>(&self, commands: &'a [Routed<'a>]) -> RedisResult<Request<'a>> {
        let mut slots = commands.iter().filter_map(Routed::first_key).map(crate::slot);
        let first = slots.next();
        // Each node would send it on to the other, and neither would say CROSSSLOT.
        if slots.any(|slot| Some(slot) != first) && self.is_cluster() {
            return Err(not_run(server_error("CROSSSLOT", "Keys in request don't hash to the same slot")));
        }
        let slot = first.or_else(|| commands.iter().find_map(Routed::slot));
        Ok(Request { commands, form: Form::Transaction, slot })
    }

    /// The reply to `request`. `packed` is the same, if the caller has it in that form.
    async fn call(&self, request: Request<'_>, packed: Option<&S::Packed>) -> Reply {
        let (mut patience, mut redirect, mut written) = (None, None, Vec::new());
        loop {
            let now = Instant::now();
            let Target { node, is_asked } = self.target(request.slot, redirect.take(), now).await;
            let message = match (packed, request.form, is_asked) {
                (_, Form::Single, false) => {
                    Message::Commands(core::slice::from_ref(&request.commands[0].command))
                }
                (Some(packed), Form::Transaction, false) => {
                    Message::Packed(packed, request.commands.len() + 2)
                }
                _ => {
                    written.clear();
                    request.write(is_asked, &mut written);
                    Message::Commands(&written)
                }
            };
            let replies = node.send(message, request.writes(), request.blocks_for(), now).await;
            let error = match replies.and_then(|replies| request.read(is_asked, &mut replies.into_iter())) {
                Err(error) if is_passing(&error) => error,
                reply => return reply,
            };
            let patience = patience.get_or_insert_with(|| {
                let start = now
                    .checked_add(request.blocks_for())
                    .map_or(Instant::now(), |end| end.min(Instant::now()));
                Patience::since(start, self.retry_for())
            });
            // On the heap, since this rare step would make the future of every call several times as big.
            redirect = Box::pin(self.recover(&node, error, patience)).await?;
        }
    }

    /// The replies to `requests`, which are in no order among each other. All nodes work on them at once.
    async fn call_all(&self, requests: &[Request<'_>], retry_for: Duration) -> Vec<Reply> {
        let mut replies = vec![Ok(redis::Value::Nil); requests.len()];
        let mut pending: Vec<(usize, Option<Target<S>>)> =
            (0..requests.len()).map(|place| (place, None)).collect();
        let mut patience = Patience::since(Instant::now(), retry_for);
        loop {
            let shares = self.shares(requests, core::mem::take(&mut pending));
            let delivered = shares.iter().map(|(node, share)| async move {
                self.suspect(node, Instant::now()).await;
                self.deliver(node, requests, share).await
            });
            let (mut moved_to, mut failed) = (None, None);
            for ((node, share), answers) in shares.iter().zip(join_all(delivered.collect()).await) {
                for (&(place, _), reply) in share.iter().zip(answers) {
                    if let Some(error) =
                        reply.as_ref().err().filter(|error| requests[place].may_wait_for(error))
                    {
                        let target = self.next_target(node, error);
                        match &target {
                            Some(Target { node, is_asked: false }) => moved_to = Some(node.clone()),
                            Some(_) => {}
                            None => failed = Some(node),
                        }
                        pending.push((place, target));
                    }
                    replies[place] = reply;
                }
            }
            if pending.is_empty() || !self.pause(moved_to.as_ref(), failed, &mut patience).await {
                return replies;
            }
        }
    }

    fn shares(&self, requests: &[Request<'_>], pending: Vec<(usize, Option<Target<S>>)>) -> Vec<Share<S>> {
        let (topology, mut shares) = (lock(&self.topology), Vec::<Share<S>>::new());
        for (place, redirect) in pending {
            let node =
                redirect.as_ref().map_or_else(|| topology.owner(requests[place].slot), |target| &target.node);
            let entry = (place, redirect.as_ref().is_some_and(|target| target.is_asked));
            match shares.iter_mut().find(|(known, _)| Arc::ptr_eq(known, node)) {
                Some((_, share)) => share.push(entry),
                None => shares.push((node.clone(), vec![entry])),
            }
        }
        shares
    }

    /// Sends its `share` of `requests` to `node` once, in one piece.
    async fn deliver(&self, node: &Node<S>, requests: &[Request<'_>], share: &[(usize, bool)]) -> Vec<Reply> {
        let (mut commands, mut writes, mut blocks_for) =
            (Vec::with_capacity(share.len()), false, Duration::ZERO);
        for &(place, is_asked) in share {
            requests[place].write(is_asked, &mut commands);
            writes |= requests[place].writes();
            blocks_for = blocks_for.saturating_add(requests[place].blocks_for());
        }
        match node.send(Message::Commands(&commands), writes, blocks_for, Instant::now()).await {
            Ok(replies) => {
                let replies = &mut replies.into_iter();
                share.iter().map(|&(place, is_asked)| requests[place].read(is_asked, replies)).collect()
            }
            Err(error) => share.iter().map(|&(place, _)| Err(requests[place].unanswered(&error))).collect(),
        }
    }

    /// `redirect`, or else the master of `slot`.
    async fn target(&self, slot: Option<u16>, redirect: Option<Target<S>>, now: Instant) -> Target<S> {
        let owner = || Target { node: lock(&self.topology).owner(slot).clone(), is_asked: false };
        let target = redirect.unwrap_or_else(owner);
        if self.suspect(&target.node, now).await && !target.is_asked { owner() } else { target }
    }

    /// Whether `node` is so slow that the slots were asked for again. Callers whose own timeouts are short
    /// would otherwise never get as far as finding its successor.
    async fn suspect(&self, node: &Arc<Node<S>>, now: Instant) -> bool {
        let is_silent = node.silence(now) > SUSPICIOUS_SILENCE;
        if is_silent {
            Box::pin(self.refresh(None, Some(node))).await;
        }
        is_silent
    }

    /// Where `error` of `node` says to try next.
    fn next_target(&self, node: &Node<S>, error: &RedisError) -> Option<Target<S>> {
        self.redirect(node, error).map(|node| Target { node, is_asked: error.code() == Some("ASK") })
    }

    /// Gets ready for another try after the passing `error` of `node`, or gives that error if the time is up.
    async fn recover(
        &self,
        node: &Arc<Node<S>>,
        error: RedisError,
        patience: &mut Patience,
    ) -> RedisResult<Option<Target<S>>> {
        let target = self.next_target(node, &error);
        let moved_to = target.as_ref().filter(|target| !target.is_asked).map(|target| &target.node);
        let failed = target.is_none().then_some(node);
        if self.pause(moved_to, failed, patience).await { Ok(target) } else { Err(error) }
    }

    /// Learns what has changed and waits a little, or says that the time is up.
    async fn pause(
        &self,
        moved_to: Option<&Arc<Node<S>>>,
        failed: Option<&Arc<Node<S>>>,
        patience: &mut Patience,
    ) -> bool {
        let pause = if failed.is_some() { patience.after_failure() } else { patience.after_redirect() };
        if let Some(pause) = pause.filter(|pause| !pause.is_zero()) {
            S::sleep(pause).await;
        }
        // Also when the time is up, for the sake of the next call.
        if moved_to.is_some() || failed.is_some() {
            self.refresh(moved_to, failed).await;
        }
        pause.is_some()
    }
}

impl Request<'_> {
    /// Whether to send it again after `error`. Commands that are together only for their order need not wait
    /// for a migration to end, since they can go one by one.
    fn may_wait_for(&self, error: &RedisError) -> bool {
        is_passing(error) && !(self.form == Form::Ordered && matches!(error.code(), Some("ASK" | "TRYAGAIN")))
    }
}
