//! Why stored keys cannot be moved from one schema to the other.

use std::fmt;

use super::{Gap, Mapped, Mapping};
use crate::{
    analysis::language::{self, Budget, Goal, Index},
    limits,
    model::{Family, fields_of},
    text::show,
};

/// A reason not to start.
#[derive(Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Hazard<'a> {
    /// Old keys do not tell the value of a new field.
    NewField { family: &'a str, field: &'a str },
    /// Two keys would get one name. With `dropped`, that is because the new pattern lacks this field.
    OneName { keys: [Vec<u8>; 2], name: Vec<u8>, dropped: Option<&'a str> },
    /// The new name of `key` is also a name in the old schema, so nobody could tell whether that key has moved.
    Chain { key: Vec<u8>, name: Vec<u8> },
}

impl fmt::Display for Hazard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewField { family, field } => write!(
                f,
                "the keys of `{family}` hold no value for the new field `{field}`. If that is an old field, give it `was`; if all keys get one value, make it an enum of that value for the move"
            ),
            Self::OneName { keys: [one, other], name, dropped } => {
                write!(f, "`{}` and `{}` would both get the name `{}`", show(one), show(other), show(name))?;
                dropped.map_or(Ok(()), |field| {
                    write!(f, ". If `{field}` was renamed, say so with `was`; if it has only one value, make it an enum of that value in the old schema")
                })
            }
            Self::Chain { key, name } => write!(
                f,
                "`{}` would become `{}`, which is also an old name, so a second run could not tell the two apart. Go through a name that neither schema has, in two moves",
                show(key),
                show(name)
            ),
        }
    }
}

impl<'a> Mapping<'a> {
    /// The hazards that the two schemas show. Others show only in stored keys: see [`Self::chain`] and
    /// [`Self::origins`].
    pub fn hazards(&self) -> Vec<Hazard<'a>> {
        if !self.tenants.is_empty() {
            return Vec::new();
        }
        let mut hazards = Vec::new();
        for (family, successor) in self.old.families.iter().zip(&self.successors) {
            let Some(successor) = successor.as_ref().filter(|_| !family.is_channel()) else { continue };
            let fields = fields_of(&family.pattern);
            let examples =
                Vec::from_iter(fields.iter().filter_map(|&id| Some((id, self.old.example_value(id)?))));
            let name = self.new_key(successor, false, &examples);
            let mut dropped = fields.into_iter().filter(|id| !successor.fields.contains_key(id));
            let twins =
                dropped.find_map(|id| Some((id, <[_; 2]>::try_from(self.old.plain_values(id, 2)).ok()?)));
            match (name, twins) {
                (Err(Gap::NewField(field)), _) => {
                    hazards.push(Hazard::NewField { family: family.name(), field })
                }
                (name, Some((id, values))) => hazards.push(Hazard::OneName {
                    keys: values.map(|value| self.old.fill(&family.pattern, &[(id, value)])),
                    name: name.unwrap_or_else(|_| self.new.example(&successor.family.pattern)),
                    dropped: Some(&self.old[id].name.value),
                }),
                _ => {}
            }
        }
        let chain = |name: Vec<u8>| self.origins(&name).iter().find_map(|key| self.chain(key, &name));
        hazards.extend(self.shared_names().into_iter().filter_map(chain));
        hazards
    }

    /// Tells if `name`, which `key` is to get, is a name in the old schema too.
    pub fn chain(&self, key: &[u8], name: &[u8]) -> Option<Hazard<'a>> {
        // Both placements of a tenant are in one schema by design.
        (self.tenants.is_empty() && key != name && self.map(name) != Mapped::Undeclared)
            .then(|| Hazard::Chain { key: key.to_vec(), name: name.to_vec() })
    }

    /// Keys that both schemas may build, for each pair of families that has any.
    fn shared_names(&self) -> Vec<Vec<u8>> {
        let (mut index, mut families) = (Index::new(), Vec::<&Family>::new());
        for schema in [self.old, self.new] {
            for family in &schema.families {
                schema.add_to_index(&mut index, &family.pattern, families.len());
                families.push(family);
            }
        }
        let budget = &mut Budget(limits::STEPS_PER_KEYSPACE + limits::STEPS_PER_FAMILY * families.len());
        let first_new = self.old.families.len();
        // What a search gives up on is still found in each stored key, before anything is written.
        let pairs = index.overlaps(budget).unwrap_or_default();
        let mut names = Vec::new();
        for (old, new) in pairs.into_iter().filter(|&(one, other)| one < first_new && other >= first_new) {
            let (old, new) = (&families[old].pattern, &families[new].pattern);
            let sides = [self.old.side(old, &[]), self.new.side(new, &[])];
            if let Ok(Some([values, _])) =
                budget.share(|share| language::common_key(sides, Goal::Common, share))
            {
                names.push(self.old.fill(old, &values));
                // Fields that swap places change no key in which they are equal.
                let first = fields_of(old).into_iter().take(1).collect::<Vec<_>>();
                names.push(self.old.fill(old, &self.old.other_values(&first)));
            }
        }
        names.dedup();
        names
    }
}
