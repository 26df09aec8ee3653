//! Copies keys. Each appears at the target whole, or not at all.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use anyhow::Result;
use redis::Value;

use super::{
    lock,
    naming::scratch_for,
    value::{self, Depth, Dump, Expiry, Likeness, Lots, Move, Rebuild, is_declined, keys_at},
};
use crate::server::{Client, Site, Words, words};

/// A half-built value that a killed run leaves goes after this many seconds.
const SCRATCH_SECONDS: u32 = 3600;
/// Lua hands no more than about 8,000 to one command.
const MAX_WORDS_IN_SCRIPT: usize = 7000;
const COMMANDS_AT_ONCE: usize = 1000;

/// In place, both sites are one.
pub struct Route {
    pub source: Arc<Site>,
    pub target: Arc<Site>,
    /// The target has refused the source's format.
    needs_rebuilding: AtomicBool,
    /// SCAN may name a key twice, and two workers would then share a scratch key.
    big_key_turn: Mutex<()>,
}

impl Route {
    pub fn new(source: Arc<Site>, target: Arc<Site>) -> Self {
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
pub enum Manner {
    KeepTaken,
    Replace,
    /// Also takes a big key that changes as it is read, since the change brings it back.
    Follow,
}

/// One thread's connections to both ends.
pub struct Carrier<'r> {
    route: &'r Route,
    pub source: Client,
    pub target: Client,
}

/// A value as DUMP gave it.
pub struct Dumped {
    pub place: usize,
    pub dump: Vec<u8>,
    pub expiry: Expiry,
}

/// The call of `write.lua`. The first of `keys` is the one that `commands` build.
pub fn write_script(keys: &[&[u8]], manner: Manner, commands: impl IntoIterator<Item = Words>) -> Words {
    let mut call = words(("EVAL", include_str!("write.lua"), keys.len(), keys, manner != Manner::KeepTaken));
    for command in commands {
        call.push(command.len().to_string().into());
        call.extend(command);
    }
    call
}

impl<'r> Carrier<'r> {
    pub fn new(route: &'r Route) -> Self {
        Self { route, source: Client::new(&route.source), target: Client::new(&route.target) }
    }

    pub fn compare(&mut self, moves: &[Move]) -> Result<Vec<Likeness>> {
        value::compare(&mut self.source, &mut self.target, moves, Depth::Whole)
    }

    pub fn copy(&mut self, moves: &[Move], manner: Manner) -> Result<Vec<Copied>> {
        let lots = value::lots(&mut self.source, &keys_at(moves, 0..moves.len()))?;
        self.copy_lots(moves, lots, manner)
    }

    pub fn copy_lots(&mut self, moves: &[Move], lots: Lots, manner: Manner) -> Result<Vec<Copied>> {
        let mut copied = vec![Copied::Gone; moves.len()];
        for mut batch in lots.batches {
            if !self.route.needs_rebuilding() {
                batch = self.restore(moves, batch, manner, &mut copied)?;
            }
            if !batch.is_empty() {
                self.route.needs_rebuilding.store(true, Ordering::Relaxed);
                let modules = self.rebuild(moves, batch, manner, &mut copied)?;
                for place in self.restore(moves, modules, manner, &mut copied)? {
                    copied[place] = Copied::Unfit("the target cannot restore it".to_owned());
                }
            }
        }
        for big in lots.big {
            copied[big.place] = self.copy_in_pieces(&moves[big.place], big.page_size, manner)?;
        }
        Ok(copied)
    }

    /// The keys at `places` that exist, and the places of those that the source declines to dump.
    pub fn dump(&mut self, moves: &[Move], places: Vec<usize>) -> Result<(Vec<Dumped>, Vec<usize>)> {
        let keys = keys_at(moves, places.iter().copied());
        let dumps = value::dumps(&mut self.source, &keys)?;
        let (mut dumped, mut declined) = (Vec::new(), Vec::new());
        for ((place, dump), expiry) in
            places.into_iter().zip(dumps).zip(value::expiries(&mut self.source, &keys)?)
        {
            match (dump, expiry) {
                (Dump::Of(dump), Some(expiry)) => dumped.push(Dumped { place, dump, expiry }),
                (Dump::Declined, _) => declined.push(place),
                _ => {}
            }
        }
        Ok((dumped, declined))
    }

    /// Gives the places of the keys for which this way does not work.
    fn restore(
        &mut self,
        moves: &[Move],
        places: Vec<usize>,
        manner: Manner,
        copied: &mut [Copied],
    ) -> Result<Vec<usize>> {
        if !self.route.target.has_restore {
            return Ok(places);
        }
        let (dumped, mut declined) = self.dump(moves, places)?;
        let replace = (manner != Manner::KeepTaken).then_some("REPLACE");
        let commands = Vec::from_iter(dumped.iter().map(|each| {
            let name = &moves[each.place].name;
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
                _ if is_declined(&reply) => declined.push(each.place),
                Value::ServerError(error) if error.code() == "BUSYKEY" => copied[each.place] = Copied::Taken,
                reply => copied[each.place] = self.target.decode::<()>(reply).map(|()| Copied::Written)?,
            }
        }
        Ok(declined)
    }

    /// Copies by type. It gives the places of the keys for which this way does not work.
    fn rebuild(
        &mut self,
        moves: &[Move],
        places: Vec<usize>,
        manner: Manner,
        copied: &mut [Copied],
    ) -> Result<Vec<usize>> {
        let kinds = value::kinds(&mut self.source, &keys_at(moves, places.iter().copied()))?;
        let (mut rebuilds, mut rebuilt, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (place, kind) in places.into_iter().zip(kinds).filter_map(|(place, kind)| Some((place, kind?))) {
            let Move { key, name } = &moves[place];
            match Rebuild::new([&mut self.source, &mut self.target], (key, name), &kind, None)? {
                Some(rebuild) => {
                    rebuilds.push(rebuild);
                    rebuilt.push(place);
                }
                None => others.push(place),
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
        for (place, _) in wide {
            copied[place] = self.copy_in_pieces(&moves[place], 100, manner)?;
        }
        // Last, since a string that has gone reads as an empty one.
        let expiries = value::expiries(&mut self.source, &keys_at(moves, rebuilt.iter().copied()))?;
        let calls = rebuilt.into_iter().zip(recipes).zip(expiries).filter_map(|((place, recipe), expiry)| {
            let name = &moves[place].name[..];
            Some((
                place,
                write_script(&[name], manner, recipe.into_iter().chain([self.expire(name, expiry?)])),
            ))
        });
        let calls = Vec::from_iter(calls);
        let replies = self.target.query(calls.iter().map(|(place, call)| (&moves[*place].name, call)))?;
        for ((place, _), reply) in calls.iter().zip(replies) {
            copied[*place] = if matches!(reply, Value::Nil) { Copied::Taken } else { Copied::Written };
        }
        Ok(others)
    }

    /// Builds the value under a scratch name, compares it with the source, and renames it.
    pub fn copy_in_pieces(
        &mut self,
        Move { key, name }: &Move,
        page_size: u64,
        manner: Manner,
    ) -> Result<Copied> {
        let (_turn, scratch) = (lock(&self.route.big_key_turn), scratch_for(name));
        let discard =
            |target: &mut Client, copied| target.query_one(&scratch, ("UNLINK", &scratch)).map(|()| copied);
        discard(&mut self.target, Copied::Gone)?;
        if manner == Manner::KeepTaken && self.target.query_one(name, ("EXISTS", name))? {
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
        let is_sound = manner == Manner::Follow
            || value::have_same_contents(&mut self.source, &mut self.target, (key, &scratch), page_size)?;
        let Some(expiry) = value::expiries(&mut self.source, &[key])?.remove(0) else {
            return discard(&mut self.target, Copied::Gone);
        };
        if !is_sound {
            return discard(&mut self.target, Copied::Changed);
        }
        let finish = write_script(
            &[name, &scratch],
            manner,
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
