//! What a change of schema does to stored keys and to calling code.

mod api;
mod removed;
mod stored;
mod value;

use std::collections::BTreeSet;

use serde::Serialize;

use crate::{
    analysis::{Description, mapping::Mapping},
    diagnostic::ExampleKey,
    model::{Family, Ttl},
    text::show,
};

/// What a change breaks, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    /// Keys that hold data can no longer be reached, or not as their type.
    Data,
    /// Code that compiled no longer does, or means something else.
    Code,
    /// Nothing breaks.
    Harmless,
}

/// One difference between two schemas.
#[derive(Debug, Serialize)]
pub struct Change {
    /// What the change breaks.
    pub impact: Impact,
    /// The family, or the Rust item.
    pub subject: String,
    /// What changes.
    pub message: String,
    /// A key of the old schema that is affected.
    pub before: Option<ExampleKey>,
    /// The key for the same values in the new schema, if there is one.
    pub after: Option<ExampleKey>,
    /// Whether `before` and `after` are in different slots.
    pub slot_moves: Option<bool>,
    /// How long the keys that can no longer be reached stay in Redis.
    pub old_keys_live: Option<String>,
}

impl Change {
    fn new(impact: Impact, subject: &str, message: impl AsRef<str>) -> Self {
        Self {
            impact,
            subject: subject.to_owned(),
            message: show(message.as_ref()),
            before: None,
            after: None,
            slot_moves: None,
            old_keys_live: None,
        }
    }

    /// A change after which the stored keys of `family`, such as `before`, can no longer be reached.
    fn stranding(family: &Family, message: impl AsRef<str>, before: Vec<u8>, after: Option<Vec<u8>>) -> Self {
        let (before, after) = (ExampleKey(before), after.map(ExampleKey));
        let lifetime = match &family.ttl {
            _ if family.is_channel() => {
                "not at all, but messages will not pass between old and new services".to_owned()
            }
            Some(ttl @ Ttl::Fixed(_)) => format!("up to {ttl} after their last write"),
            Some(Ttl::None) => "until you move or delete them".to_owned(),
            Some(Ttl::Dynamic) => "as long as their writers chose".to_owned(),
            None => "perhaps for ever: the schema states no TTL".to_owned(),
        };
        Self {
            slot_moves: after.as_ref().map(|after| after.slot() != before.slot()),
            before: Some(before),
            after,
            old_keys_live: Some(lifetime),
            ..Self::new(Impact::Data, family.name(), message)
        }
    }
}

/// The changes from `old` to `new`, the worst first.
pub fn diff(old: &Description, new: &Description) -> Vec<Change> {
    let mapping = Mapping::new(old, new);
    let (mut comparison, mut removals) =
        (stored::Comparison::new(&mapping), removed::Removals::new(old, new));
    let (mut changes, mut continued, mut kept) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for (family, successor) in old.families.iter().zip(&mapping.successors) {
        let Some(successor) = successor else {
            changes.push(removals.change(family));
            continue;
        };
        let name = successor.family.name();
        continued.insert(name);
        if name == family.name() {
            kept.insert(name);
        } else {
            changes.push(Change::new(Impact::Code, family.name(), format!("is renamed to `{name}`")));
        }
        changes.extend(comparison.family(family, successor));
    }
    let added = new.families.iter().filter(|family| !continued.contains(family.name()));
    changes.extend(added.map(|family| Change::new(Impact::Harmless, family.name(), "is added")));
    changes.extend(api::changes(&mapping, &kept));
    changes.sort_by_key(|change| change.impact);
    changes
}
