//! Why stored keys cannot be moved from one schema to the other.

use std::fmt;

use super::{Gap, Mapped, Mapping};
use crate::{
    analysis::language::{self, Budget, Goal, Index},
    limits,
    model::{Family, fields_of},
    text::show,
};

/// A reason to refuse a migration before it starts.
#[derive(Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Hazard<'a> {
    /// The new pattern has a field for which old keys contain no value.
    NewField { family: &'a str, field: &'a str },
    /// Two keys would be renamed to the same name. `dropped` is the field whose removal causes that, if any.
    OneName { keys: [Vec<u8>; 2], name: Vec<u8>, dropped: Option<&'a str> },
    /// The new name of `key` also matches the old schema, so a moved key would look like one still to be
    /// moved.
    Chain { key: Vec<u8>, name: Vec<u8> },
}

impl fmt::Display for Hazard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewField { family, field } => write!(
                f,
                "the keys of `{family}` hold no value for the new field `{field}`. If that is an old field, give it `was`; if all keys get one value, make it an enum of that value for the move"
            ),
            Self::OneName { keys: [first, second], name, dropped } => {
                write!(
                    f,
                    "`{}` and `{}` would both get the name `{}`",
                    show(first),
                    show(second),
                    show(name)
                )?;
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
    /// The hazards that follow from the two schemas alone. Use [`Self::chain`] and [`Self::origins`] to find
    /// those that depend on the stored keys.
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
            let colliding_values =
                dropped.find_map(|id| Some((id, <[_; 2]>::try_from(self.old.plain_values(id, 2)).ok()?)));
            match (name, colliding_values) {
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

    /// Returns [`Hazard::Chain`] if `name`, the new name of `key`, also matches the old schema.
    pub fn chain(&self, key: &[u8], name: &[u8]) -> Option<Hazard<'a>> {
        // When a tenant is moved, its tagged and spread keys match the same schema by design.
        (self.tenants.is_empty() && key != name && self.map(name) != Mapped::Undeclared)
            .then(|| Hazard::Chain { key: key.to_vec(), name: name.to_vec() })
    }

    /// Sample keys that both schemas may build, from each overlapping pair of an old and a new family.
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
        // Running out of budget is safe: each stored key is checked too, before anything is written.
        let pairs = index.overlaps(budget).unwrap_or_default();
        let mut names = Vec::new();
        for (old, new) in pairs.into_iter().filter(|&(old, new)| old < first_new && new >= first_new) {
            let (old, new) = (&families[old].pattern, &families[new].pattern);
            let sides = [self.old.side(old, &[]), self.new.side(new, &[])];
            if let Ok(Some([values, _])) =
                budget.share(|share| language::common_key(sides, Goal::Common, share))
            {
                names.push(self.old.fill(old, &values));
                // Also try a different first field: swapping two fields does not change a key in which they
                // are equal.
                let first = fields_of(old).into_iter().take(1).collect::<Vec<_>>();
                names.push(self.old.fill(old, &self.old.other_values(&first)));
            }
        }
        names.dedup();
        names
    }
}
