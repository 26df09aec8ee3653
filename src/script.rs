//! Calls of declared scripts.

use alloc::vec::Vec;
use core::fmt;

use keyschema_runtime::__private::Bytes;

/// A call of a script that the schema declares, with all its keys and arguments.
///
/// With the feature `redis`, `invoke` and `invoke_async` run it. For another client, pass
/// [`source`](Self::source), [`keys`](Self::keys) and [`args`](Self::args) to its EVAL.
#[derive(Clone)]
#[must_use = "a script runs only when it is invoked"]
pub struct ScriptCall {
    source: &'static str,
    digest: &'static str,
    keys: Vec<Bytes>,
    args: Vec<Bytes>,
}

impl ScriptCall {
    /// The Lua file, unchanged.
    #[must_use]
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// KEYS.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.keys.iter().map(|key| &**key)
    }

    /// ARGV.
    pub fn args(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.args.iter().map(|arg| &**arg)
    }
}

impl fmt::Debug for ScriptCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptCall")
            .field("digest", &self.digest)
            .field("keys", &self.keys)
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "redis-sync")]
mod invoke {
    use redis::{Cmd, ErrorKind, FromRedisValue, RedisError, RedisResult, ServerErrorKind};

    use super::ScriptCall;

    // After NOSCRIPT comes EVAL, not SCRIPT LOAD: it reaches the one node that matters, works while
    // another is down, and leaves no moment for a flush between loading and running.
    impl ScriptCall {
        /// Runs the script by its digest, and sends its source if the server does not have it.
        ///
        /// # Errors
        /// The client's, the script's, or one for a call whose only key is an empty `many`.
        pub fn invoke<T: FromRedisValue>(&self, con: &mut dyn redis::ConnectionLike) -> RedisResult<T> {
            match self.command("EVALSHA", self.digest)?.query(con) {
                Err(error) if is_unknown_script(&error) => self.command("EVAL", self.source)?.query(con),
                result => result,
            }
        }

        /// [`invoke`](Self::invoke), on an async connection.
        ///
        /// # Errors
        /// As for `invoke`.
        #[cfg(feature = "redis")]
        pub async fn invoke_async<T: FromRedisValue>(
            &self,
            con: &mut impl redis::aio::ConnectionLike,
        ) -> RedisResult<T> {
            let reply = match self.command("EVALSHA", self.digest)?.query_async(con).await {
                Err(error) if is_unknown_script(&error) => {
                    self.command("EVAL", self.source)?.query_async(con).await
                }
                result => result,
            };
            Ok(T::from_redis_value(reply?)?)
        }

        fn command(&self, name: &str, script: &str) -> RedisResult<Cmd> {
            if self.keys.is_empty() {
                return Err((ErrorKind::Client, "a script needs at least one key to reach its node").into());
            }
            let mut command = redis::cmd(name);
            command.arg(script).arg(self.keys.len());
            for argument in self.keys().chain(self.args()) {
                command.arg(argument);
            }
            Ok(command)
        }
    }

    fn is_unknown_script(error: &RedisError) -> bool {
        error.kind() == ErrorKind::Server(ServerErrorKind::NoScript)
    }
}

#[doc(hidden)]
#[derive(Debug)]
pub struct ScriptBuilder(ScriptCall);

impl ScriptBuilder {
    pub fn new(source: &'static str, digest: &'static str) -> Self {
        Self(ScriptCall { source, digest, keys: Vec::new(), args: Vec::new() })
    }

    pub fn key(&mut self, parts: &[&[u8]]) {
        self.0.keys.push(Bytes::concat(parts));
    }

    pub fn arg(&mut self, parts: &[&[u8]]) {
        self.0.args.push(Bytes::concat(parts));
    }

    pub fn finish(self) -> ScriptCall {
        self.0
    }
}
