//! Calls of declared scripts and functions.

use alloc::vec::Vec;
use core::fmt;

use keyschema_runtime::__private::Bytes;

use crate::{
    returned::{AnyReply, Returned, Returns},
    value::Converted,
};

/// A call of a script or function that the schema declares, with all its keys and arguments.
///
/// With the feature `redis`, `invoke` and `invoke_async` run it, and with `fred`, `invoke_fred`. For another
/// client, pass [`source`](Self::source), [`keys`](Self::keys) and [`args`](Self::args) to its EVAL; or, for a
/// [`function`](Self::function), the source to its FUNCTION LOAD and the rest to its FCALL.
#[derive(Clone)]
#[must_use = "a script runs only when it is invoked"]
pub struct ScriptCall<Reply = AnyReply> {
    pub(crate) call: Call,
    #[cfg_attr(not(any(feature = "redis-sync", feature = "fred")), allow(dead_code))]
    pub(crate) reply: Reply,
}

/// All of a call but the type of its reply.
#[derive(Clone, Debug)]
pub struct Call {
    source: &'static str,
    digest: &'static str,
    pub(crate) function: Option<&'static str>,
    /// The name of its first key's family.
    #[cfg_attr(not(any(feature = "redis-sync", feature = "fred")), expect(dead_code))]
    pub(crate) first_family: &'static str,
    keys: Vec<Bytes>,
    args: Vec<Bytes>,
}

impl<Reply> ScriptCall<Reply> {
    /// The Lua file. A script's is unchanged; in a library, each name has the library's version at its end.
    #[must_use]
    pub fn source(&self) -> &'static str {
        self.call.source
    }

    /// The SHA-1 by which EVALSHA knows a script, or that gives a library its version.
    #[must_use]
    pub fn digest(&self) -> &'static str {
        self.call.digest
    }

    /// The name by which FCALL knows it, if it is a function.
    #[must_use]
    pub fn function(&self) -> Option<&'static str> {
        self.call.function
    }

    /// KEYS.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.call.keys.iter().map(|key| &**key)
    }

    /// ARGV. For a function it ends in the first key, which the library checks and takes away.
    pub fn args(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.call.args.iter().map(|arg| &**arg)
    }

    /// The same call without its `returns`, so that calls of several scripts fit in one list.
    pub fn erase(self) -> ScriptCall {
        ScriptCall { call: self.call, reply: AnyReply }
    }
}

impl<Reply> fmt::Debug for ScriptCall<Reply> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptCall")
            .field("digest", &self.call.digest)
            .field("keys", &self.call.keys)
            .finish_non_exhaustive()
    }
}

#[cfg(any(feature = "redis-sync", feature = "fred"))]
mod commands {
    use super::Call;
    use crate::call::{
        arguments::{Arguments, Words},
        syntax::Syntax,
        types::commands::{EVAL, EVALSHA, FCALL},
    };

    const FUNCTION: &Syntax = &Syntax { name: "FUNCTION", ..*FCALL };

    // After NOSCRIPT comes EVAL, not SCRIPT LOAD: it reaches the one node that matters, works while
    // another is down, and leaves no moment for a flush between loading and running.
    impl Call {
        /// The command that relies on the server having the code.
        pub(crate) fn by_name<W: Words>(&self) -> Arguments<W> {
            self.function.map_or_else(|| self.command(EVALSHA, self.digest), |name| self.command(FCALL, name))
        }

        /// EVAL; or FCALL, which must follow its `library`.
        pub(crate) fn with_source<W: Words>(&self) -> Arguments<W> {
            if self.function.is_some() { self.by_name() } else { self.command(EVAL, self.source) }
        }

        /// The command that loads its library, if it is a function. The name stands for this very code, so to
        /// replace it changes nothing.
        pub(crate) fn library<W: Words>(&self) -> Option<Arguments<W>> {
            self.function.map(|_| {
                let mut command = Arguments::<W>::new(FUNCTION);
                ["LOAD", "REPLACE", self.source].iter().for_each(|word| command.words.push(word.as_bytes()));
                command
            })
        }

        pub(crate) fn version(&self) -> &'static str {
            self.digest
        }

        pub(crate) fn first_key(&self) -> Option<&[u8]> {
            self.keys.first().map(|key| &**key)
        }

        /// Why it must not be sent.
        pub(crate) fn flaw(&self) -> Option<&'static str> {
            self.keys.is_empty().then_some("a script needs at least one key to reach its node")
        }

        fn command<W: Words>(&self, syntax: &'static Syntax, script: &str) -> Arguments<W> {
            let mut command = Arguments::<W>::new(syntax);
            command.words.push(script.as_bytes());
            command.words.push(&crate::__private::integer(self.keys.len()));
            self.keys.iter().for_each(|key| command.key_bytes(key));
            self.args.iter().for_each(|argument| command.words.push(argument));
            command
        }
    }
}

#[doc(hidden)]
#[derive(Debug)]
pub struct ScriptBuilder(Call);

impl ScriptBuilder {
    pub fn new(
        source: &'static str,
        digest: &'static str,
        function: Option<&'static str>,
        first_family: &'static str,
    ) -> Self {
        Self(Call { source, digest, function, first_family, keys: Vec::new(), args: Vec::new() })
    }

    pub fn key(&mut self, parts: &[&[u8]]) {
        self.0.keys.push(Bytes::concat(parts));
    }

    pub fn arg(&mut self, parts: &[&[u8]]) {
        self.0.args.push(Bytes::concat(parts));
    }

    /// A library checks with this that no client has put a prefix before KEYS.
    pub fn repeat_first_key(&mut self) {
        self.0.args.extend(self.0.keys.first().cloned());
    }

    pub fn finish(self) -> ScriptCall {
        ScriptCall { call: self.0, reply: AnyReply }
    }

    pub fn returning<T>(
        self,
        script: &'static str,
        read: fn(Returned) -> Converted<T>,
    ) -> ScriptCall<Returns<T>> {
        ScriptCall { call: self.0, reply: Returns { script, read } }
    }
}
