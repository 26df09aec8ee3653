//! Short ways for ordinary calls to a standalone server, which need no routing. They keep such calls about as
//! fast as on the client's bare connection, and leave all else to the long way.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;
use std::time::Instant;

use redis::{RedisError, RedisResult, Value};

use super::{
    Router,
    batch::MAX_WINDOW,
    node::{Message, Node, Sockets, lock},
    session::as_values,
};
use crate::redis::{
    errors::is_passing,
    link::Reply,
    route::{Route, Routed},
};

impl<S: Sockets> Router<S> {
    fn standalone(&self) -> Option<Arc<Node<S>>> {
        Some(lock(&self.topology))
            .filter(|topology| !topology.is_cluster)
            .map(|topology| topology.owner(None).clone())
    }

    /// The reply to the ordinary `command`. `None` means that it has not run.
    pub(super) async fn pass_command(&self, command: &Routed<'_>) -> Option<Reply> {
        let node = self.standalone()?;
        let start = Instant::now();
        let mut lease = node.ready(start)?;
        let value = S::exchange_one(&mut lease.socket, command.command, self.timeouts.response).await;
        node.note(&mut lease, value.as_ref().map(core::slice::from_ref).ok());
        node.release(lease);
        let reply = value
            .map_err(|error| command.route.unanswered(&error))
            .and_then(|value| command.route.answered(value));
        Some(reply).filter(|reply| !reply.as_ref().is_err_and(|error| self.may_retry(error, start)))
    }

    fn may_retry(&self, error: &RedisError, start: Instant) -> bool {
        is_passing(error) && (error.is_cluster_error() || start.elapsed() < self.retry_for())
    }

    /// The replies to the pipeline `packed`, whose commands have `names`. `None` means that nothing has run, and
    /// that it needs the care of `Session::pipeline`.
    pub async fn pass_pipeline<'a>(
        &self,
        packed: &S::Packed,
        names: impl Iterator<Item = &'a [u8]>,
    ) -> Option<RedisResult<Vec<Value>>> {
        let node = self.standalone()?;
        let mut routes = Vec::<&Route>::new();
        for name in names {
            let same = routes.last().copied().filter(|last| last.name.as_bytes() == name);
            routes.push(same.or_else(|| {
                Some(Route::named(name)).filter(|route| route.is_ordinary && !route.runs_code())
            })?);
        }
        if !(1..=MAX_WINDOW).contains(&routes.len()) {
            return None;
        }
        let (message, writes) =
            (Message::Packed(packed, routes.len()), routes.iter().any(|route| !route.is_read_only));
        let start = Instant::now();
        match node.send(message, writes, Duration::ZERO, start).await {
            Ok(values) if values.iter().any(|value| matches!(value, Value::ServerError(_))) => {
                let replies: Vec<_> =
                    routes.iter().zip(values).map(|(route, value)| route.answered(value)).collect();
                (!replies.iter().all(|reply| reply.as_ref().is_err_and(is_passing)))
                    .then(|| as_values(replies))
            }
            Err(error) if self.may_retry(&error, start) => None,
            values => Some(values),
        }
    }
}
