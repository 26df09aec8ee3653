//! `--apply` without `--to`: each key gets its new name on the server that it is on.
//!
//! Within a slot that is RENAMENX. Across slots, the value is copied, the replicas get the copy, and then the old key is
//! deleted if it is still what was copied. If it is not, the copy is taken back and the next pass tries again.

mod big_key;
mod journal;

use anyhow::Result;
use keyschema_runtime::slot;
use redis::Value;

use self::{big_key::BigKey, journal::Journal};
use super::{
    copier::{Copied, Copier, Dumped},
    job::{Job, MAX_PASSES, Pass},
    lock::Holder,
    outcome::Outcome,
    problems::Problem,
    value::{self, Comparison, Move, source_keys_at},
    write::{IfExists, Write},
};
use crate::Phase;
use keyschema_server::{Client, Fault, Key, decode, words};

// Replies of `drop_small.lua`.
const DELETED: i8 = 1;
const CHANGED: i8 = 0;

/// What a pass does if the target key exists. After the first pass, a source key may hold only what a writer has
/// added since the key moved, such as a counter that restarted at 1. That must neither replace the moved value nor
/// be dropped because it happens to equal it: only a copy that is in the journal counts as done.
#[derive(Clone, Copy)]
struct ConflictPolicy<'j> {
    if_exists: IfExists<'static>,
    journal: &'j Journal,
}

impl ConflictPolicy<'_> {
    /// Whether the existing target key counts as the copy. If not, any problem is added to `outcome`.
    fn accept_existing(self, comparison: Comparison, mv: &Move, outcome: &mut Outcome) -> bool {
        match comparison {
            Comparison::Same if self.journal.has(&mv.target_key) => return true,
            Comparison::Same | Comparison::Different(_) | Comparison::Unknown => {
                outcome.problems.add_taken(&mv.target_key, &mv.source_key)
            }
            Comparison::Missing => outcome.problems.add(Problem::Changed, &mv.source_key, ""),
            Comparison::Extra => {}
        }
        false
    }
}

impl Job<'_> {
    /// Goes on until a pass finds nothing to move, since writers may bring old names back.
    pub fn move_in_place(&self, earlier: Option<&Holder>) -> Result<Outcome> {
        let (journal, mut total) = (&Journal::new(earlier), Outcome::default());
        let mut if_exists = if self.options.may_replace { IfExists::Replace } else { IfExists::Keep };
        for pass_number in 1..=MAX_PASSES {
            let (mut last_problems, has_moved) = self.until_complete(|| {
                let mut outcome = Outcome::default();
                let policy =
                    ConflictPolicy { if_exists: std::mem::replace(&mut if_exists, IfExists::Keep), journal };
                // One worker, since SCAN may name a key twice.
                let pass = Pass { phase: Phase::Moving, deployment: &self.route.source, workers: 1 };
                let is_complete = self.scan(
                    pass,
                    |copier, keys| self.move_batch(copier, keys, policy),
                    |batch| outcome.add(batch),
                )?;
                self.route.target.with_retries(|| Client::new(&self.route.target).await_replicas())?;
                let has_moved = outcome.written + outcome.equal > 0;
                total.add(Outcome { problems: outcome.problems.split_off(&[Problem::Deleted]), ..outcome });
                Ok(is_complete.then_some((outcome.problems, has_moved)))
            })?;
            if !has_moved && !last_problems.has(Problem::Changed) || pass_number == MAX_PASSES {
                if has_moved {
                    last_problems.add(Problem::Changed, b"", "keys keep appearing under old names");
                }
                total.problems.merge(last_problems);
                break;
            }
        }
        Ok(total)
    }

    fn move_batch(
        &self,
        copier: &mut Copier<'_>,
        keys: &[Key],
        policy: ConflictPolicy<'_>,
    ) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let mut moves = self.naming.moves(keys, &mut outcome.problems);
        self.allow_write()?;
        let holders = Vec::from_iter(moves.iter().filter(|mv| mv.holds_keys));
        let [changed, unfinished] = value::rename_in_place(&mut copier.source, &self.naming, &holders)?;
        outcome.written +=
            changed.iter().filter(|&&index| holders[index].source_key == holders[index].target_key).count()
                as u64;
        for index in unfinished {
            outcome.problems.add(Problem::Clash, &holders[index].target_key, "it still holds an old name");
        }
        moves.iter_mut().for_each(|mv| mv.holds_keys = false);
        moves.retain(|mv| {
            // A key created after the survey has not been checked for hazards.
            let hazard = self.naming.chain(mv);
            if let Some(hazard) = &hazard {
                outcome.problems.add(Problem::Clash, &mv.source_key, hazard.to_string());
            }
            hazard.is_none() && mv.source_key != mv.target_key
        });
        self.allow_write()?;
        let moves = rename(&mut copier.source, moves, &mut outcome)?;
        if moves.is_empty() {
            return Ok(outcome);
        }
        policy.journal.open(copier, &moves)?;
        let sized = value::batch_by_size(&mut copier.source, &source_keys_at(&moves, 0..moves.len()))?;
        for batch in sized.batches {
            move_small(copier, &moves, batch, policy, &mut outcome)?;
        }
        for big in sized.big {
            move_big(copier, &moves[big.index], big.page_size, policy, &mut outcome)?;
        }
        policy.journal.close(copier, &moves)?;
        Ok(outcome)
    }
}

/// Renames within a slot. Returns the moves that RENAMENX cannot make.
fn rename(client: &mut Client, moves: Vec<Move>, outcome: &mut Outcome) -> Result<Vec<Move>> {
    let is_cluster = client.deployment.topology().is_some();
    let (same_slot, mut rest): (Vec<_>, Vec<_>) =
        moves.into_iter().partition(|mv| !is_cluster || slot(&mv.source_key) == slot(&mv.target_key));
    let replies = client
        .ask(same_slot.iter().map(|mv| (&mv.source_key, ("RENAMENX", &mv.source_key, &mv.target_key))))?;
    for (mv, reply) in same_slot.into_iter().zip(replies) {
        match decode(reply.clone()) {
            Ok(true) => outcome.written += 1,
            Ok(false) => rest.push(mv),
            // The key has gone, its slot is migrating, or this is a proxy before a cluster.
            Err(Fault::Refused(code, _)) if ["ERR", "TRYAGAIN", "CROSSSLOT"].contains(&code.as_str()) => {
                rest.push(mv)
            }
            Err(_) => client.decode(reply)?,
        }
    }
    Ok(rest)
}

fn move_small(
    copier: &mut Copier<'_>,
    moves: &[Move],
    indexes: Vec<usize>,
    policy: ConflictPolicy<'_>,
    outcome: &mut Outcome,
) -> Result<()> {
    let (dumped, declined) = copier.dump(moves, indexes)?;
    for index in declined {
        outcome.problems.add(Problem::Unfit, &moves[index].source_key, "the server cannot DUMP it");
    }
    let writes = Vec::from_iter(dumped.iter().map(|item| {
        let (key, time) = (&moves[item.index].target_key, item.expiry.time_for(&copier.target).unwrap_or(0));
        let restore = words(("RESTORE", key, time, &item.dump, "ABSTTL", "REPLACE"));
        Write::new(key, policy.if_exists, vec![restore, words(("DUMP", key))])
    }));
    // `ready` pairs each value with the DUMP of its copy, or with `None` if an equal target key already existed.
    let (mut ready, mut taken) = (Vec::new(), Vec::new());
    for (item, reply) in dumped.into_iter().zip(copier.write(&writes)?) {
        match copier.target.decode(reply)? {
            Value::BulkString(copy) => ready.push((item, Some(copy))),
            Value::Nil => taken.push(item),
            // The copy expired at once. The source key has too, unless its TTL was renewed.
            _ => outcome.problems.add(Problem::Changed, &moves[item.index].source_key, ""),
        }
    }
    let comparisons = copier.compare(&Vec::from_iter(taken.iter().map(|item| moves[item.index].clone())))?;
    for (item, comparison) in taken.into_iter().zip(comparisons) {
        if policy.accept_existing(comparison, &moves[item.index], outcome) {
            ready.push((item, None));
        }
    }
    if ready.is_empty() {
        return Ok(());
    }
    copier.target.await_replicas()?;

    let delete_if_unchanged = |client: &mut Client, keys: Vec<(&Key, &Vec<u8>, &Dumped)>| {
        let calls = Vec::from_iter(keys.into_iter().map(|(key, dump, item)| {
            (
                key,
                (
                    "EVAL",
                    include_str!("drop_small.lua"),
                    1,
                    key,
                    dump,
                    item.expiry.time_for(client).unwrap_or(0),
                ),
            )
        }));
        client.query::<i8, _, _>(calls)
    };
    let replies = delete_if_unchanged(
        &mut copier.source,
        ready.iter().map(|(item, _)| (&moves[item.index].source_key, &item.dump, item)).collect(),
    )?;
    let (mut stale, mut orphans) = (Vec::new(), Vec::new());
    for ((item, copy), reply) in ready.iter().zip(replies) {
        let Move { source_key, target_key, .. } = &moves[item.index];
        match (reply, copy) {
            (DELETED, Some(_)) => outcome.written += 1,
            (DELETED, None) => outcome.equal += 1,
            (CHANGED, copy) => {
                outcome.problems.add(Problem::Changed, source_key, "");
                stale.extend(copy.as_ref().map(|copy| (target_key, copy, item)));
            }
            // The source key is gone, and the copy is the last that is left of it.
            (_, Some(_)) => orphans.push(target_key.clone()),
            (_, None) => {}
        }
    }
    delete_if_unchanged(&mut copier.target, stale)?;
    for target_key in value::live_keys(&mut copier.target, orphans)? {
        outcome.problems.add(Problem::Deleted, &target_key, "");
    }
    Ok(())
}

fn move_big(
    copier: &mut Copier<'_>,
    mv: &Move,
    page_size: u64,
    policy: ConflictPolicy<'_>,
    outcome: &mut Outcome,
) -> Result<()> {
    let source_watch = BigKey::watch(&mut copier.source, &mv.source_key)?;
    let copy = match copier.copy_in_pieces(mv, page_size, policy.if_exists)? {
        Copied::Written => Some(BigKey::watch(&mut copier.target, &mv.target_key)?),
        Copied::Taken
            if policy.accept_existing(copier.compare(std::slice::from_ref(mv))?[0], mv, outcome) =>
        {
            None
        }
        Copied::Taken | Copied::Gone => return Ok(()),
        Copied::Changed | Copied::Unfit(_) => {
            outcome.problems.add(Problem::Changed, &mv.source_key, "");
            return Ok(());
        }
    };
    copier.target.await_replicas()?;
    if source_watch.delete_if_unchanged(&mut copier.source)? {
        if copy.is_some() {
            outcome.written += 1;
        } else {
            outcome.equal += 1;
        }
    } else if copier.source.query_one(&mv.source_key, ("EXISTS", &mv.source_key))? {
        outcome.problems.add(Problem::Changed, &mv.source_key, "");
        if let Some(copy) = copy {
            copy.delete_if_unchanged(&mut copier.target)?;
        }
    } else if copy.is_some() {
        outcome.problems.add(Problem::Deleted, &mv.target_key, "");
    }
    Ok(())
}
