//! Copies keys. Each appears at the target whole, or not at all.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use anyhow::Result;
use redis::Value;

use super::{
    naming::scratch_for,
    value::{self, Comparison, Depth, Dump, Expiry, Move, Rebuild, SizeBatches, is_declined, source_keys_at},
};
use keyschema_server::{Client, Deployment, Words, lock, words};

/// The TTL of a half-built value, so that a killed run does not leave it behind for good.
const SCRATCH_SECONDS: u32 = 3600;
/// Lua's `unpack` can pass only about 8,000 arguments to one command.
const MAX_WORDS_IN_SCRIPT: usize = 7000;
const COMMANDS_AT_ONCE: usize = 1000;
/// Elements per page, for a small key that is copied in pieces because it exceeds `MAX_WORDS_IN_SCRIPT`.
const FALLBACK_PAGE_SIZE: u64 = 100;

/// The source and the target. For a rename in place, both are the same deployment.
pub struct Route {
    pub source: Arc<Deployment>,
    pub target: Arc<Deployment>,
    /// DUMP and RESTORE have failed between the two, so values are copied with their types' own commands.
    needs_rebuilding: AtomicBool,
    /// SCAN may return a key twice, and two workers would then share a scratch key.
    big_key_lock: Mutex<()>,
}

impl Route {
    pub fn new(source: Arc<Deployment>, target: Arc<Deployment>) -> Self {
        Self { source, target, needs_rebuilding: AtomicBool::new(false), big_key_lock: Mutex::default() }
    }

    pub fn is_in_place(&self) -> bool {
        Arc::ptr_eq(&self.source, &self.target)
    }

    pub fn needs_rebuilding(&self) -> bool {
        self.needs_rebuilding.load(Ordering::Relaxed)
    }
}

/// The result of copying one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Copied {
    Written,
    /// The target key exists, and was left as it is.
    Taken,
    /// The source no longer has it.
    Gone,
    /// It changed while it was read in pieces, and nothing was written.
    Changed,
    /// The target cannot hold it, for this reason.
    Unfit(String),
}

/// What to do if the target key exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Keep,
    Replace,
    /// Like `Replace`, but a big key is not compared after the copy: if it changed meanwhile, tracking reports that
    /// and it is copied again.
    Follow,
}

/// One thread's connections to both ends.
pub struct Copier<'r> {
    route: &'r Route,
    pub source: Client,
    pub target: Client,
}

/// A value as DUMP gave it.
pub struct Dumped {
    pub index: usize,
    pub dump: Vec<u8>,
    pub expiry: Expiry,
}

/// The EVAL command that runs `commands` through `write.lua`. They build the first of `keys`.
pub fn write_script(keys: &[&[u8]], if_exists: IfExists, commands: impl IntoIterator<Item = Words>) -> Words {
    let mut call = words(("EVAL", include_str!("write.lua"), keys.len(), keys, if_exists != IfExists::Keep));
    for command in commands {
        call.push(command.len().to_string().into());
        call.extend(command);
    }
    call
}

impl<'r> Copier<'r> {
    pub fn new(route: &'r Route) -> Self {
        Self { route, source: Client::new(&route.source), target: Client::new(&route.target) }
    }

    pub fn compare(&mut self, moves: &[Move]) -> Result<Vec<Comparison>> {
        value::compare(&mut self.source, &mut self.target, moves, Depth::Whole)
    }

    pub fn copy(&mut self, moves: &[Move], if_exists: IfExists) -> Result<Vec<Copied>> {
        let sized = value::batch_by_size(&mut self.source, &source_keys_at(moves, 0..moves.len()))?;
        self.copy_batches(moves, sized, if_exists)
    }

    pub fn copy_batches(
        &mut self,
        moves: &[Move],
        sized: SizeBatches,
        if_exists: IfExists,
    ) -> Result<Vec<Copied>> {
        let mut copied = vec![Copied::Gone; moves.len()];
        for mut batch in sized.batches {
            if !self.route.needs_rebuilding() {
                batch = self.restore(moves, batch, if_exists, &mut copied)?;
            }
            if !batch.is_empty() {
                self.route.needs_rebuilding.store(true, Ordering::Relaxed);
                let unsupported = self.rebuild(moves, batch, if_exists, &mut copied)?;
                for index in self.restore(moves, unsupported, if_exists, &mut copied)? {
                    copied[index] = Copied::Unfit("the target cannot restore it".to_owned());
                }
            }
        }
        for big in sized.big {
            copied[big.index] = self.copy_in_pieces(&moves[big.index], big.page_size, if_exists)?;
        }
        Ok(copied)
    }

    /// Dumps the source keys at `indexes` that exist. Also returns the indexes for which the source refuses DUMP.
    pub fn dump(&mut self, moves: &[Move], indexes: Vec<usize>) -> Result<(Vec<Dumped>, Vec<usize>)> {
        let keys = source_keys_at(moves, indexes.iter().copied());
        let dumps = value::dumps(&mut self.source, &keys)?;
        let (mut dumped, mut declined) = (Vec::new(), Vec::new());
        for ((index, dump), expiry) in
            indexes.into_iter().zip(dumps).zip(value::expiries(&mut self.source, &keys)?)
        {
            match (dump, expiry) {
                (Dump::Of(dump), Some(expiry)) => dumped.push(Dumped { index, dump, expiry }),
                (Dump::Declined, _) => declined.push(index),
                _ => {}
            }
        }
        Ok((dumped, declined))
    }

    /// Copies with DUMP and RESTORE. Returns the indexes for which a server refuses those.
    fn restore(
        &mut self,
        moves: &[Move],
        indexes: Vec<usize>,
        if_exists: IfExists,
        copied: &mut [Copied],
    ) -> Result<Vec<usize>> {
        if !self.route.target.has_restore {
            return Ok(indexes);
        }
        let (dumped, mut declined) = self.dump(moves, indexes)?;
        let replace = (if_exists != IfExists::Keep).then_some("REPLACE");
        let commands = Vec::from_iter(dumped.iter().map(|item| {
            let target_key = &moves[item.index].target_key;
            (
                target_key,
                (
                    "RESTORE",
                    target_key,
                    item.expiry.time_for(&self.target).unwrap_or(0),
                    &item.dump,
                    "ABSTTL",
                    replace,
                ),
            )
        }));
        for (item, reply) in dumped.iter().zip(self.target.ask(commands)?) {
            match reply {
                _ if is_declined(&reply) => declined.push(item.index),
                Value::ServerError(error) if error.code() == "BUSYKEY" => copied[item.index] = Copied::Taken,
                reply => copied[item.index] = self.target.decode::<()>(reply).map(|()| Copied::Written)?,
            }
        }
        Ok(declined)
    }

    /// Copies with each type's own commands, such as HSET. Returns the indexes of types without such commands.
    fn rebuild(
        &mut self,
        moves: &[Move],
        indexes: Vec<usize>,
        if_exists: IfExists,
        copied: &mut [Copied],
    ) -> Result<Vec<usize>> {
        let kinds = value::kinds(&mut self.source, &source_keys_at(moves, indexes.iter().copied()))?;
        let (mut rebuilds, mut rebuilt, mut unsupported) = (Vec::new(), Vec::new(), Vec::new());
        for (index, kind) in indexes.into_iter().zip(kinds).filter_map(|(index, kind)| Some((index, kind?))) {
            let Move { source_key, target_key } = &moves[index];
            match Rebuild::new([&mut self.source, &mut self.target], (source_key, target_key), &kind, None)? {
                Some(rebuild) => {
                    rebuilds.push(rebuild);
                    rebuilt.push(index);
                }
                None => unsupported.push(index),
            }
        }
        let mut scripts = vec![Vec::new(); rebuilds.len()];
        while !rebuilds.iter().all(Rebuild::is_done) {
            let more = Rebuild::advance(&mut self.source, &self.target, &mut rebuilds)?;
            for (script, more) in scripts.iter_mut().zip(more) {
                script.extend(more);
            }
        }
        let exceeds_lua_limit = |(_, script): &(usize, Vec<Words>)| {
            script.iter().any(|command| command.len() > MAX_WORDS_IN_SCRIPT)
        };
        let (oversized, fitting): (Vec<_>, Vec<_>) =
            rebuilt.into_iter().zip(scripts).partition(exceeds_lua_limit);
        let (rebuilt, scripts): (Vec<_>, Vec<_>) = fitting.into_iter().unzip();
        for (index, _) in oversized {
            copied[index] = self.copy_in_pieces(&moves[index], FALLBACK_PAGE_SIZE, if_exists)?;
        }
        // Read last, to detect a deleted key: GETRANGE returns an empty string for one.
        let expiries = value::expiries(&mut self.source, &source_keys_at(moves, rebuilt.iter().copied()))?;
        let calls = rebuilt.into_iter().zip(scripts).zip(expiries).filter_map(|((index, script), expiry)| {
            let target_key = &moves[index].target_key[..];
            Some((
                index,
                write_script(
                    &[target_key],
                    if_exists,
                    script.into_iter().chain([self.expire(target_key, expiry?)]),
                ),
            ))
        });
        let calls = Vec::from_iter(calls);
        let replies =
            self.target.query(calls.iter().map(|(index, call)| (&moves[*index].target_key, call)))?;
        for ((index, _), reply) in calls.iter().zip(replies) {
            copied[*index] = if matches!(reply, Value::Nil) { Copied::Taken } else { Copied::Written };
        }
        Ok(unsupported)
    }

    /// Builds the value under a scratch name, compares it with the source, and renames it.
    pub fn copy_in_pieces(
        &mut self,
        Move { source_key, target_key }: &Move,
        page_size: u64,
        if_exists: IfExists,
    ) -> Result<Copied> {
        let (_guard, scratch) = (lock(&self.route.big_key_lock), scratch_for(target_key));
        let discard =
            |target: &mut Client, copied| target.query_one(&scratch, ("UNLINK", &scratch)).map(|()| copied);
        discard(&mut self.target, Copied::Gone)?;
        if if_exists == IfExists::Keep && self.target.query_one(target_key, ("EXISTS", target_key))? {
            return Ok(Copied::Taken);
        }
        let Some(kind) = value::kinds(&mut self.source, &[source_key])?.remove(0) else {
            return Ok(Copied::Gone);
        };
        let rebuild = Rebuild::new(
            [&mut self.source, &mut self.target],
            (source_key, &scratch),
            &kind,
            Some(page_size),
        )?;
        let Some(mut rebuild) = rebuild.map(|rebuild| [rebuild]) else { return Ok(Copied::Changed) };
        while !rebuild[0].is_done() {
            for commands in
                Rebuild::advance(&mut self.source, &self.target, &mut rebuild)?[0].chunks(COMMANDS_AT_ONCE)
            {
                let expire = words(("EXPIRE", &scratch, SCRATCH_SECONDS));
                self.target
                    .query::<(), _, _>(commands.iter().chain([&expire]).map(|command| (&scratch, command)))?;
            }
        }
        let is_consistent = if_exists == IfExists::Follow
            || value::have_same_contents(
                &mut self.source,
                &mut self.target,
                (source_key, &scratch),
                page_size,
            )?;
        let Some(expiry) = value::expiries(&mut self.source, &[source_key])?.remove(0) else {
            return discard(&mut self.target, Copied::Gone);
        };
        if !is_consistent {
            return discard(&mut self.target, Copied::Changed);
        }
        let finish = write_script(
            &[target_key, &scratch],
            if_exists,
            [words(("RENAME", &scratch, target_key)), self.expire(target_key, expiry)],
        );
        match self.target.query_one(target_key, finish)? {
            Value::Nil => discard(&mut self.target, Copied::Taken),
            _ => Ok(Copied::Written),
        }
    }

    fn expire(&self, target_key: &[u8], expiry: Expiry) -> Words {
        expiry
            .time_for(&self.target)
            .map_or_else(|| words(("PERSIST", target_key)), |time| words(("PEXPIREAT", target_key, time)))
    }
}
