//! Errors of the `redis` crate that say whether their call ran.

use alloc::{format, string::ToString};
use std::io;

use redis::{ErrorKind, RedisError, RedisResult, Value};

use crate::{
    ErrorOutcome, Outcome, SlotMismatch,
    outcome::{CONFLICT, NOT_RUN, Refusal},
};

impl ErrorOutcome for RedisError {
    fn outcome(&self) -> Outcome {
        // A conversion's error may quote that of one command in a pipeline.
        let is_marked = self.kind() != ErrorKind::Parse && self.to_string().ends_with(NOT_RUN);
        if is_marked { Outcome::NotRun } else { Outcome::MayHaveRun }
    }
}

/// `error` for a call that did not run. Its code and kind stay, and so does what `is_timeout` and the like say.
pub(super) fn not_run(error: RedisError) -> RedisError {
    if error.outcome() == Outcome::NotRun {
        return error;
    }
    let text = format!("{error}{NOT_RUN}");
    match (error.kind(), error.code()) {
        (ErrorKind::Io, _) => {
            let kind = match () {
                () if error.is_timeout() => io::ErrorKind::TimedOut,
                () if error.is_connection_refusal() => io::ErrorKind::ConnectionRefused,
                () if error.is_connection_dropped() => io::ErrorKind::ConnectionAborted,
                () => io::ErrorKind::Other,
            };
            io::Error::new(kind, text).into()
        }
        (ErrorKind::Server(_) | ErrorKind::Extension, Some(code)) => {
            server_error(code, &format!("{}{NOT_RUN}", error.detail().unwrap_or_default()))
        }
        (ErrorKind::Parse, _) => (ErrorKind::UnexpectedReturnType, "keyschema", text).into(),
        (kind, _) => (kind, "keyschema", text).into(),
    }
}

/// `error` for a call of which some other part may have run.
pub(super) fn in_part(error: RedisError) -> RedisError {
    let text = error.to_string();
    let Some(cause) = text.strip_suffix(NOT_RUN) else { return error };
    match (error.kind(), error.code(), error.detail()) {
        (ErrorKind::Server(_) | ErrorKind::Extension, Some(code), Some(detail)) => {
            server_error(code, detail.trim_end_matches(NOT_RUN))
        }
        (ErrorKind::Io, ..) if error.is_timeout() => io::Error::new(io::ErrorKind::TimedOut, cause).into(),
        (kind, ..) => (kind, "keyschema", cause.to_string()).into(),
    }
}

/// The `redis` crate makes an error of a known kind only by parsing one.
pub(super) fn server_error(code: &str, detail: &str) -> RedisError {
    let line = format!("-{code} {}\r\n", detail.replace(['\r', '\n'], " "));
    match redis::parse_redis_value(line.as_bytes()) {
        Ok(Value::ServerError(error)) => error.into(),
        _ => redis::make_extension_error(code.to_string(), Some(detail.to_string())),
    }
}

/// `error` as a server's reply, if it is one.
pub(super) fn as_value(error: RedisError) -> RedisResult<Value> {
    match error.clone().into_server_errors().as_deref() {
        Some([(_, reply)]) => Ok(Value::ServerError(reply.clone())),
        _ => Err(error),
    }
}

pub(super) fn refusal(error: &RedisError, runs_code: bool) -> Option<Refusal> {
    Refusal::of(error.code()?, error.detail().unwrap_or_default(), runs_code)
}

/// Whether the call did not run, and may if it is sent again a little later or to another node.
pub(super) fn is_passing(error: &RedisError) -> bool {
    let may_pass =
        error.is_io_error() || refusal(error, false).is_some_and(|refusal| refusal != Refusal::Lasting);
    may_pass && error.outcome() == Outcome::NotRun
}

/// The error for a call that is not sent, because of `reason`.
pub(super) fn unsent(reason: &str) -> RedisError {
    (ErrorKind::Client, "keyschema", format!("{reason}{NOT_RUN}")).into()
}

/// The error for a call with `flaw`, if it has one.
pub(super) fn refuse(flaw: Option<&str>) -> RedisResult<()> {
    flaw.map_or(Ok(()), |flaw| Err(unsent(flaw)))
}

pub(super) fn conflict() -> RedisError {
    not_run(server_error("CONFLICT", CONFLICT))
}

pub(super) fn unexpected_reply() -> RedisError {
    (ErrorKind::UnexpectedReturnType, "the server's reply does not fit the command").into()
}

impl From<SlotMismatch> for RedisError {
    fn from(mismatch: SlotMismatch) -> Self {
        unsent(&mismatch.to_string())
    }
}
