//! Collects the arguments of a command that a macro has laid out.

use core::marker::PhantomData;

use redis::{Arg, Cmd, ToRedisArgs};

use super::bounds::{Added, OneArgument};
use crate::{Family, Key};

pub(super) const SHIFTED: &str = "keyschema: a ToSingleRedisArg value was not exactly one argument";

#[derive(Debug, Default)]
pub struct Arguments {
    command: Cmd,
    pub(super) keys: usize,
    /// A value broke the promise of `ToSingleRedisArg`, so the keys are not where they belong.
    pub(super) is_shifted: bool,
}

impl Arguments {
    pub fn new(name: &str) -> Self {
        // Room for most commands, so that they allocate once.
        let mut command = Cmd::with_capacity(8, 128);
        command.arg(name);
        Self { command, keys: 0, is_shifted: false }
    }

    pub fn key<F: Family>(&mut self, key: &Key<F>) -> Added<F> {
        self.command.arg(key.as_bytes());
        self.keys += 1;
        Added(PhantomData)
    }

    pub fn single(&mut self, value: &impl OneArgument) {
        let before = self.command.args_iter().len();
        value.write_to(&mut self.command);
        self.is_shifted |= self.command.args_iter().len() != before + 1;
    }

    pub fn tail(&mut self, values: &impl ToRedisArgs) {
        values.write_redis_args(&mut self.command);
    }

    /// Appends `numkeys`, then the keys.
    pub fn counted(&mut self, keys: &Self) {
        self.command.arg(keys.keys);
        self.append(keys);
    }

    pub fn append(&mut self, more: &Self) {
        for argument in more.command.args_iter() {
            if let Arg::Simple(bytes) = argument {
                self.command.arg(bytes);
            }
        }
        self.keys += more.keys;
        self.is_shifted |= more.is_shifted;
    }

    /// A `Cmd` cannot hold an error, so a shifted one gives way to a name that the server quotes back.
    pub fn finish(self) -> Cmd {
        if self.is_shifted { redis::cmd(SHIFTED) } else { self.command }
    }
}
