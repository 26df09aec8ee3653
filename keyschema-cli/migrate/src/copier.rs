//! Copies keys. Each appears at the target whole, or not at all.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use anyhow::Result;
use redis::Value;

use crate::{
    Check,
    job::Job,
    naming::scratch_for,
    problems::Problems,
    value::{self, Comparison, Depth, Dump, Expiry, Move, Rebuild, SizeBatches, is_declined, source_keys_at},
    write::{IfExists, Print, Write},
};
use keyschema_server::{Client, Deployment, Key, Snapshot, Words, lock, words};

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
    /// The two have a node in common.
    pub is_one_server: bool,
    /// DUMP and RESTORE have failed between the two, so values are copied with their types' own commands.
    needs_rebuilding: AtomicBool,
    /// SCAN may return a key twice, and two workers would then share a scratch key.
    big_key_lock: Mutex<()>,
}

impl Route {
    pub fn new(source: Arc<Deployment>, target: Arc<Deployment>) -> Result<Self> {
        let [source_nodes, target_nodes] =
            [&source, &target].map(|end| Snapshot::take(&mut Client::new(end)));
        let is_one_server = source_nodes?.shares_a_node_with(&target_nodes?);
        Ok(Self {
            source,
            target,
            is_one_server,
            needs_rebuilding: AtomicBool::new(false),
            big_key_lock: Mutex::default(),
        })
    }

    /// Whether the target can restore all that the source dumps.
    pub fn are_twins(&self) -> bool {
        let Self { source, target, .. } = self;
        source.build.is_some()
            && (&source.build, source.has_field_expiry) == (&target.build, target.has_field_expiry)
            && source.has_dump
            && target.has_restore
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

/// One thread's connections to both ends.
pub struct Copier<'j> {
    pub job: &'j Job<'j>,
    pub source: Client,
    pub target: Client,
    /// The keys written with `IfExists::ReplaceIfStill`, and their prints afterwards.
    pub receipts: Vec<(Key, Print)>,
    /// The target serves nobody else, so a long script does no harm.
    pub may_stall_target: bool,
}

/// A value as DUMP gave it.
pub struct Dumped {
    pub index: usize,
    pub dump: Vec<u8>,
    pub expiry: Expiry,
}

impl<'j> Copier<'j> {
    pub fn new(job: &'j Job<'j>) -> Self {
        let [source, target] = [&job.route.source, &job.route.target].map(Client::new);
        Self { job, source, target, receipts: Vec::new(), may_stall_target: false }
    }

    pub fn compare(&mut self, moves: &[Move]) -> Result<Vec<Comparison>> {
        value::compare(&mut self.source, &mut self.target, &self.job.naming, moves, Depth::Whole)
    }

    /// For each target key, the moves of the source's keys that lead to it.
    pub fn moves_to(&mut self, target_keys: &[Key]) -> Result<Vec<Vec<Move>>> {
        let origins = self.job.naming.origins(&mut self.source, target_keys)?;
        Ok(origins.iter().map(|keys| self.job.naming.moves(keys, &mut Problems::default())).collect())
    }

    /// Compares target keys with whatever the source has for them.
    pub fn compare_with_origins(&mut self, target_keys: &[Key], depth: Depth) -> Result<Vec<Comparison>> {
        let origins = self.moves_to(target_keys)?;
        let orphans =
            target_keys.iter().zip(&origins).filter(|(_, moves)| moves.is_empty()).map(|(key, _)| key);
        let orphans = Vec::from_iter(orphans.map(Vec::as_slice));
        let is_extra = |expiry: Option<Expiry>| expiry.is_some_and(|expiry| !expiry.is_imminent());
        let mut extras = value::expiries(&mut self.target, &orphans)?.into_iter().map(is_extra);
        let moves = Vec::from_iter(origins.iter().filter(|moves| moves.len() == 1).flatten().cloned());
        let mut compared =
            value::compare(&mut self.source, &mut self.target, &self.job.naming, &moves, depth)?.into_iter();
        let comparison = |moves: &Vec<Move>| match moves[..] {
            [] => extras.next().map(|is_extra| if is_extra { Comparison::Extra } else { Comparison::Same }),
            [_] => compared.next(),
            _ => Some(Comparison::Different("origin")),
        };
        Ok(origins.iter().filter_map(comparison).collect())
    }

    /// `rules` has an entry for each move.
    pub fn copy_batches(
        &mut self,
        moves: &[Move],
        sized: SizeBatches,
        rules: &[IfExists<'_>],
    ) -> Result<Vec<Copied>> {
        let (route, mut copied) = (&self.job.route, vec![Copied::Gone; moves.len()]);
        for batch in sized.batches {
            let (mut by_type, whole): (Vec<_>, Vec<_>) =
                batch.into_iter().partition(|&index| moves[index].holds_keys || route.needs_rebuilding());
            let declined = self.restore(moves, whole, rules, &mut copied)?;
            route.needs_rebuilding.fetch_or(!declined.is_empty(), Ordering::Relaxed);
            by_type.extend(declined);
            let unsupported = self.rebuild(moves, by_type, rules, &mut copied)?;
            for index in self.restore(moves, unsupported, rules, &mut copied)? {
                copied[index] = Copied::Unfit("the target cannot restore it".to_owned());
            }
        }
        for big in sized.big {
            copied[big.index] = self.copy_in_pieces(&moves[big.index], big.page_size, rules[big.index])?;
        }
        Ok(copied)
    }

    /// Dumps the source keys at `indexes` that exist. Also returns the indexes for which the source refuses DUMP.
    pub fn dump(&mut self, moves: &[Move], indexes: Vec<usize>) -> Result<(Vec<Dumped>, Vec<usize>)> {
        let keys = source_keys_at(moves, indexes.iter().copied());
        let dumps = value::dumps(&mut self.source, &keys)?;
        let (mut dumped, mut declined) = (Vec::new(), Vec::new());
        for (index, dump) in indexes.into_iter().zip(dumps) {
            match dump {
                Dump::Of(dump, expiry) => dumped.push(Dumped { index, dump, expiry }),
                Dump::Declined => declined.push(index),
                Dump::Gone => {}
            }
        }
        Ok((dumped, declined))
    }

    /// Copies with DUMP and RESTORE. Returns the indexes for which a server refuses those.
    fn restore(
        &mut self,
        moves: &[Move],
        indexes: Vec<usize>,
        rules: &[IfExists<'_>],
        copied: &mut [Copied],
    ) -> Result<Vec<usize>> {
        if indexes.is_empty() || !self.job.route.target.has_restore {
            return Ok(indexes);
        }
        let (dumped, mut declined) = self.dump(moves, indexes)?;
        let keys = || dumped.iter().map(|item| &moves[item.index].target_key[..]);
        let commands = Vec::from_iter(keys().zip(&dumped).map(|(key, item)| {
            let replace = (rules[item.index] != IfExists::Keep).then_some("REPLACE");
            (
                key,
                (
                    "RESTORE",
                    key,
                    item.expiry.time_for(&self.target).unwrap_or(0),
                    &item.dump,
                    "ABSTTL",
                    replace,
                ),
            )
        }));
        // RESTORE itself can keep or replace, which is faster than a script.
        let replies = if rules.iter().any(|rule| matches!(rule, IfExists::ReplaceIfStill(_))) {
            let write = |((key, command), item): (_, &Dumped)| {
                Write::new(key, rules[item.index], vec![words(command)])
            };
            self.write(&Vec::from_iter(commands.into_iter().zip(&dumped).map(write)))?
        } else {
            self.job.allow_write()?;
            self.job.echoes.expect(keys());
            self.target.ask(commands).inspect(|replies| self.recall_unwritten(keys(), replies))?
        };
        for (item, reply) in dumped.iter().zip(replies) {
            match reply {
                _ if is_declined(&reply) => declined.push(item.index),
                Value::ServerError(error) if error.code() == "BUSYKEY" => copied[item.index] = Copied::Taken,
                reply => copied[item.index] = self.copied(reply)?,
            }
        }
        Ok(declined)
    }

    fn copied(&self, reply: Value) -> Result<Copied> {
        if reply == Value::Nil {
            Ok(Copied::Taken)
        } else {
            self.target.decode::<()>(reply).map(|()| Copied::Written)
        }
    }

    /// Copies with each type's own commands, such as HSET. Returns the indexes of types without such commands.
    fn rebuild(
        &mut self,
        moves: &[Move],
        indexes: Vec<usize>,
        rules: &[IfExists<'_>],
        copied: &mut [Copied],
    ) -> Result<Vec<usize>> {
        let kinds = value::kinds(&mut self.source, &source_keys_at(moves, indexes.iter().copied()))?;
        let (mut rebuilds, mut rebuilt, mut unsupported) = (Vec::new(), Vec::new(), Vec::new());
        for (index, kind) in indexes.into_iter().zip(kinds).filter_map(|(index, kind)| Some((index, kind?))) {
            match Rebuild::new(
                [&mut self.source, &mut self.target],
                &self.job.naming,
                &moves[index],
                &kind,
                None,
            )? {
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
            copied[index] = self.copy_in_pieces(&moves[index], FALLBACK_PAGE_SIZE, rules[index])?;
        }
        // Read last, to detect a deleted key: GETRANGE returns an empty string for one.
        let expiries = value::expiries(&mut self.source, &source_keys_at(moves, rebuilt.iter().copied()))?;
        let writes =
            rebuilt.into_iter().zip(scripts).zip(expiries).filter_map(|((index, mut script), expiry)| {
                let target_key = &moves[index].target_key[..];
                script.push(self.expire(target_key, expiry?));
                Some((index, Write::new(target_key, rules[index], script)))
            });
        let (indexes, writes): (Vec<_>, Vec<_>) = writes.unzip();
        for (index, reply) in indexes.into_iter().zip(self.write(&writes)?) {
            copied[index] = self.copied(reply)?;
        }
        Ok(unsupported)
    }

    /// Builds the value under a scratch name, compares it with the source, and renames it.
    pub fn copy_in_pieces(&mut self, mv: &Move, page_size: u64, if_exists: IfExists<'_>) -> Result<Copied> {
        let (job, Move { source_key, target_key, .. }) = (self.job, mv);
        let (_guard, scratch) = (lock(&job.route.big_key_lock), scratch_for(target_key));
        let to_scratch = &Move { target_key: scratch.clone(), ..mv.clone() };
        job.allow_write()?;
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
            &job.naming,
            to_scratch,
            &kind,
            Some(page_size),
        )?;
        let Some(mut rebuild) = rebuild.map(|rebuild| [rebuild]) else { return Ok(Copied::Changed) };
        while !rebuild[0].is_done() {
            for commands in
                Rebuild::advance(&mut self.source, &self.target, &mut rebuild)?[0].chunks(COMMANDS_AT_ONCE)
            {
                job.allow_write()?;
                let expire = words(("EXPIRE", &scratch, SCRATCH_SECONDS));
                self.target
                    .query::<(), _, _>(commands.iter().chain([&expire]).map(|command| (&scratch, command)))?;
            }
        }
        // Under `--follow`, a key that has changed meanwhile is copied again. But an evicted scratch key lacks its start.
        let is_followed = matches!(if_exists, IfExists::ReplaceIfStill(_));
        let is_consistent = (is_followed && !job.waives(Check::Memory))
            || value::have_same_contents(
                &mut self.source,
                &mut self.target,
                &job.naming,
                to_scratch,
                page_size,
            )?;
        let built = is_followed.then(|| Print::read_one(&mut self.target, &scratch)).transpose()?;
        let Some(expiry) = value::expiries(&mut self.source, &[source_key])?.remove(0) else {
            return discard(&mut self.target, Copied::Gone);
        };
        if !is_consistent {
            return discard(&mut self.target, Copied::Changed);
        }
        let commands = vec![words(("RENAME", &scratch, target_key)), self.expire(target_key, expiry)];
        let result = built.map(|print| print.expiring_at(expiry.time_for(&self.target)));
        let write = Write { key: target_key, scratch: Some(&scratch), result, if_exists, commands };
        let reply = self.write(&[write])?.remove(0);
        match self.copied(reply)? {
            Copied::Taken => discard(&mut self.target, Copied::Taken),
            copied => Ok(copied),
        }
    }

    fn expire(&self, target_key: &[u8], expiry: Expiry) -> Words {
        expiry
            .time_for(&self.target)
            .map_or_else(|| words(("PERSIST", target_key)), |time| words(("PEXPIREAT", target_key, time)))
    }
}
