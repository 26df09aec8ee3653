//! Tells whether the target holds what the source does.

use anyhow::Result;
use keyschema_compiler::RedisType;

use super::{
    Dump, Expiry, Kind, Move, batch_by_size, dumps, expiries, kinds, members,
    pages::{self, Field, MAX_ELEMENTS, Page, Reader},
    source_keys_at,
    stream::State,
    target_keys_at,
};
use crate::naming::Naming;
use keyschema_server::Client;

/// A DUMP ends in a 2-byte RDB version and an 8-byte checksum.
const DUMP_TRAILER_BYTES: usize = 10;
// The last 8 bytes of a HyperLogLog's header cache its cardinality.
const HLL_CACHE_OFFSET: usize = 8;
const HLL_HEADER_BYTES: usize = 16;

/// How a target key compares with its source key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// Equal, or absent on both sides.
    Same,
    /// Only the source has it.
    Missing,
    /// Only the target has it.
    Extra,
    /// With what differs, such as "expiry".
    Different(&'static str),
    /// A module's type whose DUMPs differ. That proves nothing, since equal values can have different DUMPs.
    Unknown,
}

impl Comparison {
    /// What the target key is.
    pub fn adjective(self) -> &'static str {
        match self {
            Self::Same => "equal",
            Self::Missing => "missing",
            Self::Extra => "extra",
            Self::Different(_) => "different",
            Self::Unknown => "not known to be equal",
        }
    }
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
    naming: &Naming<'_>,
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
            (Some(a), Some(b)) if !a.is_near(b) => Comparison::Different("expiry"),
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
    let in_source = batch_by_size(source, &source_keys_at(moves, both.iter().copied()))?;
    groups.extend(in_source.big.iter().map(|big| (vec![both[big.index]], big.page_size)));
    for batch in in_source.batches {
        // The target's value may be far bigger than the source's.
        let in_target = batch_by_size(target, &target_keys_at(moves, batch.iter().map(|&at| both[at])))?;
        groups.extend(in_target.big.iter().map(|big| (vec![both[batch[big.index]]], big.page_size)));
        for small in in_target.batches {
            let indexes = Vec::from_iter(small.into_iter().map(|at| both[batch[at]]));
            let dumps = dump_bodies(source, source_keys_at(moves, indexes.clone()))?
                .into_iter()
                .zip(dump_bodies(target, target_keys_at(moves, indexes.clone()))?);
            let unsettled = indexes
                .into_iter()
                .zip(dumps)
                .filter(|(index, (a, b))| a.is_none() || a != b || moves[*index].holds_keys);
            groups.push((unsettled.map(|(index, _)| index).collect(), MAX_ELEMENTS));
        }
    }
    for (indexes, page_size) in groups {
        let moves = Vec::from_iter(indexes.iter().map(|&index| &moves[index]));
        for (index, comparison) in
            indexes.into_iter().zip(compare_contents(source, target, naming, &moves, page_size, depth)?)
        {
            comparisons[index] = comparison;
        }
    }
    Ok(comparisons)
}

/// Compares one big key with its copy, ignoring their expiry.
pub fn have_same_contents(
    source: &mut Client,
    target: &mut Client,
    naming: &Naming<'_>,
    mv: &Move,
    page_size: u64,
) -> Result<bool> {
    Ok(compare_contents(source, target, naming, &[mv], page_size, Depth::Whole)? == [Comparison::Same])
}

/// DUMPs without their trailer. Equal bodies mean equal values, but different ones prove nothing.
fn dump_bodies(client: &mut Client, keys: Vec<&[u8]>) -> Result<Vec<Option<Vec<u8>>>> {
    let body = |dump| {
        let Dump::Of(mut bytes, _) = dump else { return None };
        bytes.truncate(bytes.len().checked_sub(DUMP_TRAILER_BYTES)?);
        Some(bytes)
    };
    Ok(dumps(client, &keys)?.into_iter().map(body).collect())
}

/// Two values that are being read side by side.
struct ReaderPair<'k> {
    index: usize,
    readers: [Reader<'k>; 2],
}

fn compare_contents(
    source: &mut Client,
    target: &mut Client,
    naming: &Naming<'_>,
    moves: &[&Move],
    page_size: u64,
    depth: Depth,
) -> Result<Vec<Comparison>> {
    let (source_keys, target_keys): (Vec<_>, Vec<_>) =
        moves.iter().map(|mv| (&mv.source_key[..], &mv.target_key[..])).unzip();
    let mut renamed = Vec::new();
    let (mut comparisons, mut ordered, mut unordered) = (Vec::new(), Vec::new(), Vec::new());
    for (index, kinds) in
        kinds(source, &source_keys)?.into_iter().zip(kinds(target, &target_keys)?).enumerate()
    {
        let (source_key, target_key) = (source_keys[index], target_keys[index]);
        let stream = Some(Kind::Known(RedisType::Stream));
        if kinds.0 == stream && kinds.1 == stream {
            let comparison = State::read(source, source_key)?.comparison(&State::read(target, target_key)?);
            if comparison != Comparison::Same || depth == Depth::StreamGroups {
                comparisons.push(comparison);
                continue;
            }
        }
        comparisons.push(match kinds {
            (None, None) => Comparison::Same,
            (_, None) => Comparison::Missing,
            (None, _) => Comparison::Extra,
            (a, b) if a != b => Comparison::Different("type"),
            (Some(kind), _) => {
                match Reader::new(source_key, &kind, page_size).zip(Reader::new(target_key, &kind, page_size))
                {
                    None => Comparison::Unknown,
                    Some((mut in_source, in_target))
                        if moves[index].holds_keys && members::can_be_in(in_source.kind) =>
                    {
                        in_source.naming = Some(naming);
                        renamed.push((index, [in_source, in_target]));
                        Comparison::Same
                    }
                    Some((in_source, in_target)) => {
                        let list = if matches!(in_source.kind, RedisType::Hash | RedisType::Set) {
                            &mut unordered
                        } else {
                            &mut ordered
                        };
                        list.push(ReaderPair { index, readers: [in_source, in_target] });
                        Comparison::Same
                    }
                }
            }
        });
    }
    let (indexes, renamed): (Vec<_>, _) = renamed.into_iter().unzip();
    for (index, comparison) in indexes.into_iter().zip(members::compare(source, target, renamed)?) {
        comparisons[index] = comparison;
    }
    let mut unequal = Vec::new();
    while !ordered.is_empty() {
        let in_source = pages::read(source, ordered.iter_mut().map(|open| &mut open.readers[0]))?;
        let in_target = pages::read(target, ordered.iter_mut().map(|open| &mut open.readers[1]))?;
        let mut agreements =
            in_source.iter().zip(&in_target).map(|(in_source, in_target)| are_equal(in_source, in_target));
        ordered.retain(|open| {
            let agrees = agreements.next() == Some(true);
            if !agrees {
                unequal.push(open.index);
            }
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
                if !agrees {
                    unequal.push(open.index);
                }
                agrees && !open.readers[side].is_done
            });
        }
    }
    for index in unequal {
        comparisons[index] = Comparison::Different("contents");
    }
    Ok(comparisons)
}

fn are_equal(a: &Page, b: &Page) -> bool {
    let parse_json = |page: &Page| {
        if let Page::Document(text) = page {
            serde_json::from_slice::<serde_json::Value>(text).ok()
        } else {
            None
        }
    };
    // PFCOUNT keeps its last result in the header of a HyperLogLog.
    if let (Page::Text(a), Page::Text(b)) = (a, b)
        && a.len() >= HLL_HEADER_BYTES
        && matches!(a[..HLL_CACHE_OFFSET], [b'H', b'Y', b'L', b'L', 0 | 1, 0, 0, 0])
    {
        return b.starts_with(&a[..HLL_CACHE_OFFSET])
            && b.get(HLL_HEADER_BYTES..) == Some(&a[HLL_HEADER_BYTES..]);
    }
    // Servers differ in the order of an object's members.
    a == b || parse_json(a).is_some_and(|a| Some(a) == parse_json(b))
}

/// For each `(key, page)` of a hash or a set, whether `key` contains everything in the page.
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
        if let Page::Fields(expected) = &pages[index].1 {
            let found = expected.iter().zip(client.decode::<Vec<Option<Vec<u8>>>>(reply)?);
            let actual = found.filter_map(|(field, value)| {
                Some(Field { name: field.name.clone(), value: value?, expiry: Expiry::Never })
            });
            hashes.push((index, expected, Vec::from_iter(actual)));
        } else {
            agreements[index] = !client.decode::<Vec<bool>>(reply)?.contains(&false);
        }
    }
    pages::read_field_expiries(
        client,
        hashes.iter_mut().map(|(index, _, actual)| (pages[*index].0, actual)).collect(),
    )?;
    for (index, expected, actual) in hashes {
        agreements[index] = expected.len() == actual.len()
            && expected.iter().zip(actual).all(|(a, b)| a.value == b.value && a.expiry.is_near(b.expiry));
    }
    Ok(agreements)
}
