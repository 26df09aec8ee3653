//! Reads values with their types' own commands.

use anyhow::Result;
use keyschema_compiler::RedisType;
use redis::Value;

use super::{Expiry, Kind, PIECE_BYTES, batch_by_size, kinds, stream::Id};
use crate::naming::Naming;
use keyschema_server::{Client, Words, words};

pub const MAX_ELEMENTS: u64 = 1000;
/// How much of a value a sample reads.
const SAMPLE_ELEMENTS: u64 = 100;
const SAMPLE_BYTES: u64 = 16 << 10;

type Bytes = Vec<u8>;

/// A piece of a value.
#[derive(PartialEq)]
pub enum Page {
    Text(Bytes),
    Fields(Vec<Field>),
    Items(Vec<Bytes>),
    Members(Vec<Bytes>),
    Scores(Vec<(f64, Bytes)>),
    Entries(Vec<(Id, Vec<Bytes>)>),
    Document(Bytes),
    /// All names in a vector set, sorted, and then each one's vector and attributes.
    Vectors(Vec<Bytes>, Vec<Value>),
}

impl Page {
    /// The texts that a family's `value` describes.
    fn values_mut(&mut self) -> Vec<&mut Bytes> {
        match self {
            Self::Text(text) => vec![text],
            Self::Items(values) | Self::Members(values) => values.iter_mut().collect(),
            Self::Scores(scores) => scores.iter_mut().map(|(_, member)| member).collect(),
            Self::Fields(fields) => fields.iter_mut().map(|field| &mut field.value).collect(),
            Self::Entries(_) | Self::Document(_) | Self::Vectors(..) => Vec::new(),
        }
    }

    /// The texts that a family's `value` describes, and all others.
    pub fn into_texts(mut self) -> (Vec<Bytes>, Vec<Bytes>) {
        let values = self.values_mut().into_iter().map(std::mem::take).collect();
        let others = match self {
            Self::Fields(fields) => fields.into_iter().map(|field| field.name).collect(),
            Self::Entries(entries) => entries.into_iter().flat_map(|(_, texts)| texts).collect(),
            Self::Document(text) => vec![text],
            Self::Vectors(names, _) => names,
            _ => Vec::new(),
        };
        (values, others)
    }
}

#[derive(PartialEq)]
pub struct Field {
    pub name: Bytes,
    pub value: Bytes,
    pub expiry: Expiry,
}

/// How far a value has been read.
pub struct Reader<'k> {
    pub key: &'k [u8],
    pub kind: RedisType,
    page_size: u64,
    /// An index or a cursor.
    offset: u64,
    last_entry: Option<Id>,
    pub is_done: bool,
    /// Gives the values their new names, if they are keys.
    pub naming: Option<&'k Naming<'k>>,
}

impl<'k> Reader<'k> {
    /// `None` if no command gives all that a value of this kind holds.
    pub fn new(key: &'k [u8], kind: &Kind, page_size: u64) -> Option<Self> {
        let &Kind::Known(known) = kind else { return None };
        let page_size = if known == RedisType::String { PIECE_BYTES } else { page_size };
        (kind.length_command().is_some() || matches!(known, RedisType::Json | RedisType::VectorSet))
            .then_some(Self {
                key,
                kind: known,
                page_size,
                offset: 0,
                last_entry: None,
                is_done: false,
                naming: None,
            })
    }

    fn request(&self) -> Words {
        let (key, first, last) = (self.key, self.offset, self.offset + self.page_size - 1);
        match self.kind {
            RedisType::String => words(("GETRANGE", key, first, last)),
            RedisType::Hash => words(("HSCAN", key, first, "COUNT", self.page_size)),
            RedisType::List => words(("LRANGE", key, first, last)),
            RedisType::Set => words(("SSCAN", key, first, "COUNT", self.page_size)),
            RedisType::Zset => words(("ZRANGE", key, first, last, "WITHSCORES")),
            RedisType::Stream => {
                words(("XRANGE", key, Id::after(self.last_entry), "+", "COUNT", self.page_size))
            }
            RedisType::VectorSet => words(("VRANDMEMBER", key, i32::MAX)),
            _ => words(("JSON.GET", key)),
        }
    }

    fn parse_page(&mut self, client: &mut Client, reply: Value) -> Result<Page> {
        Ok(match self.kind {
            RedisType::String => Page::Text(self.advance_offset(client.decode(reply)?)),
            RedisType::List => Page::Items(self.advance_offset(client.decode(reply)?)),
            RedisType::Zset => {
                let pairs: Vec<(Bytes, f64)> = self.advance_offset(client.decode(reply)?);
                Page::Scores(pairs.into_iter().map(|(member, score)| (score, member)).collect())
            }
            RedisType::Set => Page::Members(self.advance_cursor(client.decode(reply)?)),
            RedisType::Hash => {
                let pairs: Vec<(Bytes, Bytes)> = self.advance_cursor(client.decode(reply)?);
                Page::Fields(
                    pairs
                        .into_iter()
                        .map(|(name, value)| Field { name, value, expiry: Expiry::Never })
                        .collect(),
                )
            }
            RedisType::Stream => {
                let entries: Vec<Value> = self.advance_offset(client.decode(reply)?);
                let entries: Vec<(Id, _)> =
                    entries.into_iter().map(|entry| client.decode(entry)).collect::<Result<_>>()?;
                self.last_entry = entries.last().map(|(id, _)| *id);
                self.is_done |= self.last_entry == Some(Id::LAST);
                Page::Entries(entries)
            }
            RedisType::VectorSet => {
                let (key, mut names) = (self.key, client.decode::<Vec<Bytes>>(reply)?);
                names.sort();
                let details = names
                    .iter()
                    .flat_map(|name| [words(("VEMB", key, name, "RAW")), words(("VGETATTR", key, name))]);
                let details = client.query(details.map(|command| (key, command)))?;
                self.is_done = true;
                Page::Vectors(names, details)
            }
            _ => {
                self.is_done = true;
                Page::Document(client.decode(reply)?)
            }
        })
    }

    fn advance_offset<T>(&mut self, elements: Vec<T>) -> Vec<T> {
        self.offset += elements.len() as u64;
        self.is_done = (elements.len() as u64) < self.page_size;
        elements
    }

    fn advance_cursor<T>(&mut self, (cursor, elements): (u64, T)) -> T {
        (self.offset, self.is_done) = (cursor, cursor == 0);
        elements
    }
}

/// Reads the next page of each reader, in one pipeline.
pub fn read<'r, 'k: 'r>(
    client: &mut Client,
    readers: impl IntoIterator<Item = &'r mut Reader<'k>>,
) -> Result<Vec<Page>> {
    let mut readers = Vec::from_iter(readers);
    let replies = client.ask(readers.iter().map(|reader| (reader.key, reader.request())))?;
    let mut pages: Vec<_> = readers
        .iter_mut()
        .zip(replies)
        .map(|(reader, reply)| reader.parse_page(client, reply))
        .collect::<Result<_>>()?;
    for (naming, page) in
        readers.iter().zip(&mut pages).filter_map(|(reader, page)| Some((reader.naming?, page)))
    {
        for value in page.values_mut() {
            *value = naming.renamed(std::mem::take(value));
        }
    }
    let hashes = readers.iter().zip(&mut pages).filter_map(|(reader, page)| match page {
        Page::Fields(fields) => Some((reader.key, fields)),
        _ => None,
    });
    read_field_expiries(client, hashes.collect())?;
    Ok(pages)
}

/// Passes the start of each value to `visit`, with the index of its key.
pub fn read_starts(client: &mut Client, keys: &[&[u8]], mut visit: impl FnMut(usize, Page)) -> Result<()> {
    let (kinds, sized) = (kinds(client, keys)?, batch_by_size(client, keys)?);
    let big = sized.big.into_iter().map(|big| (vec![big.index], big.page_size.min(SAMPLE_ELEMENTS)));
    for (batch, page_size) in sized.batches.into_iter().map(|batch| (batch, SAMPLE_ELEMENTS)).chain(big) {
        let reader = |index: usize| {
            let mut reader = Reader::new(keys[index], kinds[index].as_ref()?, page_size)?;
            match reader.kind {
                RedisType::String => reader.page_size = SAMPLE_BYTES,
                RedisType::VectorSet => return None,
                _ => {}
            }
            Some((index, reader))
        };
        let (indexes, mut readers): (Vec<_>, Vec<_>) = batch.into_iter().filter_map(reader).unzip();
        indexes.into_iter().zip(read(client, &mut readers)?).for_each(|(index, page)| visit(index, page));
    }
    Ok(())
}

/// Sets each field's expiry, and drops the fields that are gone.
pub fn read_field_expiries(client: &mut Client, mut hashes: Vec<(&[u8], &mut Vec<Field>)>) -> Result<()> {
    hashes.retain(|(_, fields)| client.deployment.has_field_expiry && !fields.is_empty());
    let requests = hashes.iter().map(|(key, fields)| {
        (
            key,
            (
                "HPEXPIRETIME",
                key,
                "FIELDS",
                fields.len(),
                Vec::from_iter(fields.iter().map(|field| &field.name)),
            ),
        )
    });
    let replies: Vec<Vec<i64>> = client.query(requests)?;
    for ((_, fields), times) in hashes.into_iter().zip(replies) {
        let mut expiries =
            times.into_iter().map(|time| Expiry::from_reply(time, -client.deployment.clock_offset));
        fields.retain_mut(|field| expiries.next().flatten().map(|expiry| field.expiry = expiry).is_some());
    }
    Ok(())
}
