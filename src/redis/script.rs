//! Runs declared scripts.

use redis::{Cmd, FromRedisValue, RedisResult};

#[cfg(feature = "redis")]
use super::AsyncBatchConnection;
use super::{
    Holds, PipelineConnection,
    batch::pipeline_of,
    errors::{refusal, refuse, unexpected_reply},
    link::{Link, Reply, block_on, converted},
};
use crate::ScriptCall;

impl ScriptCall {
    /// Runs the script by its digest, and sends its source if the server does not have it.
    ///
    /// # Errors
    /// The client's, the script's, or one for a call whose only key is an empty `many`.
    pub fn invoke<T: FromRedisValue>(
        &self,
        con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    ) -> RedisResult<T> {
        converted(block_on(self.run(con.connection().link())))
    }

    /// [`invoke`](Self::invoke), on an async connection.
    ///
    /// # Errors
    /// As for `invoke`.
    #[cfg(feature = "redis")]
    pub async fn invoke_async<T: FromRedisValue>(
        &self,
        con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    ) -> RedisResult<T> {
        converted(self.run(con.connection().transacts()).await)
    }

    async fn run(&self, mut link: impl Link) -> Reply {
        refuse(self.flaw())?;
        let mut reply = link.each(&pipeline_of([self.with_digest::<Cmd>().finish()])).await.pop();
        if reply.as_ref().is_some_and(is_unknown_script) {
            reply = link.each(&pipeline_of([self.with_source::<Cmd>().finish()])).await.pop();
        }
        reply.unwrap_or_else(|| Err(unexpected_reply()))
    }
}

/// Whether the server did not know a digest, as opposed to a script that ran and returned that code.
pub(super) fn is_unknown_script(reply: &Reply) -> bool {
    reply.as_ref().is_err_and(|error| error.code() == Some("NOSCRIPT") && refusal(error, true).is_some())
}
