//! Whether the keys that a family has stored can still be reached.

use std::collections::BTreeMap;

use super::{Change, Impact};
use crate::{
    Family, RedisType, Schema, Ttl,
    language::{self, Budget, Goal, Side},
    limits,
    model::{Atom, Field, FieldId, FieldKind, Pattern, fields_of},
};

/// A pattern without the names of its fields, by which a renamed family is recognised.
pub(super) fn outline(family: &Family) -> Vec<Option<u8>> {
    family.pattern.iter().map(|atom| if let Atom::Byte(byte) = atom { Some(*byte) } else { None }).collect()
}

/// What becomes of a field's values.
#[derive(Clone)]
enum Fate {
    Same,
    Widened,
    /// This encoded value is no longer written so.
    Lost(Vec<u8>),
    Undecided,
}

pub(super) struct Comparison<'a> {
    old: &'a Schema,
    new: &'a Schema,
    fates: BTreeMap<(FieldId, FieldId), Fate>,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Schema, new: &'a Schema) -> Self {
        Self { old, new, fates: BTreeMap::new() }
    }

    pub fn family(&mut self, before: &Family, after: &Family) -> Vec<Change> {
        let mut changes = self.keys(before, after);
        let name = before.name();
        let type_name = |redis_type: Option<RedisType>| redis_type.map_or("unchecked", RedisType::name);
        let retyped = format!(
            "its type changes from {} to {}",
            type_name(before.redis_type),
            type_name(after.redis_type)
        );
        match (before.redis_type, after.redis_type) {
            (old, new) if old == new => {}
            (Some(_), Some(_)) => changes.push(Change::stranding(
                before,
                retyped + ", so commands on old keys get WRONGTYPE",
                self.old.example(&before.pattern),
                None,
            )),
            (None, _) => changes.push(Change::new(
                Impact::Code,
                name,
                retyped + ", so commands for other types stop compiling",
            )),
            (_, None) => changes.push(Change::new(Impact::Harmless, name, retyped)),
        }
        if self.old.is_hot(before) && !self.new.is_hot(after) {
            let (spread, tagged) =
                (self.old.example(&before.spread_pattern()), self.old.example(&before.pattern));
            changes.push(Change::stranding(
                before,
                "is no longer `hot`, so the keys of spread tenants are out of reach",
                spread,
                Some(tagged),
            ));
        }
        if before.ttl != after.ttl {
            let [old, new] = [before, after]
                .map(|family| family.ttl.as_ref().map_or("unstated".to_owned(), Ttl::to_string));
            changes.push(Change::new(Impact::Harmless, name, format!("its TTL changes from {old} to {new}")));
        }
        for (property, differs) in [
            ("owner", before.owner != after.owner),
            ("doc", before.doc != after.doc),
            ("per_tag", before.per_tag != after.per_tag),
        ] {
            changes.extend(
                differs.then(|| Change::new(Impact::Harmless, name, format!("its `{property}` changes"))),
            );
        }
        changes
    }

    fn keys(&mut self, before: &Family, after: &Family) -> Vec<Change> {
        let (old, new, heirs) = (self.old, self.new, self.heirs(before, after));
        // The key that the new pattern gives for the values that gave an old key.
        let rewritten = |values: &[(FieldId, Vec<u8>)]| {
            let carried = heirs.iter().map(|(&from, &to)| {
                Some((to, carry(&old[from], &new[to], &old.fill(&[Atom::Field(from)], values))?))
            });
            carried.collect::<Option<Vec<_>>>().map(|values| new.fill(&after.pattern, &values))
        };
        if !self.has_same_text(before, after, &heirs) {
            let message = format!(
                "its pattern changes from `{}` to `{}`",
                old.spell(&before.pattern),
                new.spell(&after.pattern)
            );
            let keys = |values: &[_]| {
                (
                    old.fill(&before.pattern, values),
                    rewritten(values).unwrap_or_else(|| new.example(&after.pattern)),
                )
            };
            // Equal examples would hide that two fields have swapped places.
            let distinct = (1..)
                .zip(heirs.keys())
                .filter_map(|(nth, &id)| Some((id, old[id].plain_values(nth.min(8)).pop()?)));
            let (stored, sought) = Some(keys(&[]))
                .filter(|(stored, sought)| stored != sought)
                .unwrap_or_else(|| keys(&distinct.collect::<Vec<_>>()));
            return vec![Change::stranding(before, message, stored, Some(sought))];
        }
        let change = |(&from, &to): (&FieldId, &FieldId)| {
            let field = &old[from].name.value;
            Some(match self.fates.entry((from, to)).or_insert_with(|| fate(&old[from], &new[to])).clone() {
                Fate::Same => return None,
                Fate::Widened => Change::new(
                    Impact::Harmless,
                    before.name(),
                    format!("`{field}` takes all its old values, and writes them as before"),
                ),
                Fate::Undecided => Change::stranding(
                    before,
                    format!("cannot tell whether `{field}` still takes all its old values"),
                    old.example(&before.pattern),
                    None,
                ),
                Fate::Lost(value) => {
                    let (text, values) = (old[from].kind.decode(&value), [(from, value)]);
                    let message = match carry(&old[from], &new[to], &values[0].1) {
                        Some(_) => format!("`{field}` writes the value \"{text}\" in another way"),
                        None => format!("`{field}` is narrowed, and no longer takes \"{text}\""),
                    };
                    Change::stranding(before, message, old.fill(&before.pattern, &values), rewritten(&values))
                }
            })
        };
        heirs.iter().filter_map(change).collect()
    }

    /// Which new field takes the place of each old one: that of its name, or else one that is new
    /// and has its position.
    fn heirs(&self, before: &Family, after: &Family) -> BTreeMap<FieldId, FieldId> {
        let (olds, news) = (fields_of(&before.pattern), fields_of(&after.pattern));
        let is_namesake = |from: FieldId, to: FieldId| self.old[from].name.value == self.new[to].name.value;
        let heir = |(position, &from): (usize, &FieldId)| {
            let renamed = news
                .get(position)
                .filter(|&&to| olds.len() == news.len() && !olds.iter().any(|&other| is_namesake(other, to)));
            Some((from, *news.iter().find(|&&to| is_namesake(from, to)).or(renamed)?))
        };
        olds.iter().enumerate().filter_map(heir).collect()
    }

    /// Whether the patterns agree, perhaps with new fields that can spell what was literal text.
    fn has_same_text(&self, before: &Family, after: &Family, heirs: &BTreeMap<FieldId, FieldId>) -> bool {
        let translate =
            |atom: &Atom| atom.field().map_or(Some(*atom), |id| heirs.get(&id).map(|&to| Atom::Field(to)));
        let Some(translated) = before.pattern.iter().map(translate).collect::<Option<Pattern>>() else {
            return false;
        };
        if translated == after.pattern {
            return true;
        }
        let inherited: Vec<_> = heirs.values().copied().collect();
        let sides = [&translated, &after.pattern].map(|pattern| Side::new(self.new, pattern, &inherited));
        let Ok(Some([_, values])) =
            language::common_key(sides, Goal::Common, &mut Budget(limits::STEPS_PER_SEARCH))
        else {
            return false;
        };
        let spell_out = |atom: &Atom| match atom.field() {
            Some(id) if !inherited.contains(&id) => {
                self.new.fill(&[*atom], &values).into_iter().map(Atom::Byte).collect()
            }
            _ => vec![*atom],
        };
        after.pattern.iter().flat_map(spell_out).eq(translated)
    }
}

/// How `new` writes the value that `old` wrote as `encoded`.
fn carry(old: &Field, new: &Field, encoded: &[u8]) -> Option<Vec<u8>> {
    if let (
        FieldKind::Enum { variants, values },
        FieldKind::Enum { variants: new_variants, values: new_values },
    ) = (&old.kind, &new.kind)
        && let Some(index) = values.iter().position(|value| value.as_bytes() == encoded)
        && let Some(same) = new_variants.iter().position(|variant| *variant == variants[index])
    {
        return Some(new_values[same].as_bytes().to_vec());
    }
    if new.is_raw() && str::from_utf8(encoded).is_err() {
        return Some(encoded.to_vec());
    }
    str::from_utf8(encoded).ok().and_then(|_| new.kind.encode(&old.kind.decode(encoded)))
}

fn fate(old: &Field, new: &Field) -> Fate {
    if old.kind == new.kind {
        return Fate::Same;
    }
    // The bytes of an old value may still be valid, and stand for another value now.
    let probes: Vec<Vec<u8>> = match &old.kind {
        FieldKind::Enum { values, .. } => values.iter().map(|value| value.as_bytes().to_vec()).collect(),
        kind => (b'!'..=b'~')
            .map(|byte| char::from(byte).to_string())
            .chain([String::new()])
            .filter_map(|text| kind.encode(&text))
            .collect(),
    };
    let is_rewritten = |probe: &Vec<u8>| carry(old, new, probe).is_some_and(|written| written != *probe);
    match (probes.into_iter().find(is_rewritten), language::value_outside(old.nfa(), new.nfa())) {
        (Some(value), _) | (None, Ok(Some(value))) => Fate::Lost(value),
        (None, Ok(None)) => Fate::Widened,
        (None, Err(_)) => Fate::Undecided,
    }
}
