//! Replaces a target key in one step, on a condition that the server checks in that same step.

mod print;

use anyhow::Result;
use keyschema_server::{Key, Script, Words, words};
use redis::Value;

pub use self::print::Print;
use crate::{copier::Copier, naming::scratch_for};

static SCRIPT: Script = Script::new(concat!(
    "local print_of = (function()\n",
    include_str!("print.lua"),
    "end)()\n",
    include_str!("write.lua")
));

/// What to do about the key that is at the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Keep,
    Replace,
    /// Write only if the key still has this print, and leave a receipt with the new one.
    ReplaceIfStill(Print),
}

pub struct Write<'k> {
    pub key: &'k [u8],
    /// A second key that the commands use.
    pub scratch: Option<&'k [u8]>,
    pub if_exists: IfExists,
    /// They build the key. Without any, it is deleted.
    pub commands: Vec<Words>,
}

impl<'k> Write<'k> {
    pub fn new(key: &'k [u8], if_exists: IfExists, commands: Vec<Words>) -> Self {
        Self { key, scratch: None, if_exists, commands }
    }
}

impl Copier<'_> {
    /// For each write: nil if the key was left as it is, an error, or else the last command's reply.
    pub fn write(&mut self, writes: &[Write<'_>]) -> Result<Vec<Value>> {
        let is_guarded = |write: &Write<'_>| matches!(write.if_exists, IfExists::ReplaceIfStill(_));
        if writes.is_empty() {
            return Ok(Vec::new());
        } else if !writes.iter().any(is_guarded) {
            self.job.allow_write()?;
            self.job.echoes.expect(writes.iter().map(|write| write.key));
            let replies = self.run_script(writes)?;
            self.recall_unwritten(writes.iter().map(|write| write.key), &replies);
            return Ok(replies);
        }
        let (job, mut attempts) = (self.job, 0);
        job.echoes.expect(writes.iter().map(|write| write.key));
        let mut replies = job.route.target.with_retries(|| {
            // The values have been read, and must not come from a source that was flushed or restarted before that.
            job.guard().check()?;
            job.lock.confirm()?;
            attempts += 1;
            self.run_script(writes)
        })?;
        for (write, reply) in writes.iter().zip(&mut replies) {
            if matches!(reply, Value::ServerError(_)) {
                continue;
            }
            let (has_written, print) = self.target.decode(std::mem::replace(reply, Value::Nil))?;
            // An attempt whose reply was lost may have written, and then the next one finds that value in its way.
            if has_written || (attempts > 1 && self.result_of(write)?.matches(print)) {
                self.receipts.push((write.key.to_vec(), print));
                *reply = Value::Okay;
            }
        }
        self.recall_unwritten(writes.iter().map(|write| write.key), &replies);
        Ok(replies)
    }

    /// No echo will come of a write that was refused.
    pub fn recall_unwritten<'k>(&self, keys: impl Iterator<Item = &'k [u8]>, replies: &[Value]) {
        let unwritten =
            keys.zip(replies).filter(|(_, reply)| matches!(reply, Value::Nil | Value::ServerError(_)));
        self.job.echoes.hear(unwritten.map(|(key, _)| key));
    }

    /// The prints of target keys.
    pub fn prints(&mut self, keys: &[Key]) -> Result<Vec<Print>> {
        let exists: Vec<bool> = self.target.query(keys.iter().map(|key| (key, ("EXISTS", key))))?;
        let stored = Vec::from_iter((0..keys.len()).filter(|&index| exists[index]));
        let look =
            |&index: &usize| Write::new(&keys[index], IfExists::ReplaceIfStill(Print::NO_MATCH), Vec::new());
        let mut prints = vec![Print::default(); keys.len()];
        for (&index, reply) in stored.iter().zip(self.run_script(&Vec::from_iter(stored.iter().map(look)))?) {
            prints[index] = self.target.decode::<(bool, _)>(reply)?.1;
        }
        Ok(prints)
    }

    /// The print that `write` leaves, found by running it on a scratch key.
    fn result_of(&mut self, write: &Write<'_>) -> Result<Print> {
        if write.scratch.is_some() {
            return Ok(Print::NO_MATCH);
        }
        let (job, scratch) = (self.job, scratch_for(write.key));
        let mut commands = write.commands.clone();
        for command in &mut commands {
            let key_at = if command[0] == b"XGROUP" { 2 } else { 1 };
            command[key_at].clone_from(&scratch);
        }
        let trial = [Write::new(&scratch, IfExists::Replace, commands)];
        job.route.target.with_retries(|| {
            self.run_script(&trial)?;
            let print = self.prints(std::slice::from_ref(&scratch))?[0];
            self.target.query_one(&scratch, ("UNLINK", &scratch)).map(|()| print)
        })
    }

    fn run_script(&mut self, writes: &[Write<'_>]) -> Result<Vec<Value>> {
        let call = |write: &Write<'_>| {
            let (rule, expires_at) = match write.if_exists {
                IfExists::Keep => ("keep".to_owned(), 0),
                IfExists::Replace => ("replace".to_owned(), 0),
                IfExists::ReplaceIfStill(print) => (format!("{:x}", print.digest), print.expires_at),
            };
            let keys = (1 + usize::from(write.scratch.is_some()), write.key, write.scratch);
            let mut call = words((keys, rule, expires_at, self.job.route.target.has_field_expiry));
            for command in &write.commands {
                call.push(command.len().to_string().into());
                call.extend_from_slice(command);
            }
            call
        };
        let calls = Vec::from_iter(writes.iter().map(|write| (write.key, call(write))));
        SCRIPT.ask(&mut self.target, &calls)
    }
}
