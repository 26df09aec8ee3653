//! Runs declared scripts and functions.

use alloc::{string::ToString, vec::Vec};

use redis::{Cmd, ErrorKind, FromRedisValue, RedisResult, Value};

#[cfg(feature = "redis")]
use super::AsyncBatchConnection;
use super::{
    Holds, PipelineConnection,
    batch::pipeline_of,
    errors::{not_run, refuse, unexpected_reply},
    link::{Link, Reply, block_on},
};
use crate::{AnyReply, Returns, ScriptCall, outcome, returned::Returned, script::Call};

/// A call can give a `T`: its script's `returns`, or without one any type that `redis` can read.
#[diagnostic::on_unimplemented(
    message = "this script gives `{Self}`, not `{T}`",
    label = "its `returns` in the schema says the type",
    note = "leave the type out; or, to read the reply as another, call `.erase()` first"
)]
pub trait Gives<T> {
    #[doc(hidden)]
    fn convert(&self, reply: Value) -> RedisResult<T>;
}

impl<T: FromRedisValue> Gives<T> for AnyReply {
    fn convert(&self, reply: Value) -> RedisResult<T> {
        Ok(T::from_redis_value(reply)?)
    }
}

impl<T> Gives<T> for Returns<T> {
    fn convert(&self, reply: Value) -> RedisResult<T> {
        Self::convert(self, returned(reply))
            .map_err(|cause| (ErrorKind::UnexpectedReturnType, "keyschema", cause).into())
    }
}

fn returned(reply: Value) -> Returned {
    match reply {
        Value::Nil | Value::Boolean(false) => Returned::Nil,
        Value::Boolean(true) => Returned::Integer(1),
        Value::Int(number) => Returned::Integer(number),
        Value::BulkString(bytes) => Returned::Bytes(bytes),
        Value::Okay => Returned::Bytes("OK".into()),
        Value::SimpleString(text) | Value::VerbatimString { text, .. } => Returned::Bytes(text.into()),
        Value::Double(number) => Returned::Bytes(number.to_string().into()),
        Value::Array(items) | Value::Set(items) => Returned::List(items.into_iter().map(returned).collect()),
        _ => Returned::Other,
    }
}

impl<R> ScriptCall<R> {
    /// Runs the script or function, and sends its source if the server does not have it.
    ///
    /// # Errors
    /// The client's, the script's, one for a reply that is not its `returns`, or one for a call whose only key is
    /// an empty `many`.
    pub fn invoke<T>(
        &self,
        con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    ) -> RedisResult<T>
    where
        R: Gives<T>,
    {
        self.reply.convert(block_on(self.call.run(con.connection().link()))?)
    }

    /// [`invoke`](Self::invoke), on an async connection.
    ///
    /// # Errors
    /// As for `invoke`.
    #[cfg(feature = "redis")]
    pub async fn invoke_async<T>(
        &self,
        con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    ) -> RedisResult<T>
    where
        R: Gives<T>,
    {
        let reply = self.call.run(con.connection().transacts()).await?;
        self.reply.convert(reply)
    }
}

/// Between loading and calling, the library may be flushed or the slot moved.
const MAX_LOADS: usize = 3;

impl Call {
    async fn run(&self, mut link: impl Link) -> Reply {
        refuse(self.flaw())?;
        let mut reply = only(link.each(&pipeline_of([self.by_name::<Cmd>().finish()])).await);
        for _ in 0..if self.function.is_some() { MAX_LOADS } else { 1 } {
            if lacks_code(&reply) {
                self.load(&mut link).await?;
                reply = only(link.each(&pipeline_of([self.with_source::<Cmd>().finish()])).await);
            }
        }
        reply?.extract_error()
    }

    /// Loads its library, if it is a function.
    pub(super) async fn load(&self, link: &mut impl Link) -> RedisResult<()> {
        let (Some(library), Some(key)) = (self.library::<Cmd>(), self.first_key()) else { return Ok(()) };
        only(link.load(&pipeline_of([library.finish()]), key).await).map(drop).map_err(not_run)
    }
}

fn only(mut replies: Vec<Reply>) -> Reply {
    replies.pop().unwrap_or_else(|| Err(unexpected_reply()))
}

pub(super) fn lacks_code(reply: &Reply) -> bool {
    reply.as_ref().is_err_and(|error| {
        outcome::lacks_code(error.code().unwrap_or_default(), error.detail().unwrap_or_default())
    })
}
