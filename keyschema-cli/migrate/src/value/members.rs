//! Values that are the names of keys, and so are renamed with them.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use anyhow::Result;
use keyschema_compiler::RedisType;
use keyschema_server::{Client, Key, Script, words};

use super::{
    Comparison, Expiry, Move, kinds,
    pages::{self, MAX_ELEMENTS, Page, Reader},
};
use crate::{job::MAX_PASSES, naming::Naming};

static RENAME: Script = Script::new(include_str!("rename_members.lua"));

pub fn can_be_in(kind: RedisType) -> bool {
    matches!(kind, RedisType::String | RedisType::Hash | RedisType::List | RedisType::Set | RedisType::Zset)
}

/// The values of `page`, each with what else identifies its element: a field, a score, or its index if `page` starts at
/// `first`.
fn elements(page: Page, first: usize) -> Vec<(Vec<u8>, Key, Expiry)> {
    let indexed = |values: Vec<Key>| {
        (first..).zip(values).map(|(index, value)| (index.to_string().into(), value, Expiry::Never)).collect()
    };
    match page {
        Page::Text(text) => indexed(vec![text]),
        Page::Items(items) => indexed(items),
        Page::Members(members) => {
            members.into_iter().map(|member| (Vec::new(), member, Expiry::Never)).collect()
        }
        Page::Scores(scores) => scores
            .into_iter()
            .map(|(score, member)| (score.to_string().into(), member, Expiry::Never))
            .collect(),
        Page::Fields(fields) => {
            fields.into_iter().map(|field| (field.name, field.value, field.expiry)).collect()
        }
        Page::Entries(_) | Page::Document(_) | Page::Vectors(..) => Vec::new(),
    }
}

/// Compares pairs of a source key, read through the renames, and its copy. Renaming changes the order of elements, so
/// a hash of each is kept.
pub fn compare(
    source: &mut Client,
    target: &mut Client,
    mut pairs: Vec<[Reader<'_>; 2]>,
) -> Result<Vec<Comparison>> {
    let (hasher, mut sides) = (RandomState::new(), Vec::new());
    for (side, client) in [source, target].into_iter().enumerate() {
        let mut contents = vec![HashMap::new(); pairs.len()];
        let mut open = Vec::from_iter(pairs.iter_mut().map(|pair| &mut pair[side]).zip(&mut contents));
        while !open.is_empty() {
            let pages = pages::read(client, open.iter_mut().map(|(reader, _)| &mut **reader))?;
            for ((_, contents), page) in open.iter_mut().zip(pages) {
                let lasting =
                    elements(page, contents.len()).into_iter().filter(|(.., expiry)| !expiry.is_imminent());
                contents
                    .extend(lasting.map(|(place, value, expiry)| (hasher.hash_one((place, value)), expiry)));
            }
            open.retain(|(reader, _)| !reader.is_done);
        }
        sides.push(contents);
    }
    let compare = |(a, b): (&HashMap<u64, Expiry>, &HashMap<u64, Expiry>)| {
        let is_in_both =
            |(hash, expiry): (&u64, &Expiry)| b.get(hash).is_some_and(|&other| expiry.is_near(other));
        if a.len() == b.len() && a.iter().all(is_in_both) {
            Comparison::Same
        } else {
            Comparison::Different("contents")
        }
    };
    Ok(sides[0].iter().zip(&sides[1]).map(compare).collect())
}

/// Renames the elements of the source keys where they are. Returns the indexes of the keys that have changed, and of
/// those that still hold an old name.
pub fn rename_in_place(client: &mut Client, naming: &Naming<'_>, moves: &[&Move]) -> Result<[Vec<usize>; 2]> {
    let (mut changed, mut unfinished) = (None, Vec::from_iter(0..moves.len()));
    // A lap can miss elements, since renaming reorders them.
    for _ in 0..MAX_PASSES {
        let keys = Vec::from_iter(unfinished.drain(..).map(|index| (index, &moves[index].source_key[..])));
        let kinds = kinds(client, &Vec::from_iter(keys.iter().map(|(_, key)| *key)))?;
        let reader = |((index, key), kind): ((usize, _), Option<_>)| {
            Some((index, Reader::new(key, &kind?, MAX_ELEMENTS)?, 0))
        };
        let mut open = Vec::from_iter(keys.into_iter().zip(kinds).filter_map(reader));
        while !open.is_empty() {
            let (pages, mut calls) =
                (pages::read(client, open.iter_mut().map(|(_, reader, _)| reader))?, Vec::new());
            for ((index, reader, seen), page) in open.iter_mut().zip(pages) {
                let elements = elements(page, *seen);
                *seen += elements.len();
                let renamed =
                    elements.into_iter().map(|(place, old, _)| (place, naming.renamed(old.clone()), old));
                let renamed = Vec::from_iter(renamed.filter(|(_, new, old)| new != old));
                if !renamed.is_empty() {
                    unfinished.push(*index);
                    calls.push((
                        reader.key,
                        words((1, reader.key, client.deployment.has_field_expiry, renamed)),
                    ));
                }
            }
            for reply in RENAME.ask(client, &calls)? {
                client.decode::<()>(reply)?;
            }
            open.retain(|(_, reader, _)| !reader.is_done);
        }
        unfinished.sort_unstable();
        unfinished.dedup();
        changed.get_or_insert_with(|| unfinished.clone());
    }
    Ok([changed.unwrap_or_default(), unfinished])
}
