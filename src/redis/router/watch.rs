//! A WATCH, on a socket that nothing else uses until its transaction has ended.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;
use std::time::Instant;

use redis::{RedisResult, Value};

use super::{
    Router, Target,
    node::{Lease, Message, Node, Sockets, Use},
    request::{Form, Request},
};
use crate::redis::{
    errors::{is_passing, not_run},
    link::Reply,
    patience::Patience,
    route::Routed,
};

/// Dropping it closes the socket, so a WATCH never outlives a cancelled task.
pub struct Watch<S: Sockets> {
    target: Target<S>,
    lease: Lease<S::Socket>,
}

impl<S: Sockets> Watch<S> {
    async fn send(&mut self, request: Request<'_>) -> Reply {
        let (Target { node, is_asked }, mut commands) = (&self.target, Vec::new());
        request.write(*is_asked, &mut commands);
        let replies = node.exchange(&mut self.lease, Message::Commands(&commands), Duration::ZERO).await;
        request.read(*is_asked, &mut replies.map_err(|error| request.unanswered(&error))?.into_iter())
    }

    /// The replies to `reads`, or the first error among them.
    pub(super) async fn read(&mut self, reads: &[Routed<'_>]) -> RedisResult<Vec<Value>> {
        let replies = self.send(Request { commands: reads, form: Form::Pipeline, slot: None }).await;
        let replies = replies.and_then(Value::extract_error).map_err(not_run)?;
        Ok(replies.into_sequence().unwrap_or_default())
    }

    fn node(&self) -> Arc<Node<S>> {
        self.target.node.clone()
    }
}

impl<S: Sockets> Router<S> {
    /// Sends `reads`, the first of which is WATCH, to the node that has their keys now.
    pub(super) async fn watch(
        &self,
        reads: &[Routed<'_>],
        wanted: Use,
    ) -> RedisResult<(Watch<S>, Vec<Value>)> {
        let (mut patience, mut redirect) = (Patience::since(Instant::now(), self.retry_for()), None);
        loop {
            let target =
                self.target(reads.first().and_then(Routed::slot), redirect.take(), Instant::now()).await;
            let node = target.node.clone();
            let attempt = async {
                let mut watch = Watch { target, lease: node.lease(wanted, false, Instant::now()).await? };
                watch.read(reads).await.map(|replies| (watch, replies))
            };
            redirect = match attempt.await {
                Err(error) if is_passing(&error) => self.recover(&node, error, &mut patience).await?,
                outcome => return outcome,
            };
        }
    }

    /// The reply of EXEC to `commands`. They follow no redirect, since no other node has the WATCH.
    pub(super) async fn commit(&self, mut watch: Watch<S>, commands: &[Routed<'_>]) -> Reply {
        let (reply, node) = (watch.send(self.as_transaction(commands)?).await, watch.node());
        match &reply {
            Ok(_) => node.release(watch.lease),
            Err(error) => drop(self.next_target(&node, error)),
        }
        reply
    }
}
