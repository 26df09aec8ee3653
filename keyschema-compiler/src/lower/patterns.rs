//! The text of patterns.

use super::Lowering;
use crate::{
    diagnostic::{At, Span},
    limits,
    model::{Atom, Pattern},
};

impl Lowering {
    /// Parses a pattern. `prefix_len` counts towards the limit on its length.
    pub(super) fn pattern(&mut self, written: &At<String>, prefix_len: usize) -> Option<Pattern> {
        let text = written.value.as_str();
        if prefix_len + text.len() > limits::PATTERN_BYTES {
            let message = format!(
                "the pattern, with the prefix, is longer than the limit of {} bytes",
                limits::PATTERN_BYTES
            );
            self.errors.add(written.span, message);
            return None;
        }
        // With TOML escapes, offsets in the value differ from those in the file, so a label marks the whole
        // string.
        let quoted = &self.schema.source.text()[written.span.start..written.span.end];
        let is_verbatim = quoted.len() == text.len() + 2;
        let span = |start: usize, end: usize| match is_verbatim {
            true => Span::from(written.span.start + 1 + start..written.span.start + 1 + end),
            false => written.span,
        };

        let (mut atoms, mut all_resolved, mut at) = (Vec::new(), true, 0);
        while let Some(&byte) = text.as_bytes().get(at) {
            if byte != b'<' || text[at..].starts_with("<<") {
                atoms.push(Atom::Byte(byte));
                at += if byte == b'<' { 2 } else { 1 };
                continue;
            }
            let rest = &text[at + 1..];
            let Some(len) = rest.find(['<', '>']).filter(|&len| len > 0 && rest[len..].starts_with('>'))
            else {
                self.errors
                    .add(span(at, at + 1), "this `<` does not open a field")
                    .help("write a field as `<name>`, and a literal `<` as `<<`");
                return None;
            };
            let name = At { value: rest[..len].to_owned(), span: span(at, at + len + 2) };
            match self.fields.resolve(&name, &mut self.errors) {
                Some(id) => atoms.push(Atom::Field(id)),
                None => {
                    // One error for a name, however many patterns use it.
                    self.fields.declared.entry(name.value).or_insert(None);
                    all_resolved = false;
                }
            }
            at += len + 2;
        }
        all_resolved.then_some(atoms)
    }
}
