//! Calls of declared scripts.

use alloc::vec::Vec;
use core::fmt;

use keyschema_runtime::__private::Bytes;

/// A call of a script that the schema declares, with all its keys and arguments.
///
/// With the feature `redis`, `invoke` and `invoke_async` run it, and with `fred`, `invoke_fred`. For another
/// client, pass [`source`](Self::source), [`keys`](Self::keys) and [`args`](Self::args) to its EVAL.
#[derive(Clone)]
#[must_use = "a script runs only when it is invoked"]
pub struct ScriptCall {
    source: &'static str,
    digest: &'static str,
    /// The name of its first key's family.
    #[cfg_attr(not(any(feature = "redis-sync", feature = "fred")), expect(dead_code))]
    pub(crate) first_family: &'static str,
    keys: Vec<Bytes>,
    args: Vec<Bytes>,
}

impl ScriptCall {
    /// The Lua file, unchanged.
    #[must_use]
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// The name by which EVALSHA knows it.
    #[must_use]
    pub fn digest(&self) -> &'static str {
        self.digest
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

#[cfg(any(feature = "redis-sync", feature = "fred"))]
mod commands {
    use super::ScriptCall;
    use crate::call::{
        arguments::{Arguments, Words},
        syntax::Syntax,
        types::commands::{EVAL, EVALSHA},
    };

    // After NOSCRIPT comes EVAL, not SCRIPT LOAD: it reaches the one node that matters, works while
    // another is down, and leaves no moment for a flush between loading and running.
    impl ScriptCall {
        pub(crate) fn with_digest<W: Words>(&self) -> Arguments<W> {
            self.command(EVALSHA, self.digest)
        }

        pub(crate) fn with_source<W: Words>(&self) -> Arguments<W> {
            self.command(EVAL, self.source)
        }

        /// Why it must not be sent.
        pub(crate) fn flaw(&self) -> Option<&'static str> {
            self.keys.is_empty().then_some("a script needs at least one key to reach its node")
        }

        fn command<W: Words>(&self, syntax: &'static Syntax, script: &str) -> Arguments<W> {
            let mut command = Arguments::<W>::new(syntax);
            command.words.push(script.as_bytes());
            command.words.push(&crate::__private::integer(self.keys.len()));
            self.keys().for_each(|key| command.key_bytes(key));
            self.args().for_each(|argument| command.words.push(argument));
            command
        }
    }
}

#[doc(hidden)]
#[derive(Debug)]
pub struct ScriptBuilder(ScriptCall);

impl ScriptBuilder {
    pub fn new(source: &'static str, digest: &'static str, first_family: &'static str) -> Self {
        Self(ScriptCall { source, digest, first_family, keys: Vec::new(), args: Vec::new() })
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
