//! Commands that one server answers alone, and a cluster only with several nodes: an MGET over slots, or DBSIZE.

use alloc::{string::ToString, vec::Vec};

use redis::{Cmd, RedisResult, Value};

use super::{
    Router,
    node::{Sockets, lock},
    request::Request,
};
use crate::{
    call::arguments::Words,
    redis::{
        errors::{unexpected_reply, unsent},
        link::{Reply, all_written, join_all},
        route::{Merge, Reach, Routed},
    },
};

impl Routed<'_> {
    /// Whether on a cluster it is more than one request.
    pub(super) fn is_spread(&self) -> bool {
        match self.route.reach {
            Reach::OneNode => false,
            Reach::AllMasters | Reach::AllNodes => true,
            Reach::EachKey { step, trailing } => {
                let words = Words::iter(self.command);
                // With a wrong number of arguments it goes whole, for the server to refuse.
                let count = words.len().checked_sub(1 + trailing).filter(|count| count % step == 0);
                let mut slots = words.skip(1).take(count.unwrap_or(0)).step_by(step).map(crate::slot);
                count.is_some_and(|count| count > step)
                    && slots.next().is_some_and(|first| slots.any(|slot| slot != first))
            }
        }
    }
}

impl<S: Sockets> Router<S> {
    /// The reply that a standalone server would give to `command`.
    pub(super) async fn command(&self, command: &Routed<'_>) -> Reply {
        if command.name() == "SCAN" && self.is_cluster() {
            return Err(unsent(
                "SCAN sees one node of a cluster: scan each master through a `redis::Client` of its own",
            ));
        }
        if command.is_spread() && self.is_cluster() {
            return alloc::boxed::Box::pin(self.spread(command, command.route.merge)).await;
        }
        if let Some(time) = command.blocks_for() {
            return alloc::boxed::Box::pin(self.wait_in_turns(command, time)).await;
        }
        self.call(Request::single(command), None).await
    }

    /// Sends the FUNCTION LOAD `library` to all masters. That fails while any one is away, and misses one that
    /// is importing its first slot. So it also goes to the node of `key`, led there by a transaction with that key.
    #[cfg(feature = "lua")]
    pub async fn load(&self, library: &Cmd, key: &[u8]) -> Reply {
        let everywhere = self.command(&Routed::new(library)).await;
        if !self.is_cluster() {
            return everywhere;
        }
        let probe = redis::cmd("EXISTS").arg(key).take();
        let commands = Routed::all([library, &probe]);
        everywhere.or(self.call(self.as_transaction(&commands)?, None).await.and_then(Value::extract_error))
    }

    async fn spread(&self, command: &Routed<'_>, merge: Merge) -> Reply {
        let (replies, names) = match command.route.reach {
            Reach::EachKey { step, trailing } => {
                let parts = split(command.command, step, trailing);
                (self.by_slot(&Routed::all(&parts)).await, Vec::new())
            }
            reach => self.on_all(command, reach).await?,
        };
        if merge == Merge::OneSucceeds
            && let Some(success) = replies.iter().find(|reply| reply.is_ok())
        {
            return success.clone();
        }
        let values =
            if command.is_read_only() { replies.into_iter().collect() } else { all_written(replies) }?;
        match merge {
            _ if command.name() == "RANDOMKEY" => {
                Ok(values.into_iter().find(|key| *key != Value::Nil).unwrap_or(Value::Nil))
            }
            Merge::ByNode => Ok(Value::Map(names.into_iter().zip(values).collect())),
            _ => values
                .into_iter()
                .map(Ok)
                .reduce(|so_far, next| merged(merge, so_far?, next?))
                .unwrap_or(Ok(Value::Nil)),
        }
    }

    /// The replies of all masters or all nodes, and their addresses.
    async fn on_all(&self, command: &Routed<'_>, reach: Reach) -> RedisResult<(Vec<Reply>, Vec<Value>)> {
        let masters = self.current_masters().await?;
        let nodes = if reach == Reach::AllNodes { lock(&self.topology).nodes.clone() } else { masters };
        let request = [Request::single(command)];
        let replies =
            join_all(nodes.iter().map(|node| self.deliver(node, &request, &[(0, false)])).collect()).await;
        let names =
            nodes.iter().map(|node| Value::BulkString(node.address().to_string().into_bytes())).collect();
        Ok((replies.into_iter().flatten().collect(), names))
    }
}

/// A command like `whole` for each of its keys.
fn split(whole: &Cmd, step: usize, trailing: usize) -> Vec<Cmd> {
    let words: Vec<_> = Words::iter(whole).collect();
    let (keys, common) = words[1..].split_at(words.len() - 1 - trailing);
    keys.chunks(step).map(|own| Cmd::new().arg(words[0]).arg(own).arg(common).take()).collect()
}

fn merged(merge: Merge, so_far: Value, next: Value) -> Reply {
    match (merge, so_far, next) {
        (Merge::Sum, Value::Int(so_far), Value::Int(next)) => Ok(Value::Int(so_far.saturating_add(next))),
        (Merge::Lists, Value::Array(mut so_far), Value::Array(next)) => {
            so_far.extend(next);
            Ok(Value::Array(so_far))
        }
        (Merge::And, Value::Array(so_far), Value::Array(next)) => {
            let both = |(one, other)| if one == Value::Int(0) { one } else { other };
            Ok(Value::Array(so_far.into_iter().zip(next).map(both).collect()))
        }
        (Merge::AllSucceed, so_far, _) => Ok(so_far),
        _ => Err(unexpected_reply()),
    }
}
