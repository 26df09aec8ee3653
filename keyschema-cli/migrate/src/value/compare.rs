//! Tells whether the target holds what the source does.

use anyhow::Result;
use keyschema_compiler::RedisType;

use super::{
    Dump, Expiry, Kind, Move, batch_by_size, dumps, expiries, kinds,
    pages::{self, Field, MAX_ELEMENTS, Page, Reader},
    source_keys_at,
    stream::State,
    target_keys_at,
};
use keyschema_server::Client;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// Also if neither has it.
    Same,
    Missing,
    Extra,
    /// In this respect.
    Different(&'static str),
    /// A module's type whose DUMPs differ, which equal values' can.
    Unknown,
}

impl Comparison {
    /// Of two streams with the same last id.
    pub const OTHER_GROUPS: Self = Self::Different("consumer groups or settings");
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Whole,
    /// Takes the entries of streams as equal.
    StreamGroups,
}

pub fn compare(
    source: &mut Client,
    target: &mut Client,
    moves: &[Move],
    depth: Depth,
) -> Result<Vec<Comparison>> {
    let all = 0..moves.len();
    let times = expiries(source, &source_keys_at(moves, all.clone()))?
        .into_iter()
        .zip(expiries(target, &target_keys_at(moves, all))?);
    let (mut comparisons, mut both) = (Vec::new(), Vec::new());
    for (index, times) in times.enumerate() {
        comparisons.push(match times {
            (Some(one), Some(other)) if !one.is_near(other) => Comparison::Different("expiry"),
            (Some(only), None) if !only.is_imminent() => Comparison::Missing,
            (None, Some(only)) if !only.is_imminent() => Comparison::Extra,
            (Some(_), Some(_)) => {
                both.push(index);
                Comparison::Same
            }
            _ => Comparison::Same,
        });
    }

    let mut groups = Vec::new();
    let ours = batch_by_size(source, &source_keys_at(moves, both.iter().copied()))?;
    groups.extend(ours.big.iter().map(|big| (vec![both[big.index]], big.page_size)));
    for batch in ours.batches {
        // The other value may be far bigger.
        let theirs = batch_by_size(target, &target_keys_at(moves, batch.iter().map(|&at| both[at])))?;
        groups.extend(theirs.big.iter().map(|big| (vec![both[batch[big.index]]], big.page_size)));
        for small in theirs.batches {
            let indexes = Vec::from_iter(small.into_iter().map(|at| both[batch[at]]));
            let dumps = bodies(source, source_keys_at(moves, indexes.clone()))?
                .into_iter()
                .zip(bodies(target, target_keys_at(moves, indexes.clone()))?);
            let unsettled =
                indexes.into_iter().zip(dumps).filter(|(_, (one, other))| one.is_none() || one != other);
            groups.push((unsettled.map(|(index, _)| index).collect(), MAX_ELEMENTS));
        }
    }
    for (indexes, page_size) in groups {
        let pairs = Vec::from_iter(
            indexes.iter().map(|&index| (&moves[index].source_key[..], &moves[index].target_key[..])),
        );
        for (index, comparison) in
            indexes.into_iter().zip(compare_contents(source, target, &pairs, page_size, depth)?)
        {
            comparisons[index] = comparison;
        }
    }
    Ok(comparisons)
}

/// Of one big key and its copy, whatever their expiry.
pub fn have_same_contents(
    source: &mut Client,
    target: &mut Client,
    pair: (&[u8], &[u8]),
    page_size: u64,
) -> Result<bool> {
    Ok(compare_contents(source, target, &[pair], page_size, Depth::Whole)? == [Comparison::Same])
}

/// DUMPs without their version and checksum. Equal ones mean equal values; others mean nothing.
fn bodies(client: &mut Client, keys: Vec<&[u8]>) -> Result<Vec<Option<Vec<u8>>>> {
    let body = |dump| {
        let Dump::Of(mut bytes) = dump else { return None };
        bytes.truncate(bytes.len().checked_sub(10)?);
        Some(bytes)
    };
    Ok(dumps(client, &keys)?.into_iter().map(body).collect())
}

/// Two values that are being read side by side.
struct Open<'k> {
    index: usize,
    readers: [Reader<'k>; 2],
}

fn compare_contents(
    source: &mut Client,
    target: &mut Client,
    pairs: &[(&[u8], &[u8])],
    page_size: u64,
    depth: Depth,
) -> Result<Vec<Comparison>> {
    let (keys, names): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let (mut comparisons, mut ordered, mut unordered) = (Vec::new(), Vec::new(), Vec::new());
    for (index, kinds) in kinds(source, &keys)?.into_iter().zip(kinds(target, &names)?).enumerate() {
        let (key, name) = pairs[index];
        let stream = Some(Kind::Known(RedisType::Stream));
        if kinds.0 == stream && kinds.1 == stream {
            let comparison = State::read(source, key)?.comparison(&State::read(target, name)?);
            if comparison != Comparison::Same || depth == Depth::StreamGroups {
                comparisons.push(comparison);
                continue;
            }
        }
        comparisons.push(match kinds {
            (None, None) => Comparison::Same,
            (_, None) => Comparison::Missing,
            (None, _) => Comparison::Extra,
            (one, other) if one != other => Comparison::Different("type"),
            (Some(kind), _) => {
                match Reader::new(key, &kind, page_size).zip(Reader::new(name, &kind, page_size)) {
                    None => Comparison::Unknown,
                    Some((ours, theirs)) => {
                        let list = if matches!(ours.kind, RedisType::Hash | RedisType::Set) {
                            &mut unordered
                        } else {
                            &mut ordered
                        };
                        list.push(Open { index, readers: [ours, theirs] });
                        Comparison::Same
                    }
                }
            }
        });
    }
    let mut unequal = Vec::new();
    while !ordered.is_empty() {
        let ours = pages::read(source, ordered.iter_mut().map(|open| &mut open.readers[0]))?;
        let theirs = pages::read(target, ordered.iter_mut().map(|open| &mut open.readers[1]))?;
        let mut agreements = ours.iter().zip(&theirs).map(|(ours, theirs)| are_equal(ours, theirs));
        ordered.retain(|open| {
            let agrees = agreements.next() == Some(true);
            unequal.extend((!agrees).then_some(open.index));
            agrees && !open.readers[0].is_done
        });
    }
    // Each must have all that the other has. Lengths would not do, since they count fields that have expired.
    let clients = &mut [source, target];
    for side in [0, 1] {
        let mut open = Vec::from_iter(&mut unordered);
        while !open.is_empty() {
            let pages = pages::read(clients[side], open.iter_mut().map(|open| &mut open.readers[side]))?;
            let others = open.iter().map(|open| open.readers[1 - side].key);
            let mut agreements = are_contained(clients[1 - side], others.zip(pages).collect())?.into_iter();
            open.retain(|open| {
                let agrees = agreements.next() == Some(true);
                unequal.extend((!agrees).then_some(open.index));
                agrees && !open.readers[side].is_done
            });
        }
    }
    unequal.into_iter().for_each(|index| comparisons[index] = Comparison::Different("contents"));
    Ok(comparisons)
}

fn are_equal(one: &Page, other: &Page) -> bool {
    let tree = |page: &Page| {
        if let Page::Document(text) = page {
            serde_json::from_slice::<serde_json::Value>(text).ok()
        } else {
            None
        }
    };
    // PFCOUNT keeps its last result in the header of a HyperLogLog.
    if let (Page::Text(one), Page::Text(other)) = (one, other)
        && one.len() >= 16
        && matches!(one[..8], [b'H', b'Y', b'L', b'L', 0 | 1, 0, 0, 0])
    {
        return other.starts_with(&one[..8]) && other.get(16..) == Some(&one[16..]);
    }
    // Servers differ in the order of an object's members.
    one == other || tree(one).is_some_and(|one| Some(one) == tree(other))
}

/// For each page of a hash or a set, whether the key beside it has all that the page holds.
fn are_contained(client: &mut Client, mut pages: Vec<(&[u8], Page)>) -> Result<Vec<bool>> {
    for (_, page) in &mut pages {
        if let Page::Fields(fields) = page {
            fields.retain(|field| !field.expiry.is_imminent());
        }
    }
    let lookups = pages.iter().enumerate().filter_map(|(index, (key, page))| match page {
        Page::Fields(fields) if !fields.is_empty() => {
            Some((index, ("HMGET", *key, Vec::from_iter(fields.iter().map(|field| &field.name)))))
        }
        Page::Members(members) if !members.is_empty() => {
            Some((index, ("SMISMEMBER", *key, Vec::from_iter(members))))
        }
        _ => None,
    });
    let lookups = Vec::from_iter(lookups);
    let replies = client.ask(lookups.iter().map(|(_, command)| (command.1, command)))?;
    let (mut agreements, mut hashes) = (vec![true; pages.len()], Vec::new());
    for (&(index, _), reply) in lookups.iter().zip(replies) {
        if let Page::Fields(ours) = &pages[index].1 {
            let found = ours.iter().zip(client.decode::<Vec<Option<Vec<u8>>>>(reply)?);
            let theirs = found.filter_map(|(field, value)| {
                Some(Field { name: field.name.clone(), value: value?, expiry: Expiry::Never })
            });
            hashes.push((index, ours, Vec::from_iter(theirs)));
        } else {
            agreements[index] = !client.decode::<Vec<bool>>(reply)?.contains(&false);
        }
    }
    pages::read_field_expiries(
        client,
        hashes.iter_mut().map(|(index, _, theirs)| (pages[*index].0, theirs)).collect(),
    )?;
    for (index, ours, theirs) in hashes {
        agreements[index] = ours.len() == theirs.len()
            && ours
                .iter()
                .zip(theirs)
                .all(|(one, other)| one.value == other.value && one.expiry.is_near(other.expiry));
    }
    Ok(agreements)
}
