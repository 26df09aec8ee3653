//! Replaces a target key in one step, on a condition that the server checks in that same step.

mod print;

use std::time::{Duration, Instant};

use anyhow::Result;
use keyschema_server::{Script, Words, words};
use redis::Value;

use self::print::{Extent, Part, with_print_of};
pub use self::print::{Print, StreamState};
use crate::{copier::Copier, naming::scratch_for};

const CODE: &str = with_print_of!(include_str!("write.lua"));
static SCRIPT: Script = Script::new(CODE);
/// How long one script may hold up a target that serves others.
const MAX_STALL: Duration = Duration::from_secs(1);

/// What to do about the key that is at the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists<'p> {
    Keep,
    Replace,
    /// Write only if the key still has this print, and leave a receipt with the new one.
    ReplaceIfStill(&'p Print),
}

pub struct Write<'k> {
    pub key: &'k [u8],
    /// A key that the commands rename.
    pub scratch: Option<&'k [u8]>,
    /// The print that a write with a scratch key leaves, for its receipt.
    pub result: Option<Print>,
    pub if_exists: IfExists<'k>,
    /// They build the key. Without any, it is deleted.
    pub commands: Vec<Words>,
}

impl<'k> Write<'k> {
    pub fn new(key: &'k [u8], if_exists: IfExists<'k>, commands: Vec<Words>) -> Self {
        Self { key, scratch: None, result: None, if_exists, commands }
    }
}

impl Copier<'_> {
    /// For each write: nil if the key was left as it is, an error, or else the last command's reply.
    pub fn write(&mut self, writes: &[Write<'_>]) -> Result<Vec<Value>> {
        if writes.is_empty() {
            return Ok(Vec::new());
        } else if writes.iter().any(|write| matches!(write.if_exists, IfExists::ReplaceIfStill(_))) {
            return self.write_guarded(writes);
        }
        self.job.allow_write()?;
        self.job.echoes.expect(writes.iter().map(|write| write.key));
        let replies = self.run_script(writes)?;
        self.recall_unwritten(writes.iter().map(|write| write.key), &replies);
        Ok(replies)
    }

    /// No echo will come of a write that was refused.
    pub fn recall_unwritten<'k>(&self, keys: impl Iterator<Item = &'k [u8]>, replies: &[Value]) {
        let unwritten =
            keys.zip(replies).filter(|(_, reply)| matches!(reply, Value::Nil | Value::ServerError(_)));
        self.job.echoes.hear(unwritten.map(|(key, _)| key));
    }

    fn write_guarded(&mut self, writes: &[Write<'_>]) -> Result<Vec<Value>> {
        let (job, mut attempts) = (self.job, 0);
        let mut replies = job.route.target.with_retries(|| {
            // The values have been read, and must not come from a source that was flushed or restarted before that.
            job.guard().check()?;
            job.lock.confirm()?;
            attempts += 1;
            let replies = self.run_script(writes)?.into_iter().zip(writes);
            let finish = |(reply, write): (_, &Write<'_>)| match (reply, write.if_exists) {
                (Value::Int(0), IfExists::ReplaceIfStill(print)) => self.replace_big(write, print),
                (reply, _) => Ok(reply),
            };
            replies.map(finish).collect::<Result<Vec<_>>>()
        })?;
        for (write, reply) in writes.iter().zip(&mut replies) {
            let receipt = match reply {
                // An attempt whose reply was lost may have written, and then the next one finds that value in its way.
                Value::Nil if attempts > 1 => self.earlier_result(write)?,
                Value::Nil | Value::ServerError(_) => None,
                _ => {
                    let Part { print, .. } = self.target.decode(std::mem::take(reply))?;
                    write.result.clone().or(Some(print))
                }
            };
            if let Some(print) = receipt {
                self.receipts.push((write.key.to_vec(), print));
                *reply = Value::Okay;
            }
        }
        Ok(replies)
    }

    /// Makes a write whose key is too big for the script to check in one call.
    fn replace_big(&mut self, write: &Write<'_>, expected: &Print) -> Result<Value> {
        let start = Instant::now();
        let (found, watch) = Print::read_in_parts(&mut self.target, write.key)?;
        let may_read_at_once = self.may_stall_target || start.elapsed() < MAX_STALL;
        if !expected.explains(&found, self.target.deployment.now()) {
            return Ok(Value::Nil);
        }
        self.job.allow_write()?;
        let call = ("EVAL", CODE, self.arguments(write, Extent::None));
        let reply = watch.ask_if_unchanged(&mut self.target, call)?;
        // WATCH takes a field's expiry for a write, and in some hashes one expires during every reading.
        if reply == Value::Nil && may_read_at_once && expected.has_faded(self.target.deployment.now()) {
            let call = self.arguments(write, Extent::All);
            return Ok(SCRIPT.ask(&mut self.target, &[(write.key, call)])?.remove(0));
        }
        Ok(reply)
    }

    /// The key's print, if that is the one that `write` leaves. A trial on a scratch key tells which that is.
    fn earlier_result(&mut self, write: &Write<'_>) -> Result<Option<Print>> {
        let (job, scratch) = (self.job, scratch_for(write.key));
        let mut commands = write.commands.clone();
        for command in &mut commands {
            let key_at = if command[0] == b"XGROUP" { 2 } else { 1 };
            command[key_at].clone_from(&scratch);
        }
        let trial = [Write::new(&scratch, IfExists::Replace, commands)];
        job.route.target.with_retries(|| {
            let expected = if let Some(result) = &write.result {
                result.clone()
            } else {
                self.run_script(&trial)?;
                let result = Print::read_one(&mut self.target, &scratch)?;
                self.target.query_one(&scratch, ("UNLINK", &scratch)).map(|()| result)?
            };
            let found = Print::read_one(&mut self.target, write.key)?;
            Ok(expected.explains(&found, self.target.deployment.now()).then_some(found))
        })
    }

    fn run_script(&mut self, writes: &[Write<'_>]) -> Result<Vec<Value>> {
        let calls =
            Vec::from_iter(writes.iter().map(|write| (write.key, self.arguments(write, Extent::Some))));
        SCRIPT.ask(&mut self.target, &calls)
    }

    /// What follows `write.lua` in EVAL. `extent` is what it reads for `IfExists::ReplaceIfStill`.
    fn arguments(&self, write: &Write<'_>, extent: Extent) -> Words {
        let rule = match write.if_exists {
            IfExists::Keep => ("keep", String::new()),
            IfExists::Replace => ("replace", String::new()),
            IfExists::ReplaceIfStill(print) => (extent.word(), print.condition(self.target.deployment.now())),
        };
        let keys = (1 + usize::from(write.scratch.is_some()), write.key, write.scratch);
        let mut arguments = words((keys, self.target.deployment.has_field_expiry, rule));
        for command in &write.commands {
            arguments.push(command.len().to_string().into());
            arguments.extend_from_slice(command);
        }
        arguments
    }
}
