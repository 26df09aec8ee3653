//! The macros' commands as `redis::Cmd`, and replies as the schema's types.

use alloc::{format, string::String};

use keyschema_runtime::__private::Stored;
use redis::{Arg, Cmd, FromRedisValue, ParsingError, ToRedisArgs, ToSingleRedisArg, Value};

use crate::{
    call::{
        arguments::{Arguments, Words},
        bounds::{OneArgument, Values},
    },
    value::{Converted, read_plain},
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

fn from_reply<T>(reply: Value, read: fn(&[u8]) -> Converted<T>) -> Result<T, ParsingError> {
    let bytes = match reply {
        Value::BulkString(bytes) => bytes,
        other => String::from_redis_value(other)?.into_bytes(),
    };
    read(&bytes).map_err(|cause| format!("the reply is {cause}").into())
}

pub fn from_redis_reply<T: Stored>(reply: Value) -> Result<T, ParsingError> {
    from_reply(reply, read_plain)
}

#[cfg(feature = "json")]
impl<T: serde_core::de::DeserializeOwned> FromRedisValue for crate::Json<T> {
    fn from_redis_value(reply: Value) -> Result<Self, ParsingError> {
        from_reply(reply, crate::value::read_json).map(Self)
    }
}
