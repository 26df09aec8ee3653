//! The macros' commands as `redis::Cmd`.

use redis::{Arg, Cmd, ToRedisArgs, ToSingleRedisArg};

use crate::call::{
    arguments::{Arguments, Words},
    bounds::{OneArgument, Values},
};

impl Words for Cmd {
    fn with_room() -> Self {
        Self::with_capacity(8, 128)
    }

    fn push(&mut self, word: &[u8]) {
        self.arg(word);
    }

    fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.args_iter().map(|argument| if let Arg::Simple(bytes) = argument { bytes } else { &[] })
    }
}

#[diagnostic::do_not_recommend]
impl<T: ToRedisArgs> Values<Cmd> for T {
    fn write_to(&self, words: &mut Cmd) {
        self.write_redis_args(words);
    }
}

#[diagnostic::do_not_recommend]
impl<T: ToSingleRedisArg> OneArgument<Cmd> for T {}

impl Arguments<Cmd> {
    /// A `Cmd` cannot hold an error, so a flawed one gives way to a name that the server quotes back.
    #[must_use = "a command runs only with `query` or `exec`"]
    pub fn finish(self) -> Cmd {
        self.flaw().map_or(self.words, redis::cmd)
    }
}
