//! The way back: from a new name to the old keys that get it.

use super::{Mapped, Mapping, values::carry};

impl Mapping<'_> {
    /// The declared keys that get `name`, which may be one of them. It misses a key whose value the new schema
    /// writes as it does another, such as the text `007` when that becomes a number.
    pub fn origins(&self, name: &[u8]) -> Vec<Vec<u8>> {
        let mut keys = Vec::new();
        for reading in self.new_keys.stored_readings(name) {
            keys.push(name.to_vec());
            for &place in &self.predecessors[reading.family] {
                let pairs = self.successors[place].iter().flat_map(|successor| &successor.fields);
                let values = pairs.map(|(&from, &to)| {
                    let (_, value) = reading.values.iter().find(|(field, _)| *field == to)?;
                    Some((from, carry(&self.new[to], &self.old[from], value)?))
                });
                if let Some(values) = values.collect::<Option<Vec<_>>>() {
                    let forms = self.old.forms(&self.old.families[place]);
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
