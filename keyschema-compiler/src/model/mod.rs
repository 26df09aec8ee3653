//! A schema with every name resolved: plain data, and what can be read off it directly.

mod content;
mod field;
mod pattern;
mod script;

use std::{collections::BTreeMap, ops::Index, sync::Arc, time::Duration};

pub(crate) use content::{Content, Returns};
pub(crate) use field::{Chars, Field, FieldKind, Integer, StrField};
pub(crate) use pattern::{Atom, HashedPart, Pattern, Piece, fields_of, first_braces};
pub(crate) use script::{ArgValue, KeySource, Script, ScriptArg, ScriptKey};

pub use crate::syntax::RedisType;
pub(crate) use crate::syntax::{ArgType, DurationUnit, FieldType};
use crate::{
    diagnostic::{At, Level, Location, RuleId, Source, Span},
    syntax::Declaration,
};

/// One schema file.
#[derive(Debug)]
pub struct Schema {
    pub(crate) source: Arc<Source>,
    pub(crate) separator: char,
    pub(crate) prefix: Pattern,
    pub(crate) keyspace: Option<String>,
    pub(crate) max_keys_per_tag: u64,
    pub(crate) fields: Vec<Field>,
    pub(crate) families: Vec<Family>,
    pub(crate) groups: Vec<Group>,
    pub(crate) scripts: Vec<Script>,
    pub(crate) levels: BTreeMap<RuleId, Level>,
    /// False if invalid declarations were left out. Rules must then not report that something is missing.
    pub(crate) complete: bool,
}

macro_rules! ids {
    ($($id:ident => $list:ident: $item:ty),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $id(pub u32);

        impl Index<$id> for Schema {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0 as usize]
            }
        }
    )*};
}

ids!(FieldId => fields: Field, FamilyId => families: Family, GroupId => groups: Group);

/// How long a family's keys live.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ttl {
    /// They never expire.
    None,
    /// The code that writes a key decides.
    Dynamic,
    /// They expire after this long.
    Fixed(Duration),
}

/// The units of a TTL, longest first, in milliseconds.
pub(crate) const TTL_UNITS: [(&str, u64); 5] =
    [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];

impl std::fmt::Display for Ttl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Dynamic => f.write_str("dynamic"),
            Self::Fixed(duration) => {
                let millis = duration.as_millis();
                let whole = TTL_UNITS.into_iter().find(|&(_, size)| millis.is_multiple_of(size.into()));
                let (unit, size) = whole.unwrap_or(("ms", 1));
                write!(f, "{}{unit}", millis / u128::from(size))
            }
        }
    }
}

/// The keys of one pattern.
#[derive(Debug)]
pub struct Family {
    pub(crate) name: At<String>,
    /// Its names in the previous schema.
    pub(crate) was: Vec<At<String>>,
    /// The whole pattern, starting with the schema's prefix.
    pub(crate) pattern: Pattern,
    pub(crate) pattern_span: Span,
    pub(crate) hashed_part: HashedPart,
    /// What its keys hold, if the schema says.
    pub redis_type: Option<RedisType>,
    pub(crate) value: Option<Content>,
    /// How long they live, if the schema says.
    pub ttl: Option<Ttl>,
    /// The most keys under one tag value, if the schema says.
    pub per_tag: Option<u64>,
    pub(crate) owner: Option<String>,
    pub(crate) doc: Option<String>,
    pub(crate) groups: Vec<GroupId>,
    pub(crate) waivers: Vec<Waiver>,
}

impl Family {
    /// Its name in the schema.
    pub fn name(&self) -> &str {
        &self.name.value
    }

    /// The part of the pattern that decides the slot.
    pub(crate) fn hashed(&self) -> &[Atom] {
        &self.pattern[self.hashed_part.range.clone()]
    }

    pub(crate) fn is_tagged(&self) -> bool {
        self.hashed_part.is_tag
    }

    /// What `prefix_of` stands for. `lower` allows that only if the pattern ends in a field.
    pub(crate) fn up_to_last_field(&self) -> &[Atom] {
        &self.pattern[..self.pattern.len() - 1]
    }

    /// Whether the schema says that its keys expire.
    pub(crate) fn expires(&self) -> bool {
        matches!(self.ttl, Some(Ttl::Fixed(_) | Ttl::Dynamic))
    }

    pub(crate) fn is_channel(&self) -> bool {
        self.redis_type == Some(RedisType::Channel)
    }

    /// The pattern of a hot tenant's keys: without the tag's braces.
    pub(crate) fn spread_pattern(&self) -> Pattern {
        self.pattern
            .iter()
            .enumerate()
            .filter(|&(at, _)| !self.hashed_part.is_brace(at))
            .map(|(_, &atom)| atom)
            .collect()
    }
}

#[derive(Debug)]
pub(crate) struct Group {
    pub name: At<String>,
    pub members: Vec<FamilyId>,
    pub doc: Option<String>,
    pub colocate: bool,
    pub hot: bool,
    pub bind: Vec<FieldId>,
    pub declaration: Declaration,
    pub waivers: Vec<Waiver>,
}

#[derive(Debug)]
pub(crate) struct Waiver {
    pub rule: RuleId,
    #[cfg_attr(not(feature = "reports"), expect(dead_code, reason = "only the docs show it"))]
    pub reason: String,
    /// If not empty, only collisions with these families are waived.
    pub with: Vec<At<String>>,
}

impl Schema {
    /// What diagnostics call its file.
    pub fn file(&self) -> &str {
        self.source.name()
    }

    pub(crate) fn at(&self, span: Span) -> Location {
        self.source.at(span)
    }

    pub(crate) fn members<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Family> + Clone {
        group.members.iter().map(|&id| &self[id])
    }

    pub(crate) fn colocated_groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.colocate)
    }

    /// Whether all patterns of `group` have the same hashed part. If not, the fields that a group value fixes
    /// are unknown.
    pub(crate) fn has_common_tag(&self, group: &Group) -> bool {
        let hashed = self.hashed_by(group);
        self.members(group).all(|family| family.hashed() == hashed && (family.is_tagged() || !group.hot))
    }

    /// The hashed part that all keys of a group have, if it has a common tag.
    pub(crate) fn hashed_by(&self, group: &Group) -> &[Atom] {
        self[group.members[0]].hashed()
    }

    /// What a group value fixes: the fields of the prefix, of the hashed part, and of `bind`.
    pub(crate) fn bound_by(&self, group: &Group) -> Vec<FieldId> {
        let bind: Vec<_> = group.bind.iter().map(|&id| Atom::Field(id)).collect();
        fields_of(&[&self.prefix, self.hashed_by(group), &bind].concat())
    }

    /// The fields of a family's pattern that do not come from the prefix.
    pub(crate) fn own_fields(&self, atoms: &[Atom]) -> Vec<FieldId> {
        fields_of(atoms).into_iter().filter(|&id| !self.prefix.contains(&Atom::Field(id))).collect()
    }

    /// The families whose stored keys hold `field`.
    pub(crate) fn owned_by(&self, field: FieldId) -> impl Iterator<Item = &Family> {
        self.families
            .iter()
            .filter(move |family| !family.is_channel() && family.pattern.contains(&Atom::Field(field)))
    }

    pub(crate) fn is_hot(&self, family: &Family) -> bool {
        family.groups.iter().any(|&id| self[id].hot)
    }

    /// A family's pattern and, if its tenants can turn hot, its spread pattern.
    pub(crate) fn forms(&self, family: &Family) -> Vec<Pattern> {
        let spread = (self.is_hot(family) && family.is_tagged()).then(|| family.spread_pattern());
        [family.pattern.clone()].into_iter().chain(spread).collect()
    }

    /// The waivers of `rule` on a family and on its groups.
    pub(crate) fn waivers_of<'a>(
        &'a self,
        family: &'a Family,
        rule: RuleId,
    ) -> impl Iterator<Item = &'a Waiver> {
        let inherited = family.groups.iter().flat_map(|&id| &self[id].waivers);
        family.waivers.iter().chain(inherited).filter(move |waiver| waiver.rule == rule)
    }

    pub(crate) fn level(&self, rule: RuleId) -> Level {
        self.levels.get(&rule).copied().unwrap_or(rule.default_level())
    }

    /// Whether `rule` is on, and not waived for `family`.
    pub(crate) fn applies(&self, rule: RuleId, family: &Family) -> bool {
        self.level(rule) != Level::Off && self.waivers_of(family, rule).next().is_none()
    }

    /// The fields in which keys of `family` differ under one tag value.
    pub(crate) fn fields_outside_tag(&self, family: &Family) -> Vec<FieldId> {
        let mut fields = self.own_fields(&family.pattern);
        fields.retain(|&id| !family.hashed().contains(&Atom::Field(id)));
        fields
    }

    /// The most keys that `family` has under one tag value, if the schema tells.
    pub(crate) fn keys_per_tag(&self, family: &Family) -> Option<u64> {
        family.per_tag.or_else(|| self.cardinality(&self.fields_outside_tag(family)))
    }

    /// How many sets of values `fields` can have at once, if the schema tells.
    pub(crate) fn cardinality(&self, fields: &[FieldId]) -> Option<u64> {
        fields.iter().try_fold(1_u64, |product, &id| Some(product.saturating_mul(self[id].cardinality()?)))
    }
}
