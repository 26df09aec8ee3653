//! The commands that build a value, for a key that is too big for RESTORE or a target that refuses its format.

use anyhow::Result;
use keyschema_compiler::RedisType;

use super::{
    Dump, Expiry, Kind, Move, batch_by_size, dumps, is_declined, kinds,
    pages::{self, MAX_ELEMENTS, Page, Reader},
    stream::{Builder, State},
};
use crate::naming::Naming;
use keyschema_server::{Client, Words, words};

pub struct Rebuild<'k> {
    reader: Reader<'k>,
    target_key: &'k [u8],
    stream: Option<Builder>,
}

impl<'k> Rebuild<'k> {
    /// Prepares to build the value of `source_key` under `target_key`. `None` if the target has no commands that
    /// build this type.
    pub fn new(
        [source, target]: [&mut Client; 2],
        naming: &'k Naming<'k>,
        Move { source_key, target_key, holds_keys, .. }: &'k Move,
        kind: &Kind,
        page_size: Option<u64>,
    ) -> Result<Option<Self>> {
        let reader = Reader::new(source_key, kind, page_size.unwrap_or(MAX_ELEMENTS));
        let Some(mut reader) = reader.filter(|_| kind.can_be_rebuilt(target)) else { return Ok(None) };
        reader.naming = holds_keys.then_some(naming);
        let state =
            (reader.kind == RedisType::Stream).then(|| State::read(source, source_key)).transpose()?;
        Ok(Some(Self { reader, target_key, stream: state.map(Builder::new) }))
    }

    pub fn is_done(&self) -> bool {
        self.reader.is_done
    }

    /// Reads the next page of each rebuild, and returns the commands that write it. A finished rebuild gets none.
    pub fn advance(source: &mut Client, target: &Client, rebuilds: &mut [Self]) -> Result<Vec<Vec<Words>>> {
        let open = Vec::from_iter((0..rebuilds.len()).filter(|&index| !rebuilds[index].is_done()));
        let pages = pages::read(
            source,
            rebuilds.iter_mut().map(|rebuild| &mut rebuild.reader).filter(|reader| !reader.is_done),
        )?;
        let mut commands = vec![Vec::new(); rebuilds.len()];
        for (index, page) in open.into_iter().zip(pages) {
            commands[index] = rebuilds[index].commands(page, target);
        }
        Ok(commands)
    }

    fn commands(&mut self, page: Page, target: &Client) -> Vec<Words> {
        let target_key = self.target_key;
        // A scan can give more than it was asked for, and a script takes only so many arguments at once.
        let chunked = |command: &str, arguments: Words| {
            Vec::from_iter(
                arguments.chunks(2 * MAX_ELEMENTS as usize).map(|chunk| words((command, target_key, chunk))),
            )
        };
        match page {
            Page::Text(text) => vec![words(("APPEND", target_key, text))],
            Page::Items(items) => chunked("RPUSH", items),
            Page::Members(members) => chunked("SADD", members),
            Page::Scores(scores) => chunked("ZADD", words(scores)),
            Page::Fields(fields) => {
                let mut commands = chunked(
                    "HSET",
                    words(Vec::from_iter(fields.iter().map(|field| (&field.name, &field.value)))),
                );
                commands.extend(fields.iter().filter_map(|field| {
                    Some(words((
                        "HPEXPIREAT",
                        target_key,
                        field.expiry.time_for(target)?,
                        "FIELDS",
                        1,
                        &field.name,
                    )))
                }));
                commands
            }
            Page::Entries(entries) => {
                let mut commands =
                    self.stream.as_mut().map(|stream| stream.add(target_key, entries)).unwrap_or_default();
                let finished = self.stream.take_if(|_| self.reader.is_done);
                commands.extend(
                    finished.into_iter().flat_map(|stream| stream.finish(target_key, &target.deployment)),
                );
                commands
            }
            // It is empty if the key has gone.
            Page::Document(text) => {
                Vec::from_iter((!text.is_empty()).then(|| words(("JSON.SET", target_key, "$", text))))
            }
            Page::Vectors(..) => unreachable!("a vector set is only compared"),
        }
    }
}

/// The indexes of the keys that the target cannot hold whole, each with a description such as "a hash whose fields
/// have TTLs". Nothing is stored at the target.
pub fn obstacles(source: &mut Client, target: &mut Client, moves: &[&Move]) -> Result<Vec<(usize, String)>> {
    if source.deployment.lacks_modules_and_field_expiry {
        return Ok(Vec::new());
    }
    let keys = Vec::from_iter(moves.iter().map(|mv| &mv.source_key[..]));
    let (mut found, mut hashes, mut probed) = (Vec::new(), Vec::new(), Vec::<(Kind, bool)>::new());
    for (index, kind) in kinds(source, &keys)?.into_iter().enumerate() {
        let obstacle = match &kind {
            Some(Kind::Known(RedisType::Hash))
                if source.deployment.has_field_expiry && !target.deployment.has_field_expiry =>
            {
                hashes.push(index);
                None
            }
            Some(Kind::Known(RedisType::Stream)) if source.deployment.has_xcfgset_or_xnack => {
                State::read(source, keys[index])?.obstacle().map(str::to_owned)
            }
            Some(kind) if !kind.can_be_rebuilt(target) => Some(format!("a {}", kind.noun())),
            _ => None,
        };
        let Some((obstacle, kind)) = obstacle.zip(kind) else { continue };
        let is_restorable = match probed.iter().find(|(known, _)| *known == kind) {
            Some(&(_, is_restorable)) => is_restorable,
            None => can_restore(source, target, moves[index])?,
        };
        probed.push((kind, is_restorable));
        // A big stream is never restored whole.
        if !is_restorable || !batch_by_size(source, &keys[index..=index])?.big.is_empty() {
            found.push((index, format!("{obstacle}, which the target cannot restore")));
        }
    }
    let by_size = batch_by_size(source, &Vec::from_iter(hashes.iter().map(|&index| keys[index])))?;
    let big = by_size.big.into_iter().map(|big| (vec![big.index], big.page_size));
    for (batch, page_size) in by_size.batches.into_iter().map(|batch| (batch, MAX_ELEMENTS)).chain(big) {
        let reader =
            |index| Some((index, Reader::new(keys[index], &Kind::Known(RedisType::Hash), page_size)?));
        let mut open = Vec::from_iter(batch.into_iter().filter_map(|at| reader(hashes[at])));
        while !open.is_empty() {
            let mut pages = pages::read(source, open.iter_mut().map(|(_, reader)| reader))?.into_iter();
            open.retain(|(index, reader)| {
                let expires = matches!(pages.next(), Some(Page::Fields(fields)) if fields.iter().any(|field| field.expiry != Expiry::Never));
                if expires {
                    found.push((*index, "a hash whose fields have TTLs, which the target does not support".to_owned()));
                }
                !expires && !reader.is_done
            });
        }
    }
    Ok(found)
}

/// Restores the value as one that has long expired: the server reads it, and stores nothing.
fn can_restore(source: &mut Client, target: &mut Client, mv: &Move) -> Result<bool> {
    let dump = match dumps(source, &[&mv.source_key])?.remove(0) {
        Dump::Gone => return Ok(true),
        Dump::Of(dump, _) if target.deployment.has_restore => dump,
        _ => return Ok(false),
    };
    let probe = &[&mv.target_key[..], b":keyschema-probe"].concat();
    let reply = target.ask([(probe, ("RESTORE", probe, 1, dump, "ABSTTL"))])?.remove(0);
    if is_declined(&reply) { Ok(false) } else { target.decode(reply).map(|()| true) }
}
