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
    carrier::{Carrier, Copied, Dumped, Manner, write_script},
    job::{Job, MAX_PASSES, Pass},
    outcome::Outcome,
    problems::Problem,
    value::{self, Likeness, Move, keys_at},
};
use crate::server::{Client, Fault, Key, decode, words};

/// What a pass does with a new name that is taken. After the first, the old name may hold only what a writer has added
/// since the key moved. That must not replace the rest, and counts even if it happens to equal it.
#[derive(Clone, Copy)]
struct Terms {
    manner: Manner,
    takes_equal: bool,
}

impl Terms {
    /// Whether a name that is taken holds the key's value. If not, `outcome` says so.
    fn is_done(self, likeness: Likeness, one: &Move, outcome: &mut Outcome) -> bool {
        match likeness {
            Likeness::Same if self.takes_equal => return true,
            Likeness::Same | Likeness::Different(_) | Likeness::Unknown => {
                outcome.problems.add_taken(&one.name, &one.key)
            }
            Likeness::Missing => outcome.problems.add(Problem::Changed, &one.key, ""),
            Likeness::Extra => {}
        }
        false
    }
}

impl Job<'_> {
    /// Goes on until a pass finds nothing to move, since writers may bring old names back.
    pub fn move_in_place(&self) -> Result<Outcome> {
        let mut total = Outcome::default();
        let mut manner = if self.may_replace { Manner::Replace } else { Manner::KeepTaken };
        for turn in 1..=MAX_PASSES {
            let (mut last, has_moved) = self.undisturbed(|| {
                let mut outcome = Outcome::default();
                let terms = Terms {
                    manner: std::mem::replace(&mut manner, Manner::KeepTaken),
                    takes_equal: turn == 1,
                };
                // One worker, since SCAN may name a key twice.
                let pass = Pass { title: "moving", site: &self.route.source, workers: 1 };
                let is_whole = self.scan(
                    pass,
                    |carrier, keys| self.move_batch(carrier, keys, terms),
                    |batch| outcome.add(batch),
                )?;
                self.route.target.patiently(|| Client::new(&self.route.target).await_replicas())?;
                let has_moved = outcome.written + outcome.equal > 0;
                total.add(Outcome { problems: outcome.problems.split_off(Problem::Deleted), ..outcome });
                Ok(is_whole.then_some((outcome.problems, has_moved)))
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

    fn move_batch(&self, carrier: &mut Carrier<'_>, keys: Vec<Key>, terms: Terms) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let mut moves = self.naming.moves(keys, &mut outcome.problems);
        moves.retain(|one| {
            // A key that has come since the survey may be one that it would have refused.
            let hazard = self.naming.mapping.chain(&one.key, &one.name);
            hazard
                .iter()
                .for_each(|hazard| outcome.problems.add(Problem::Clash, &one.key, hazard.to_string()));
            hazard.is_none() && one.key != one.name
        });
        let moves = rename(&mut carrier.source, moves, &mut outcome)?;
        let lots = value::lots(&mut carrier.source, &keys_at(&moves, 0..moves.len()))?;
        for batch in lots.batches {
            move_small(carrier, &moves, batch, terms, &mut outcome)?;
        }
        for big in lots.big {
            move_big(carrier, &moves[big.place], big.page_size, terms, &mut outcome)?;
        }
        Ok(outcome)
    }
}

/// Gives the moves that RENAMENX cannot make.
fn rename(client: &mut Client, moves: Vec<Move>, outcome: &mut Outcome) -> Result<Vec<Move>> {
    let is_cluster = client.site.topology().is_some();
    let (near, mut rest): (Vec<_>, Vec<_>) =
        moves.into_iter().partition(|one| !is_cluster || slot(&one.key) == slot(&one.name));
    let replies = client.ask(near.iter().map(|one| (&one.key, ("RENAMENX", &one.key, &one.name))))?;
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
    carrier: &mut Carrier<'_>,
    moves: &[Move],
    places: Vec<usize>,
    terms: Terms,
    outcome: &mut Outcome,
) -> Result<()> {
    let (dumped, declined) = carrier.dump(moves, places)?;
    declined.into_iter().for_each(|place| {
        outcome.problems.add(Problem::Unfit, &moves[place].key, "the server cannot DUMP it")
    });
    let calls = Vec::from_iter(dumped.iter().map(|each| {
        let (name, time) = (&moves[each.place].name, each.expiry.time_for(&carrier.target).unwrap_or(0));
        (
            name,
            write_script(
                &[name],
                terms.manner,
                [words(("RESTORE", name, time, &each.dump, "ABSTTL")), words(("DUMP", name))],
            ),
        )
    }));
    // Each with the DUMP of its copy, if this run made that.
    let (mut ready, mut taken) = (Vec::new(), Vec::new());
    for (each, reply) in dumped.into_iter().zip(carrier.target.query(calls)?) {
        match reply {
            Value::BulkString(copy) => ready.push((each, Some(copy))),
            Value::Nil => taken.push(each),
            // It has expired meanwhile, unless its TTL was renewed.
            _ => outcome.problems.add(Problem::Changed, &moves[each.place].key, ""),
        }
    }
    let likenesses = carrier.compare(&Vec::from_iter(taken.iter().map(|each| moves[each.place].clone())))?;
    for (each, likeness) in taken.into_iter().zip(likenesses) {
        if terms.is_done(likeness, &moves[each.place], outcome) {
            ready.push((each, None));
        }
    }
    if ready.is_empty() {
        return Ok(());
    }
    carrier.target.await_replicas()?;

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
        &mut carrier.source,
        ready.iter().map(|(each, _)| (&moves[each.place].key, &each.dump, each)).collect(),
    )?;
    let (mut stale, mut orphans) = (Vec::new(), Vec::new());
    for ((each, copy), reply) in ready.iter().zip(replies) {
        let Move { key, name } = &moves[each.place];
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
    drop_all(&mut carrier.target, stale)?;
    value::lasting(&mut carrier.target, orphans)?
        .iter()
        .for_each(|name| outcome.problems.add(Problem::Deleted, name, ""));
    Ok(())
}

fn move_big(
    carrier: &mut Carrier<'_>,
    one: &Move,
    page_size: u64,
    terms: Terms,
    outcome: &mut Outcome,
) -> Result<()> {
    carrier.source.hang_up();
    carrier.target.hang_up();
    let old = Watch::start(&mut carrier.source, &one.key)?;
    let copy = match carrier.copy_in_pieces(one, page_size, terms.manner)? {
        Copied::Written => Some(Watch::start(&mut carrier.target, &one.name)?),
        Copied::Taken if terms.is_done(carrier.compare(std::slice::from_ref(one))?[0], one, outcome) => None,
        Copied::Taken | Copied::Gone => return Ok(()),
        Copied::Changed | Copied::Unfit(_) => {
            outcome.problems.add(Problem::Changed, &one.key, "");
            return Ok(());
        }
    };
    carrier.target.await_replicas()?;
    if old.drop_key(&mut carrier.source)? {
        *if copy.is_some() { &mut outcome.written } else { &mut outcome.equal } += 1;
    } else if carrier.source.query_one(&one.key, ("EXISTS", &one.key))? {
        outcome.problems.add(Problem::Changed, &one.key, "");
        copy.map(|copy| copy.drop_key(&mut carrier.target)).transpose()?;
    } else if copy.is_some() {
        outcome.problems.add(Problem::Deleted, &one.name, "");
    }
    Ok(())
}
