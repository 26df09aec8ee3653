//! One user's handle on a router. It stands in for a socket of that user's own: it keeps their WATCH, and
//! refuses the commands that would change a socket for everyone.

use alloc::{boxed::Box, format, sync::Arc, vec, vec::Vec};
use std::sync::Mutex;

use redis::{Cmd, RedisResult, Value};

use super::{
    Router,
    node::{Sockets, Use, lock},
    watch::Watch,
};
use crate::{
    call::arguments::Words,
    redis::{
        errors::{as_value, conflict, is_passing, unsent},
        link::{Reply, all_written},
        route::Routed,
    },
};

pub struct Session<S: Sockets> {
    pub router: Arc<Router<S>>,
    /// A WATCH that was sent as a command. A clone made meanwhile shares it, as `redis::aio::transaction_async`
    /// needs. It is empty once it has been lost or used, and the next transaction then counts as aborted.
    watched: Option<Arc<Mutex<Option<Watched<S>>>>>,
}

struct Watched<S: Sockets> {
    watch: Watch<S>,
    /// An EXISTS of the watched keys, for the reason given in `optimistic.rs`.
    guard: Cmd,
}

impl<S: Sockets> Clone for Session<S> {
    fn clone(&self) -> Self {
        Self { router: self.router.clone(), watched: self.watched.clone() }
    }
}

impl<S: Sockets> Session<S> {
    pub fn new(router: Router<S>) -> Self {
        Self { router: Arc::new(router), watched: None }
    }

    pub async fn command(&mut self, command: &Cmd) -> Reply {
        let command = Routed::new(command);
        if command.route.is_ordinary
            && let Some(reply) = self.router.pass_command(&command).await
        {
            return reply;
        }
        match command.name() {
            "WATCH" => Box::pin(self.watch_more(command)).await,
            "UNWATCH" => {
                let watched = self.watched.take().and_then(|watched| lock(&watched).take());
                // An empty transaction ends the WATCH, and saves the socket for later.
                if let Some(Watched { watch, .. }) = watched {
                    let _ = Box::pin(self.router.commit(watch, &[])).await;
                }
                Ok(Value::Okay)
            }
            _ => {
                admit(&command)?;
                self.router.command(&command).await
            }
        }
    }

    pub async fn each(&mut self, commands: Vec<&Cmd>) -> Vec<Reply> {
        let commands = Routed::all(commands);
        let is_watch = |command: &Routed<'_>| matches!(command.name(), "WATCH" | "UNWATCH");
        if let Err(error) = commands.iter().filter(|command| !is_watch(command)).try_for_each(admit) {
            return vec![Err(error); commands.len()];
        }
        let mut replies = Vec::new();
        for part in commands.chunk_by(|one, next| !is_watch(one) && !is_watch(next)) {
            match part {
                [only] => replies.push(self.command(only.command).await),
                _ if replies.is_empty() => replies = self.router.batch(part).await,
                _ => replies.extend(self.router.batch(part).await),
            }
        }
        replies
    }

    pub async fn pipeline(&mut self, commands: Vec<&Cmd>) -> RedisResult<Vec<Value>> {
        let replies = self.each(commands).await;
        as_values(replies)
    }

    /// The reply of EXEC to `commands`. `packed` is the same between MULTI and EXEC, if the caller has that.
    pub async fn transaction<'a>(
        &mut self,
        commands: impl IntoIterator<Item = &'a Cmd>,
        packed: Option<&S::Packed>,
    ) -> Reply {
        let mut commands = Routed::all(commands);
        commands.iter().try_for_each(admit)?;
        let Some(watched) = self.watched.take() else {
            return self.router.call(self.router.as_transaction(&commands)?, packed).await;
        };
        let Some(Watched { watch, guard }) = lock(&watched).take() else { return Ok(Value::Nil) };
        commands.push(Routed::new(&guard));
        match Box::pin(self.router.commit(watch, &commands)).await {
            Ok(Value::Array(mut replies)) => {
                replies.pop();
                Ok(Value::Array(replies))
            }
            // To the caller, keys that have moved are keys that have changed: they read them again.
            Err(error) if is_passing(&error) => Ok(Value::Nil),
            reply => reply,
        }
    }

    pub async fn watch(&self, reads: Vec<&Cmd>) -> RedisResult<(Watch<S>, Vec<Value>)> {
        self.router.watch(&Routed::all(reads), Use::Briefly).await
    }

    pub async fn commit(&self, watch: Watch<S>, commands: Vec<&Cmd>) -> Reply {
        self.router.commit(watch, &Routed::all(commands)).await
    }

    async fn watch_more(&mut self, command: Routed<'_>) -> Reply {
        // If a clone has used the last WATCH up, this one starts afresh. If this call fails or is cancelled,
        // the empty place aborts the next transaction.
        let earlier = self.watched.take().and_then(|watched| lock(&watched).take());
        let place = self.watched.insert(Arc::default());
        let mut watched = match earlier {
            Some(mut watched) => match watched.watch.read(&[command]).await {
                Err(error) if is_passing(&error) => return Err(conflict()),
                outcome => outcome.map(|_| watched)?,
            },
            None => Watched {
                watch: self.router.watch(&[command], Use::Alone).await?.0,
                guard: redis::cmd("EXISTS"),
            },
        };
        Words::iter(command.command).skip(1).for_each(|key| watched.guard.push(key));
        *lock(place) = Some(watched);
        Ok(Value::Okay)
    }
}

/// `replies` as a pipeline of the `redis` crate wants them: the servers' errors stand among the values.
pub(super) fn as_values(replies: Vec<Reply>) -> RedisResult<Vec<Value>> {
    if replies.iter().any(|reply| reply.as_ref().is_err_and(|error| as_value(error.clone()).is_err())) {
        return all_written(replies);
    }
    replies.into_iter().map(|reply| reply.or_else(as_value)).collect()
}

/// Refuses a command whose meaning depends on the socket that it is sent on.
fn admit(command: &Routed<'_>) -> RedisResult<()> {
    let advice = match command.name() {
        _ if command.route.is_ordinary => return Ok(()),
        "MULTI" | "EXEC" | "DISCARD" | "WATCH" => "use `atomic!`, `optimistic!` or `redis::pipe().atomic()`",
        "SELECT" | "AUTH" | "HELLO" => "give the database, the credentials and the protocol in the URL",
        "SUBSCRIBE" | "PSUBSCRIBE" | "SSUBSCRIBE" | "UNSUBSCRIBE" | "PUNSUBSCRIBE" | "SUNSUBSCRIBE"
        | "MONITOR" | "WAIT" | "WAITAOF" | "RESET" | "QUIT" | "READONLY" | "ASKING" | "SYNC" | "PSYNC"
        | "CLIENT REPLY" | "CLIENT TRACKING" | "SCRIPT DEBUG" => "send it on a connection of `redis::Client`",
        _ if Words::iter(command.command).len() == 0 => return Err(unsent("the command is empty")),
        _ => return Ok(()),
    };
    Err(unsent(&format!(
        "{} belongs to one socket, and this connection has several: {advice}",
        command.name()
    )))
}
