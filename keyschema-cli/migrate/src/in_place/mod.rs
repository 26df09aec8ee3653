//! `--apply` without `--to`: each key gets its new name on the server that it is on.
//!
//! Within a slot that is RENAMENX. Across slots, the value is copied, the replicas get the copy, and then the old key is
//! deleted if it is still what was copied. If it is not, the copy is taken back and the next pass tries again.

mod watch;

use anyhow::Result;
use keyschema_runtime::slot;
use redis::Value;

use self::watch::Watch;
use super::{
    copier::{Copied, Copier, Dumped, IfExists, write_script},
    job::{Job, MAX_PASSES, Pass},
    outcome::Outcome,
    problems::Problem,
    value::{self, Comparison, Move, source_keys_at},
};
use crate::Phase;
use keyschema_server::{Client, Fault, Key, decode, words};

/// What a pass does with a new name that is taken. After the first, the old name may hold only what a writer has added
/// since the key moved. That must not replace the rest, and counts even if it happens to equal it.
#[derive(Clone, Copy)]
struct Terms {
    if_exists: IfExists,
    takes_equal: bool,
}

impl Terms {
    /// Whether a name that is taken holds the key's value. If not, `outcome` says so.
    fn is_done(self, comparison: Comparison, one: &Move, outcome: &mut Outcome) -> bool {
        match comparison {
            Comparison::Same if self.takes_equal => return true,
            Comparison::Same | Comparison::Different(_) | Comparison::Unknown => {
                outcome.problems.add_taken(&one.target_key, &one.source_key)
            }
            Comparison::Missing => outcome.problems.add(Problem::Changed, &one.source_key, ""),
            Comparison::Extra => {}
        }
        false
    }
}

impl Job<'_> {
    /// Goes on until a pass finds nothing to move, since writers may bring old names back.
    pub fn move_in_place(&self) -> Result<Outcome> {
        let mut total = Outcome::default();
        let mut if_exists = if self.may_replace { IfExists::Replace } else { IfExists::Keep };
        for turn in 1..=MAX_PASSES {
            let (mut last, has_moved) = self.until_complete(|| {
                let mut outcome = Outcome::default();
                let terms = Terms {
                    if_exists: std::mem::replace(&mut if_exists, IfExists::Keep),
                    takes_equal: turn == 1,
                };
                // One worker, since SCAN may name a key twice.
                let pass = Pass { phase: Phase::Moving, deployment: &self.route.source, workers: 1 };
                let is_complete = self.scan(
                    pass,
                    |copier, keys| self.move_batch(copier, keys, terms),
                    |batch| outcome.add(batch),
                )?;
                self.route.target.with_retries(|| Client::new(&self.route.target).await_replicas())?;
                let has_moved = outcome.written + outcome.equal > 0;
                total.add(Outcome { problems: outcome.problems.split_off(Problem::Deleted), ..outcome });
                Ok(is_complete.then_some((outcome.problems, has_moved)))
            })?;
            if !has_moved && !last.has(Problem::Changed) || turn == MAX_PASSES {
                if has_moved {
                    last.add(Problem::Changed, b"", "keys keep appearing under old names");
                }
                total.problems.merge(last);
                break;
            }
        }
        Ok(total)
    }

    fn move_batch(&self, copier: &mut Copier<'_>, keys: Vec<Key>, terms: Terms) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let mut moves = self.naming.moves(keys, &mut outcome.problems);
        moves.retain(|one| {
            // A key that has come since the survey may be one that it would have refused.
            let hazard = self.naming.mapping.chain(&one.source_key, &one.target_key);
            hazard
                .iter()
                .for_each(|hazard| outcome.problems.add(Problem::Clash, &one.source_key, hazard.to_string()));
            hazard.is_none() && one.source_key != one.target_key
        });
        let moves = rename(&mut copier.source, moves, &mut outcome)?;
        let sized = value::batch_by_size(&mut copier.source, &source_keys_at(&moves, 0..moves.len()))?;
        for batch in sized.batches {
            move_small(copier, &moves, batch, terms, &mut outcome)?;
        }
        for big in sized.big {
            move_big(copier, &moves[big.index], big.page_size, terms, &mut outcome)?;
        }
        Ok(outcome)
    }
}

/// Gives the moves that RENAMENX cannot make.
fn rename(client: &mut Client, moves: Vec<Move>, outcome: &mut Outcome) -> Result<Vec<Move>> {
    let is_cluster = client.deployment.topology().is_some();
    let (near, mut rest): (Vec<_>, Vec<_>) =
        moves.into_iter().partition(|one| !is_cluster || slot(&one.source_key) == slot(&one.target_key));
    let replies = client
        .ask(near.iter().map(|one| (&one.source_key, ("RENAMENX", &one.source_key, &one.target_key))))?;
    for (one, reply) in near.into_iter().zip(replies) {
        match decode(reply.clone()) {
            Ok(true) => outcome.written += 1,
            Ok(false) => rest.push(one),
            // The key has gone, its slot is migrating, or this is a proxy before a cluster.
            Err(Fault::Refused(code, _)) if ["ERR", "TRYAGAIN", "CROSSSLOT"].contains(&code.as_str()) => {
                rest.push(one)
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
    terms: Terms,
    outcome: &mut Outcome,
) -> Result<()> {
    let (dumped, declined) = copier.dump(moves, indexes)?;
    declined.into_iter().for_each(|index| {
        outcome.problems.add(Problem::Unfit, &moves[index].source_key, "the server cannot DUMP it")
    });
    let calls = Vec::from_iter(dumped.iter().map(|each| {
        let (name, time) = (&moves[each.index].target_key, each.expiry.time_for(&copier.target).unwrap_or(0));
        (
            name,
            write_script(
                &[name],
                terms.if_exists,
                [words(("RESTORE", name, time, &each.dump, "ABSTTL")), words(("DUMP", name))],
            ),
        )
    }));
    // Each with the DUMP of its copy, if this run made that.
    let (mut ready, mut taken) = (Vec::new(), Vec::new());
    for (each, reply) in dumped.into_iter().zip(copier.target.query(calls)?) {
        match reply {
            Value::BulkString(copy) => ready.push((each, Some(copy))),
            Value::Nil => taken.push(each),
            // It has expired meanwhile, unless its TTL was renewed.
            _ => outcome.problems.add(Problem::Changed, &moves[each.index].source_key, ""),
        }
    }
    let comparisons = copier.compare(&Vec::from_iter(taken.iter().map(|each| moves[each.index].clone())))?;
    for (each, comparison) in taken.into_iter().zip(comparisons) {
        if terms.is_done(comparison, &moves[each.index], outcome) {
            ready.push((each, None));
        }
    }
    if ready.is_empty() {
        return Ok(());
    }
    copier.target.await_replicas()?;

    let drop_all = |client: &mut Client, keys: Vec<(&Key, &Vec<u8>, &Dumped)>| {
        let calls = Vec::from_iter(keys.into_iter().map(|(key, dump, each)| {
            (
                key,
                (
                    "EVAL",
                    include_str!("drop_small.lua"),
                    1,
                    key,
                    dump,
                    each.expiry.time_for(client).unwrap_or(0),
                ),
            )
        }));
        client.query::<i8, _, _>(calls)
    };
    let replies = drop_all(
        &mut copier.source,
        ready.iter().map(|(each, _)| (&moves[each.index].source_key, &each.dump, each)).collect(),
    )?;
    let (mut stale, mut orphans) = (Vec::new(), Vec::new());
    for ((each, copy), reply) in ready.iter().zip(replies) {
        let Move { source_key: key, target_key: name } = &moves[each.index];
        match (reply, copy) {
            (1, Some(_)) => outcome.written += 1,
            (1, None) => outcome.equal += 1,
            (0, copy) => {
                outcome.problems.add(Problem::Changed, key, "");
                stale.extend(copy.as_ref().map(|copy| (name, copy, each)));
            }
            // Another run may have deleted it on the strength of this copy, so the copy stays.
            (_, Some(_)) => orphans.push(name.clone()),
            (_, None) => {}
        }
    }
    drop_all(&mut copier.target, stale)?;
    value::lasting(&mut copier.target, orphans)?
        .iter()
        .for_each(|name| outcome.problems.add(Problem::Deleted, name, ""));
    Ok(())
}

fn move_big(
    copier: &mut Copier<'_>,
    one: &Move,
    page_size: u64,
    terms: Terms,
    outcome: &mut Outcome,
) -> Result<()> {
    copier.source.disconnect();
    copier.target.disconnect();
    let old = Watch::start(&mut copier.source, &one.source_key)?;
    let copy = match copier.copy_in_pieces(one, page_size, terms.if_exists)? {
        Copied::Written => Some(Watch::start(&mut copier.target, &one.target_key)?),
        Copied::Taken if terms.is_done(copier.compare(std::slice::from_ref(one))?[0], one, outcome) => None,
        Copied::Taken | Copied::Gone => return Ok(()),
        Copied::Changed | Copied::Unfit(_) => {
            outcome.problems.add(Problem::Changed, &one.source_key, "");
            return Ok(());
        }
    };
    copier.target.await_replicas()?;
    if old.drop_key(&mut copier.source)? {
        *if copy.is_some() { &mut outcome.written } else { &mut outcome.equal } += 1;
    } else if copier.source.query_one(&one.source_key, ("EXISTS", &one.source_key))? {
        outcome.problems.add(Problem::Changed, &one.source_key, "");
        copy.map(|copy| copy.drop_key(&mut copier.target)).transpose()?;
    } else if copy.is_some() {
        outcome.problems.add(Problem::Deleted, &one.target_key, "");
    }
    Ok(())
}
