//! Runs declared scripts.

use redis::{Cmd, FromRedisValue, RedisError, RedisResult};

use super::values::refuse;
use crate::ScriptCall;

impl ScriptCall {
    /// Runs the script by its digest, and sends its source if the server does not have it.
    ///
    /// A cluster connection sends it again after a lost connection or a timeout, so it can run more than
    /// once. Make the script safe to repeat, or build the client with `retries(0)`.
    ///
    /// # Errors
    /// The client's, the script's, or one for a call whose only key is an empty `many`.
    pub fn invoke<T: FromRedisValue>(&self, con: &mut dyn redis::ConnectionLike) -> RedisResult<T> {
        refuse(self.flaw())?;
        match self.with_digest::<Cmd>().finish().query(con) {
            Err(error) if is_unknown_script(&error) => self.with_source::<Cmd>().finish().query(con),
            result => result,
        }
    }

    /// [`invoke`](Self::invoke), on an async connection. It too can run more than once.
    ///
    /// # Errors
    /// As for `invoke`.
    #[cfg(feature = "redis")]
    pub async fn invoke_async<T: FromRedisValue>(
        &self,
        con: &mut impl redis::aio::ConnectionLike,
    ) -> RedisResult<T> {
        refuse(self.flaw())?;
        let reply = match self.with_digest::<Cmd>().finish().query_async(con).await {
            Err(error) if is_unknown_script(&error) => {
                self.with_source::<Cmd>().finish().query_async(con).await
            }
            result => result,
        };
        Ok(T::from_redis_value(reply?)?)
    }
}

fn is_unknown_script(error: &RedisError) -> bool {
    error.code() == Some("NOSCRIPT")
}
