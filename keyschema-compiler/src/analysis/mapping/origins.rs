//! The reverse mapping: from a new key name to the old keys that map to it.

use super::{Mapped, Mapping, values::reencode};
use crate::model::fields_of;

impl Mapping<'_> {
    /// The old keys that map to `name`, which may include `name` itself. Keys whose value the new schema
    /// normalises are missed, such as the text `007` when its field becomes a number.
    pub fn origins(&self, name: &[u8]) -> Vec<Vec<u8>> {
        self.origins_given(name, None)
    }

    /// Like [`Self::origins`], with this encoded value for each field that the new schema drops.
    pub fn origins_given(&self, name: &[u8], dropped: Option<&[u8]>) -> Vec<Vec<u8>> {
        let mut keys = Vec::new();
        for reading in self.new_keys.stored_readings(name) {
            keys.push(name.to_vec());
            for &old_index in &self.predecessors[reading.family] {
                let pairs = self.successors[old_index].iter().flat_map(|successor| &successor.fields);
                let values = pairs.map(|(&from, &to)| {
                    let (_, value) = reading.values.iter().find(|(field, _)| *field == to)?;
                    Some((from, reencode(&self.new[to], &self.old[from], value)?))
                });
                if let Some(kept) = values.collect::<Option<Vec<_>>>() {
                    let fields = fields_of(&self.old.families[old_index].pattern);
                    let given =
                        dropped.iter().flat_map(|value| fields.iter().map(|&id| (id, value.to_vec())));
                    let values = Vec::from_iter(given.chain(kept));
                    let forms = self.old.forms(&self.old.families[old_index]);
                    keys.extend(forms.iter().map(|pattern| self.old.fill(pattern, &values)));
                }
            }
        }
        keys.sort();
        keys.dedup();
        keys.retain(|key| matches!(self.map(key), Mapped::To(mapped) if mapped == name));
        keys
    }
}
