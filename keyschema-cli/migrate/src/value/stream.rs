//! What a stream holds beside its entries, and how to build that again.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
};

use anyhow::Result;
use redis::{FromRedisValue, ParsingError, Value};

use super::{Comparison, pages::MAX_ELEMENTS};
use keyschema_server::{Client, Deployment, Words, now, words};

type Name = Vec<u8>;

const DELIVERY_TOLERANCE_MILLIS: i64 = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(u64, u64);

impl Id {
    pub const LAST: Self = Self(u64::MAX, u64::MAX);

    /// The start of a range that leaves out `last` and all before it.
    pub fn after(last: Option<Self>) -> String {
        match last {
            None => "-".to_owned(),
            Some(Self(time, u64::MAX)) => Self(time.saturating_add(1), 0).to_string(),
            Some(Self(time, number)) => Self(time, number + 1).to_string(),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

impl FromRedisValue for Id {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        let text = String::from_redis_value(value)?;
        let id = text
            .split_once('-')
            .and_then(|(time, number)| Some(Self(time.parse().ok()?, number.parse().ok()?)));
        id.ok_or_else(|| "not the id of a stream entry".into())
    }
}

/// A reply of XINFO.
struct Info(HashMap<String, Value>);

impl Info {
    fn get<T: FromRedisValue>(&self, name: &str) -> Option<T> {
        T::from_redis_value_ref(self.0.get(name)?).ok()
    }
}

pub struct State {
    last_id: Id,
    /// How many entries were ever added, and the last that was deleted. Redis 6 keeps neither.
    history: Option<(u64, Id)>,
    groups: BTreeMap<Name, Group>,
    /// How many ids the stream tracks to deduplicate idempotent producers.
    producer_ids: u64,
    /// IDMP-DURATION and IDMP-MAXSIZE: how long such ids are kept, and how many.
    producer_limits: Option<(u64, u64)>,
}

struct Group {
    last_delivered: Id,
    entries_read: Option<u64>,
    consumers: BTreeSet<Name>,
    pending: Vec<Pending>,
}

struct Pending {
    id: Id,
    consumer: Name,
    deliveries: u64,
    /// By our clock.
    delivered_at: i64,
    /// How far off that may be. RESTORE keeps the time by the source's clock.
    uncertainty: i64,
}

impl State {
    pub fn read(client: &mut Client, key: &[u8]) -> Result<Self> {
        let mut groups = BTreeMap::new();
        for info in client.query_one::<Vec<_>>(key, ("XINFO", "GROUPS", key))?.into_iter().map(Info) {
            let name: Name = info.get("name").unwrap_or_default();
            let pending = read_pending(client, key, &name)?;
            let consumers: Vec<_> = client.query_one(key, ("XINFO", "CONSUMERS", key, &name))?;
            let group = Group {
                last_delivered: info.get("last-delivered-id").unwrap_or_default(),
                entries_read: info.get("entries-read"),
                consumers: consumers.into_iter().filter_map(|consumer| Info(consumer).get("name")).collect(),
                pending,
            };
            groups.insert(name, group);
        }
        // Last, so that no pending entry is newer than `last_id`.
        let info = Info(client.query_one(key, ("XINFO", "STREAM", key))?);
        Ok(Self {
            last_id: info.get("last-generated-id").unwrap_or_default(),
            history: info.get("entries-added").zip(info.get("max-deleted-entry-id")),
            groups,
            producer_limits: info.get("idmp-duration").zip(info.get("idmp-maxsize")),
            producer_ids: info.get("iids-tracked").unwrap_or(0),
        })
    }

    /// The idle times of consumers are left out, since every empty read changes them.
    pub fn comparison(&self, other: &Self) -> Comparison {
        let same_pending = |(a, b): (&Pending, &Pending)| {
            (a.id, &a.consumer, a.deliveries) == (b.id, &b.consumer, b.deliveries)
                && (a.delivered_at - b.delivered_at).abs()
                    <= DELIVERY_TOLERANCE_MILLIS + a.uncertainty + b.uncertainty
        };
        let are_alike = self.producer_limits.zip(other.producer_limits).is_none_or(|(a, b)| a == b)
            && self.groups.keys().eq(other.groups.keys())
            && self.groups.values().zip(other.groups.values()).all(|(a, b)| {
                (a.last_delivered, &a.consumers, a.pending.len())
                    == (b.last_delivered, &b.consumers, b.pending.len())
                    && a.pending.iter().zip(&b.pending).all(same_pending)
            });
        match are_alike {
            _ if self.last_id != other.last_id => Comparison::Different("last id"),
            true => Comparison::Same,
            false => Comparison::Different("consumer groups or settings"),
        }
    }

    /// Describes any state that only RESTORE can copy.
    pub fn obstacle(&self) -> Option<&'static str> {
        let is_released =
            |group: &Group| group.pending.iter().any(|entry| !group.consumers.contains(&entry.consumer));
        if self.producer_ids > 0 {
            Some("a stream with the ids of idempotent producers")
        } else {
            self.groups.values().any(is_released).then_some("a stream with entries that XNACK has released")
        }
    }
}

fn read_pending(client: &mut Client, key: &[u8], group: &[u8]) -> Result<Vec<Pending>> {
    let mut pending = Vec::<Pending>::new();
    loop {
        let (start, asked) = (Id::after(pending.last().map(|entry| entry.id)), now());
        let page: Vec<Value> = client.query_one(key, ("XPENDING", key, group, start, "+", MAX_ELEMENTS))?;
        let (answered, is_last) = (now(), (page.len() as u64) < MAX_ELEMENTS);
        let uncertainty = answered - asked + client.deployment.clock_offset.abs();
        for entry in page {
            let (id, consumer, idle, deliveries): (_, _, i64, _) = client.decode(entry)?;
            pending.push(Pending {
                id,
                consumer,
                deliveries,
                delivered_at: answered - idle.max(0),
                uncertainty,
            });
        }
        if is_last || pending.last().is_some_and(|entry| entry.id == Id::LAST) {
            return Ok(pending);
        }
    }
}

/// Builds a stream from its state and its entries.
///
/// XCLAIM makes an entry pending only if it exists. One that was deleted or trimmed while pending therefore gets a
/// placeholder entry, which is deleted or trimmed at the end.
pub struct Builder {
    state: State,
    /// The pending ids that the entries so far have not reached.
    pending_ahead: BTreeSet<Id>,
    deleted: Vec<Id>,
    length: u64,
    placeholders: u64,
}

impl Builder {
    pub fn new(state: State) -> Self {
        let pending_ahead =
            state.groups.values().flat_map(|group| &group.pending).map(|entry| entry.id).collect();
        Self { state, pending_ahead, deleted: Vec::new(), length: 0, placeholders: 0 }
    }

    pub fn add(&mut self, key: &[u8], entries: Vec<(Id, Vec<Vec<u8>>)>) -> Vec<Words> {
        let (mut commands, last_id) = (Vec::new(), self.state.last_id);
        for (id, fields) in entries.into_iter().filter(|(id, _)| *id <= last_id) {
            self.pending_ahead.remove(&id);
            commands.extend(self.add_placeholders(key, id));
            commands.push(words(("XADD", key, id.to_string(), fields)));
            self.length += 1;
        }
        commands
    }

    fn add_placeholders(&mut self, key: &[u8], up_to: Id) -> Vec<Words> {
        let mut commands = Vec::new();
        while let Some(id) = self.pending_ahead.first().copied().filter(|&id| id <= up_to) {
            self.pending_ahead.pop_first();
            self.placeholders += 1;
            // XTRIM removes the placeholders before the first real entry.
            if self.length > 0 {
                self.deleted.push(id);
            }
            commands.push(words(("XADD", key, id.to_string(), "", "")));
        }
        commands
    }

    pub fn finish(mut self, key: &[u8], target: &Deployment) -> Vec<Words> {
        let mut commands = self.add_placeholders(key, Id::LAST);
        // The server refuses a count of added entries that is below the length.
        let set_id = |length: u64| {
            let history = self.state.history.map(|(added, deleted)| {
                ("ENTRIESADDED", added.max(length), "MAXDELETEDID", deleted.to_string())
            });
            words(("XSETID", key, self.state.last_id.to_string(), history))
        };
        // MKSTREAM with a temporary group creates a stream without entries. In Kvrocks, its removal can take entries along.
        if self.length + self.placeholders == 0 {
            commands.push(words(("XGROUP", "CREATE", key, "-", 0, "MKSTREAM")));
            commands.push(words(("XGROUP", "DESTROY", key, "-")));
        }
        commands.push(set_id(self.length + self.placeholders));
        for (group_name, group) in &self.state.groups {
            let read = group.entries_read.map(|read| ("ENTRIESREAD", read));
            commands.push(words((
                "XGROUP",
                "CREATE",
                key,
                group_name,
                group.last_delivered.to_string(),
                read,
            )));
            commands.extend(
                group
                    .consumers
                    .iter()
                    .map(|consumer| words(("XGROUP", "CREATECONSUMER", key, group_name, consumer))),
            );
            commands.extend(group.pending.iter().map(|entry| {
                let delivery = (
                    "TIME",
                    entry.delivered_at + target.clock_offset,
                    "RETRYCOUNT",
                    entry.deliveries,
                    "FORCE",
                    "JUSTID",
                );
                words(("XCLAIM", key, group_name, &entry.consumer, 0, entry.id.to_string(), delivery))
            }));
        }
        commands.extend(self.deleted.iter().map(|id| words(("XDEL", key, id.to_string()))));
        commands.extend([words(("XTRIM", key, "MAXLEN", self.length)), set_id(0)]);
        let limits = self.state.producer_limits.filter(|_| target.has_xcfgset_or_xnack);
        commands.extend(
            limits.map(|(time, most)| words(("XCFGSET", key, "IDMP-DURATION", time, "IDMP-MAXSIZE", most))),
        );
        commands
    }
}
