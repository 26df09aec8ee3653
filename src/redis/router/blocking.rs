//! Commands that block for long, such as `BLPOP key 0`.
//!
//! A master that hangs looks just like one that has nothing to give, so such a command would wait on it for ever,
//! also after a replica has taken over. It is therefore sent with a short timeout, again and again.

use core::time::Duration;
use std::time::Instant;

use redis::Value;

use super::{Router, node::Sockets, request::Request};
use crate::redis::{link::Reply, route::Routed};

impl<S: Sockets> Router<S> {
    /// The reply to `command`, which blocks for `total`.
    pub(super) async fn wait_in_turns(&self, command: &Routed<'_>, total: Duration) -> Reply {
        let (start, turn) = (Instant::now(), self.timeouts.response.max(Duration::from_secs(1)));
        loop {
            // A timeout of zero would mean for ever.
            let left = total.saturating_sub(start.elapsed()).max(Duration::from_millis(1));
            let Some(shorter) = command.blocking_for(left.min(turn)).filter(|_| total > turn) else {
                return self.call(Request::single(command), None).await;
            };
            match self.call(Request::single(&Routed { command: &shorter, ..*command }), None).await {
                Ok(Value::Nil) if left > turn => {}
                reply => return reply,
            }
        }
    }
}
