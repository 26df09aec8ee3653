//! What a change of schema does to stored keys and to calling code.

mod api;
mod stored;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{ExampleKey, Family, Schema, Ttl, text::show};

/// Whom a change hurts, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    /// Keys that hold data can no longer be reached, or not as their type.
    Data,
    /// Code that compiled no longer does, or means something else.
    Code,
    /// Nobody.
    Harmless,
}

/// One difference between two schemas.
#[derive(Debug, Serialize)]
pub struct Change {
    /// Whom it hurts.
    pub impact: Impact,
    /// The family, or the Rust item.
    pub subject: String,
    /// What changes.
    pub message: String,
    /// A key of the old schema that is affected.
    pub before: Option<ExampleKey>,
    /// The key for the same values in the new schema, if there is one.
    pub after: Option<ExampleKey>,
    /// Whether those two are in different slots.
    pub slot_moves: Option<bool>,
    /// How long stranded keys live.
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

    fn stranding(family: &Family, message: impl AsRef<str>, before: Vec<u8>, after: Option<Vec<u8>>) -> Self {
        let (before, after) = (ExampleKey(before), after.map(ExampleKey));
        let lifetime = match &family.ttl {
            _ if family.is_channel() => {
                "not at all, but old and new services will not hear each other".to_owned()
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
pub fn diff(old: &Schema, new: &Schema) -> Vec<Change> {
    let (old_families, new_families) = (old.families_by_name(), new.families_by_name());
    let mut added = BTreeMap::<_, Vec<_>>::new();
    for family in new.families.iter().filter(|family| !old_families.contains_key(family.name())) {
        added.entry(stored::outline(family)).or_default().push(family);
    }

    let mut comparison = stored::Comparison::new(old, new);
    let (mut changes, mut renamed) = (Vec::new(), BTreeSet::new());
    for family in &old.families {
        let successor = new_families.get(family.name()).copied().or_else(|| {
            let successor = added.get_mut(&stored::outline(family))?.pop()?;
            changes.push(Change::new(
                Impact::Code,
                family.name(),
                format!("is renamed to `{}`", successor.name()),
            ));
            renamed.insert(successor.name());
            Some(successor)
        });
        match successor {
            Some(successor) => changes.extend(comparison.family(family, successor)),
            None => changes.push(Change::stranding(family, "is removed", old.example(&family.pattern), None)),
        }
    }
    let is_new =
        |family: &&Family| !old_families.contains_key(family.name()) && !renamed.contains(family.name());
    changes.extend(
        new.families
            .iter()
            .filter(is_new)
            .map(|family| Change::new(Impact::Harmless, family.name(), "is added")),
    );
    changes.extend(api::changes(old, new, &|name| {
        old_families.contains_key(name) && new_families.contains_key(name)
    }));
    changes.sort_by_key(|change| change.impact);
    changes
}

impl Schema {
    fn families_by_name(&self) -> BTreeMap<&str, &Family> {
        self.families.iter().map(|family| (family.name(), family)).collect()
    }
}
