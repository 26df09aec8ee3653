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
use keyschema_server::lock;
use keyschema_server::{Client, Deployment, Words, words};

/// A half-built value that a killed run leaves goes after this many seconds.
const SCRATCH_SECONDS: u32 = 3600;
/// Lua hands no more than about 8,000 to one command.
const MAX_WORDS_IN_SCRIPT: usize = 7000;
const COMMANDS_AT_ONCE: usize = 1000;

/// In place, both deployments are one.
pub struct Route {
    pub source: Arc<Deployment>,
    pub target: Arc<Deployment>,
    /// The target has refused the source's format.
    needs_rebuilding: AtomicBool,
    /// SCAN may name a key twice, and two workers would then share a scratch key.
    big_key_turn: Mutex<()>,
}

impl Route {
    pub fn new(source: Arc<Deployment>, target: Arc<Deployment>) -> Self {
        Self { source, target, needs_rebuilding: AtomicBool::new(false), big_key_turn: Mutex::default() }
    }

    pub fn is_in_place(&self) -> bool {
        Arc::ptr_eq(&self.source, &self.target)
    }

    pub fn needs_rebuilding(&self) -> bool {
        self.needs_rebuilding.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Copied {
    Written,
    Taken,
    /// The source no longer has it.
    Gone,
    /// It changed while it was read in pieces, and nothing was written.
    Changed,
    /// The target cannot hold it, for this reason.
    Unfit(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Keep,
    Replace,
    /// Also takes a big key that changes as it is read, since the change brings it back.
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

/// The call of `write.lua`. The first of `keys` is the one that `commands` build.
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
                let modules = self.rebuild(moves, batch, if_exists, &mut copied)?;
                for index in self.restore(moves, modules, if_exists, &mut copied)? {
                    copied[index] = Copied::Unfit("the target cannot restore it".to_owned());
                }
            }
        }
        for big in sized.big {
            copied[big.index] = self.copy_in_pieces(&moves[big.index], big.page_size, if_exists)?;
        }
        Ok(copied)
    }

    /// The keys at `indexes` that exist, and the indexes of those that the source declines to dump.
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

    /// Gives the indexes of the keys for which this way does not work.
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
        let commands = Vec::from_iter(dumped.iter().map(|each| {
            let name = &moves[each.index].target_key;
            (
                name,
                (
                    "RESTORE",
                    name,
                    each.expiry.time_for(&self.target).unwrap_or(0),
                    &each.dump,
                    "ABSTTL",
                    replace,
                ),
            )
        }));
        for (each, reply) in dumped.iter().zip(self.target.ask(commands)?) {
            match reply {
                _ if is_declined(&reply) => declined.push(each.index),
                Value::ServerError(error) if error.code() == "BUSYKEY" => copied[each.index] = Copied::Taken,
                reply => copied[each.index] = self.target.decode::<()>(reply).map(|()| Copied::Written)?,
            }
        }
        Ok(declined)
    }

    /// Copies by type. It gives the indexes of the keys for which this way does not work.
    fn rebuild(
        &mut self,
        moves: &[Move],
        indexes: Vec<usize>,
        if_exists: IfExists,
        copied: &mut [Copied],
    ) -> Result<Vec<usize>> {
        let kinds = value::kinds(&mut self.source, &source_keys_at(moves, indexes.iter().copied()))?;
        let (mut rebuilds, mut rebuilt, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (index, kind) in indexes.into_iter().zip(kinds).filter_map(|(index, kind)| Some((index, kind?))) {
            let Move { source_key: key, target_key: name } = &moves[index];
            match Rebuild::new([&mut self.source, &mut self.target], (key, name), &kind, None)? {
                Some(rebuild) => {
                    rebuilds.push(rebuild);
                    rebuilt.push(index);
                }
                None => others.push(index),
            }
        }
        let mut recipes = vec![Vec::new(); rebuilds.len()];
        while !rebuilds.iter().all(Rebuild::is_done) {
            let more = Rebuild::advance(&mut self.source, &self.target, &mut rebuilds)?;
            recipes.iter_mut().zip(more).for_each(|(recipe, more)| recipe.extend(more));
        }
        let is_wide = |(_, recipe): &(usize, Vec<Words>)| {
            recipe.iter().any(|command| command.len() > MAX_WORDS_IN_SCRIPT)
        };
        let (wide, narrow): (Vec<_>, Vec<_>) = rebuilt.into_iter().zip(recipes).partition(is_wide);
        let (rebuilt, recipes): (Vec<_>, Vec<_>) = narrow.into_iter().unzip();
        for (index, _) in wide {
            copied[index] = self.copy_in_pieces(&moves[index], 100, if_exists)?;
        }
        // Last, since a string that has gone reads as an empty one.
        let expiries = value::expiries(&mut self.source, &source_keys_at(moves, rebuilt.iter().copied()))?;
        let calls = rebuilt.into_iter().zip(recipes).zip(expiries).filter_map(|((index, recipe), expiry)| {
            let name = &moves[index].target_key[..];
            Some((
                index,
                write_script(&[name], if_exists, recipe.into_iter().chain([self.expire(name, expiry?)])),
            ))
        });
        let calls = Vec::from_iter(calls);
        let replies =
            self.target.query(calls.iter().map(|(index, call)| (&moves[*index].target_key, call)))?;
        for ((index, _), reply) in calls.iter().zip(replies) {
            copied[*index] = if matches!(reply, Value::Nil) { Copied::Taken } else { Copied::Written };
        }
        Ok(others)
    }

    /// Builds the value under a scratch name, compares it with the source, and renames it.
    pub fn copy_in_pieces(
        &mut self,
        Move { source_key: key, target_key: name }: &Move,
        page_size: u64,
        if_exists: IfExists,
    ) -> Result<Copied> {
        let (_turn, scratch) = (lock(&self.route.big_key_turn), scratch_for(name));
        let discard =
            |target: &mut Client, copied| target.query_one(&scratch, ("UNLINK", &scratch)).map(|()| copied);
        discard(&mut self.target, Copied::Gone)?;
        if if_exists == IfExists::Keep && self.target.query_one(name, ("EXISTS", name))? {
            return Ok(Copied::Taken);
        }
        let Some(kind) = value::kinds(&mut self.source, &[key])?.remove(0) else { return Ok(Copied::Gone) };
        let rebuild =
            Rebuild::new([&mut self.source, &mut self.target], (key, &scratch), &kind, Some(page_size))?;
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
        let is_sound = if_exists == IfExists::Follow
            || value::have_same_contents(&mut self.source, &mut self.target, (key, &scratch), page_size)?;
        let Some(expiry) = value::expiries(&mut self.source, &[key])?.remove(0) else {
            return discard(&mut self.target, Copied::Gone);
        };
        if !is_sound {
            return discard(&mut self.target, Copied::Changed);
        }
        let finish = write_script(
            &[name, &scratch],
            if_exists,
            [words(("RENAME", &scratch, name)), self.expire(name, expiry)],
        );
        match self.target.query_one(name, finish)? {
            Value::Nil => discard(&mut self.target, Copied::Taken),
            _ => Ok(Copied::Written),
        }
    }

    fn expire(&self, name: &[u8], expiry: Expiry) -> Words {
        expiry
            .time_for(&self.target)
            .map_or_else(|| words(("PERSIST", name)), |time| words(("PEXPIREAT", name, time)))
    }
}
