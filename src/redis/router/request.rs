//! Commands that go to one node together, and what their replies mean.

use alloc::vec::Vec;
use core::time::Duration;
use std::sync::LazyLock;

use redis::{Cmd, RedisError, Value};

use crate::redis::{
    errors::{is_passing, not_run, refusal, unexpected_reply},
    link::Reply,
    route::Routed,
};

static ASKING: LazyLock<Cmd> = LazyLock::new(|| redis::cmd("ASKING"));
static MULTI: LazyLock<Cmd> = LazyLock::new(|| redis::cmd("MULTI"));
static EXEC: LazyLock<Cmd> = LazyLock::new(|| redis::cmd("EXEC"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// One command, which gives its reply.
    Single,
    /// Commands in a row, which give a list of their replies and errors.
    Pipeline,
    /// A pipeline in MULTI and EXEC, so that a redirect turns all of it away and cannot change its order.
    Ordered,
    /// It gives the reply of EXEC.
    Transaction,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Request<'a> {
    pub commands: &'a [Routed<'a>],
    pub form: Form,
    pub slot: Option<u16>,
}

impl<'a> Request<'a> {
    pub fn single(command: &'a Routed<'a>) -> Self {
        Self { commands: core::slice::from_ref(command), form: Form::Single, slot: command.slot() }
    }

    fn is_in_multi(&self) -> bool {
        matches!(self.form, Form::Ordered | Form::Transaction)
    }

    pub fn writes(&self) -> bool {
        !self.commands.iter().all(Routed::is_read_only)
    }

    /// Inside MULTI no command blocks.
    pub fn blocks_for(&self) -> Duration {
        let blocking = self.commands.iter().filter(|_| !self.is_in_multi());
        blocking.filter_map(Routed::blocks_for).fold(Duration::ZERO, Duration::saturating_add)
    }

    /// Appends what is sent. `is_asked` says that it follows an ASK.
    pub fn write(&self, is_asked: bool, out: &mut Vec<&'a Cmd>) {
        let asking = is_asked.then(|| &*ASKING);
        if self.is_in_multi() {
            // Before MULTI, ASKING holds for the whole transaction.
            out.extend(asking.into_iter().chain([&*MULTI]));
            out.extend(self.commands.iter().map(|routed| routed.command).chain([&*EXEC]));
        } else {
            out.extend(self.commands.iter().flat_map(|routed| asking.into_iter().chain([routed.command])));
        }
    }

    /// Takes the replies to what `write` appended.
    pub fn read(&self, is_asked: bool, replies: &mut impl Iterator<Item = Value>) -> Reply {
        let mut next = |skipped: bool| replies.nth(usize::from(skipped)).ok_or_else(unexpected_reply);
        if self.form == Form::Single {
            return self.commands[0].route.answered(next(is_asked)?);
        }
        let multi = if self.is_in_multi() { Some(next(is_asked)?) } else { None };
        let own =
            self.commands.iter().map(|_| next(is_asked && multi.is_none())).collect::<Result<Vec<_>, _>>()?;
        let Some(multi) = multi else { return self.listed(own) };
        match (multi, next(false)?) {
            // Without the right to MULTI, each command has run by itself.
            (Value::ServerError(_), _) if self.form == Form::Ordered => self.listed(own),
            (Value::ServerError(error), _) => self.listed(own).and(Err(error.into())),
            (_, Value::ServerError(error)) => Err(aborted(error.into(), own)),
            (_, exec) => Ok(exec),
        }
    }

    /// The list of `replies`, or an error if all commands were turned away for now.
    fn listed(&self, replies: Vec<Value>) -> Reply {
        let turned_away = |(routed, reply): (&Routed<'_>, &Value)| match reply {
            Value::ServerError(_) => routed.route.answered(reply.clone()).err().filter(is_passing),
            _ => None,
        };
        let errors: Option<Vec<_>> = self.commands.iter().zip(&replies).map(turned_away).collect();
        errors.and_then(|errors| errors.into_iter().next()).map_or(Ok(Value::Array(replies)), Err)
    }

    /// The error for this request, if it was sent and no reply came.
    pub fn unanswered(&self, error: &RedisError) -> RedisError {
        if self.writes() { error.clone() } else { not_run(error.clone()) }
    }
}

/// The error of a transaction whose EXEC gave `error`. A command that was not queued has the better reason.
fn aborted(error: RedisError, queued: Vec<Value>) -> RedisError {
    if refusal(&error, false).is_none() {
        return error;
    }
    not_run(queued.into_iter().find_map(|reply| reply.extract_error().err()).unwrap_or(error))
}
