//! The names and types of a draft's families and fields. They do not depend on the plan.

use std::collections::{BTreeMap, BTreeSet};

use keyschema_compiler::{KEPT_IN_GROUPS, is_valid_name};
use toml_edit::{Array, Table, Value};

use crate::layout::{Family, FamilyId, Id, IdIndex, Layout, Source, values};
use crate::shapes::{Kind, mask::is_separator};

// These keep a draft readable, and quick to make, when keys are very long or very many.
const MAX_NAME_LEN: usize = 60;
const MAX_RESERVED_WORD_LEN: usize = 64;
const MAX_COMPARED_FAMILIES: usize = 200;

/// Names that are in use, without `_`: two that differ only in that would give one Rust type.
#[derive(Default)]
pub struct Taken(BTreeSet<String>);

impl Taken {
    /// Reserves and returns a valid, unused name like `wanted`.
    pub fn name(&mut self, wanted: &str) -> String {
        let short = wanted[..wanted.len().min(MAX_NAME_LEN)].trim_matches('_');
        let stem = if is_valid_name(short) && !KEPT_IN_GROUPS.contains(&short) {
            short.to_owned()
        } else {
            format!("key_{short}").trim_end_matches('_').to_owned()
        };
        // Starting from the number of names keeps this quick when thousands want one stem.
        let mut candidates = [stem.clone()]
            .into_iter()
            .chain((2..10).chain(self.0.len()..).map(|number| format!("{stem}_{number}")));
        candidates.find(|name| self.0.insert(name.replace('_', ""))).unwrap_or(stem)
    }
}

pub fn words(text: &[u8]) -> Vec<String> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}

pub fn family_name(family: &Family, layout: &Layout<'_>) -> String {
    match (&family.pattern.source, family.pattern.owner) {
        (Source::Library(name), Some(owner)) => {
            let library = words(layout.installations[owner].library.name.as_bytes());
            [library.into_iter().take(1).collect(), words(name.as_bytes())].concat().join("_")
        }
        _ => words(&family.pattern.texts.join(&b' ')).join("_"),
    }
}

/// The `[fields]` table for `families`, and the name of each id in it.
pub fn fields(
    families: &[FamilyId],
    layout: &Layout<'_>,
    taken: &mut Taken,
) -> (Table, BTreeMap<IdIndex, String>) {
    let ids: BTreeSet<_> =
        families.iter().flat_map(|&family| &layout.families[family].ids).copied().collect();
    let mut ids = Vec::from_iter(ids);
    ids.sort_by_key(|&id| std::cmp::Reverse(layout.ids[id].fields.len()));
    let mut sorted: Vec<_> = families.iter().map(|&family| &layout.families[family].pattern.texts).collect();
    sorted.sort_unstable();

    let (mut table, mut names, mut alike) =
        (Table::new(), BTreeMap::<IdIndex, String>::new(), BTreeMap::new());
    for index in ids {
        let id = &layout.ids[index];
        let (wanted, definition) =
            (wanted_name(id, layout), definition(id, &reserved_words(id, &sorted, layout)));
        // `user:<id>:name` and `user:<id>:cart` share a field even if no operation uses both.
        let neighbours = || id.fields.iter().flat_map(|&(family, _)| &layout.families[family].ids);
        let is_free = |name: &&String| neighbours().all(|other| names.get(other) != Some(name));
        let signature = (wanted, definition.to_string());
        let is_same_id = |(_, other): &&(String, IdIndex)| could_be_one(id, &layout.ids[*other], layout);
        let known = alike
            .get(&signature)
            .into_iter()
            .flatten()
            .filter(is_same_id)
            .map(|(name, _)| name)
            .find(is_free);
        let name = known.cloned().unwrap_or_else(|| taken.name(&signature.0));
        table.insert(&name, definition.into());
        let others: &mut Vec<_> = alike.entry(signature).or_default();
        others.extend((others.len() < MAX_COMPARED_FAMILIES).then(|| (name.clone(), index)));
        names.insert(index, name);
    }
    table.sort_values();
    (table, names)
}

/// Whether two ids follow the same text, have a name from a library, or have a value in common.
fn could_be_one(one: &Id, other: &Id, layout: &Layout<'_>) -> bool {
    let [(family, field), (other_family, other_field)] =
        [one, other].map(|id| (&layout.families[id.fields[0].0], id.fields[0].1));
    family.pattern.texts[..=field] == other_family.pattern.texts[..=other_field]
        || family.pattern.fields[field].name.is_some()
        || family.pattern.fields[field].kind == Kind::JavaHeader
        || !values(family, field, &layout.keys).is_disjoint(&values(other_family, other_field, &layout.keys))
}

/// The field's declared name, or else the word that most often precedes it plus its kind, like `user_id`.
fn wanted_name(id: &Id, layout: &Layout<'_>) -> String {
    let mut stems = BTreeMap::<_, usize>::new();
    for (rank, &(family, field)) in id.fields.iter().enumerate() {
        let family = &layout.families[family];
        if let Some(name) = &family.pattern.fields[field].name {
            return words(name.as_bytes()).join("_");
        }
        if let Some(stem) = words(&family.pattern.texts[field]).pop() {
            // The first wins a tie.
            *stems.entry(stem).or_insert(id.fields.len() - rank) += id.fields.len();
        }
    }
    match stems.into_iter().max_by_key(|&(_, weight)| weight) {
        Some((stem, _)) if stem != id.kind.name() => format!("{stem}_{}", id.kind.name()),
        _ => id.kind.name().to_owned(),
    }
}

/// The literal words that other families have at the position of `id`, like `seq` in `job:seq` beside `job:<id>`.
fn reserved_words(id: &Id, sorted: &[&Vec<Vec<u8>>], layout: &Layout<'_>) -> BTreeSet<String> {
    let mut reserved = BTreeSet::new();
    for &(family, field) in id.fields.iter().filter(|_| matches!(id.kind, Kind::Name | Kind::Token)) {
        let texts = &layout.families[family].pattern.texts;
        let start = sorted.partition_point(|other| other[..] < texts[..=field]);
        let rests = sorted[start..].iter().map_while(|other| {
            Some((
                other
                    .get(field)
                    .filter(|_| other[..field] == texts[..field])?
                    .strip_prefix(&texts[field][..])?,
                other.len() == field + 1,
            ))
        });
        for (rest, is_last) in rests.take(MAX_COMPARED_FAMILIES) {
            let word = rest
                .split(|&byte| is_separator(byte))
                .next()
                .filter(|word| !word.is_empty() && (is_last || word.len() < rest.len()));
            reserved.extend(
                word.and_then(|word| String::from_utf8(word.to_vec()).ok())
                    .filter(|word| word.len() <= MAX_RESERVED_WORD_LEN),
            );
        }
    }
    for &(family, field) in &id.fields {
        if reserved.is_empty() {
            break;
        }
        for &key in &layout.families[family].keys {
            reserved.remove(&*String::from_utf8_lossy(layout.keys[key].value(field)));
        }
    }
    reserved
}

fn definition(id: &Id, reserved: &BTreeSet<String>) -> Value {
    let has = |byte: u8| id.alphabet & 1 << byte != 0;
    let text = |chars: &str, more: &[(&str, Value)]| {
        let not = (!reserved.is_empty()).then(|| ("not", Array::from_iter(reserved).into()));
        Value::from_iter(
            [("type", "str".into()), ("chars", chars.into())]
                .into_iter()
                .chain(more.iter().cloned())
                .chain(not),
        )
    };
    let length = |bytes: i64| [("min_len", bytes.into()), ("max_len", bytes.into())];
    let clock = ("clock", Value::from(true));
    match id.kind {
        Kind::Id if !id.is_canonical => text("0-9", &[]),
        Kind::Id if id.follows_clock => Value::from_iter([("type", "u64".into()), clock]),
        Kind::Id => "u64".into(),
        Kind::Uuid if !id.is_canonical => text("0-9a-fA-F-", &length(36)),
        Kind::Uuid => "uuid".into(),
        Kind::Hash => text("0-9a-fA-F", &[]),
        Kind::Code => text("0-9A-Z-", &[]),
        Kind::Token => {
            let signs: String = "_+=./-"
                .chars()
                .filter(|&sign| has(sign as u8) || (has(b'_') && sign == '-') || (has(b'-') && sign == '_'))
                .collect();
            let is_plain = (0..128)
                .all(|byte| !has(byte) || byte.is_ascii_alphanumeric() || signs.contains(char::from(byte)));
            text(&if is_plain { format!("0-9a-zA-Z{signs}") } else { "^{}:".to_owned() }, &[])
        }
        Kind::Date => text("0-9-", &[length(10), [clock, ("example", "2024-01-31".into())]].concat()),
        Kind::Ip if id.is_canonical => "ip".into(),
        Kind::Ip => text("0-9a-fA-F.:", &[]),
        Kind::Email | Kind::Name if has(b':') => text("^{}", &[]),
        Kind::Email | Kind::Name if reserved.is_empty() => "str".into(),
        Kind::Email | Kind::Name => text("^{}:", &[]),
        Kind::Bytes | Kind::JavaHeader => "raw".into(),
    }
}
