//! Tells which family a live key belongs to.

use std::{cmp::Reverse, ops::Range};

use keyschema_runtime::__private::{Greed, Part, split_into};

use super::{Description, language::Index};
use crate::model::{Family, FieldId, Piece, fields_of};

/// The families of some schemas, ready to be matched against keys.
pub struct Matcher<'a> {
    families: Vec<&'a Family>,
    /// The most specific first: that with the most literal text, and then with the fewest fields.
    pub(crate) forms: Vec<Form<'a>>,
    index: Index,
}

/// One pattern of a family: the declared one, or the spread one (without braces) that hot tenants use.
pub(crate) struct Form<'a> {
    pub schema: &'a Description,
    pub family: usize,
    pub is_spread: bool,
    pub pieces: Vec<Piece>,
    pub fields: Vec<FieldId>,
    formats: Vec<keyschema_runtime::__private::Format<'a>>,
}

/// The part of a key that a field's value occupies.
pub struct Variable<'a> {
    /// The value's byte range in the key.
    pub range: Range<usize>,
    /// The field's name.
    pub name: &'a str,
    /// Whether the field is unfit for a hash tag, because it is time-based or may contain braces.
    pub makes_poor_tag: bool,
}

/// One way to parse a key: a family, and a value for each of its fields.
pub(super) struct Reading<'k> {
    /// An index into [`Matcher::families`].
    pub family: usize,
    /// Whether the key matched the spread pattern, which hot tenants use.
    pub is_spread: bool,
    /// The fields' values, still encoded.
    pub values: Vec<(FieldId, &'k [u8])>,
}

impl<'a> Matcher<'a> {
    /// Builds a matcher for the families of `schemas`. Pub/Sub channels are included only if `channels` is
    /// set.
    pub fn new(schemas: impl IntoIterator<Item = &'a Description>, channels: bool) -> Self {
        let (mut families, mut forms) = (Vec::new(), Vec::new());
        for schema in schemas {
            for family in schema.families.iter().filter(|family| channels || !family.is_channel()) {
                forms.extend(
                    schema.forms(family).into_iter().map(|pattern| (schema, families.len(), pattern)),
                );
                families.push(family);
            }
        }
        // Two families can match if they are in different schemas, or if their collision is waived.
        forms.sort_by_cached_key(|(_, _, pattern)| {
            (Reverse(pattern.iter().filter(|atom| atom.field().is_none()).count()), fields_of(pattern).len())
        });
        let mut index = Index::new();
        let forms = (0..).zip(forms).map(|(entry, (schema, family, pattern))| {
            schema.add_to_index(&mut index, &pattern, entry);
            let fields = fields_of(&pattern);
            let formats = fields.iter().map(|&id| schema[id].kind.format()).collect();
            Form {
                schema,
                family,
                is_spread: pattern != families[family].pattern,
                pieces: Piece::split(&pattern),
                fields,
                formats,
            }
        });
        let forms = forms.collect();
        Self { families, forms, index }
    }

    /// The families, in the order of their files.
    pub fn families(&self) -> &[&'a Family] {
        &self.families
    }

    /// The index in [`Self::families`] of the most specific family that can produce `key`.
    pub fn family_of(&self, key: &[u8]) -> Option<usize> {
        self.matches(key).next().map(|(form, _)| form.family)
    }

    /// Where each field's value is in `key`. Empty if no family matches.
    pub fn fields_in(&self, key: &[u8]) -> Vec<Variable<'a>> {
        let Some((form, values)) = self.matches(key).next() else { return Vec::new() };
        let (mut fields, mut offset) = (Vec::new(), 0);
        for piece in &form.pieces {
            match piece {
                Piece::Text(text) => offset += text.len(),
                Piece::Field(id) => {
                    let end = offset + values[form.field_index(*id)].map_or(0, <[u8]>::len);
                    let field = &form.schema[*id];
                    fields.push(Variable {
                        range: offset..end,
                        name: &field.name.value,
                        makes_poor_tag: field.clock || field.kind.may_hold_braces(),
                    });
                    offset = end;
                }
            }
        }
        fields
    }

    /// Parses `key` with every family that matches it, except channels. If a family can split the key in
    /// several ways (see the rule `ambiguous-key`), the longest-first and shortest-first splits are both
    /// returned.
    pub(super) fn stored_readings<'k>(&self, key: &'k [u8]) -> Vec<Reading<'k>> {
        let mut readings = Vec::new();
        let forms = self.index.candidates(key).into_iter().map(|entry| &self.forms[entry]);
        for form in forms.filter(|form| !self.families[form.family].is_channel()) {
            let longest = form.split(key, Greed::Longest);
            // With a single field there is only one way to split the key.
            let may_differ = longest.is_some() && form.fields.len() > 1;
            let shortest = may_differ.then(|| form.split(key, Greed::Shortest)).flatten();
            let alternative = shortest.filter(|shortest| Some(shortest) != longest.as_ref());
            for values in longest.into_iter().chain(alternative) {
                let values = form.fields.iter().copied().zip(values.into_iter().flatten()).collect();
                readings.push(Reading { family: form.family, is_spread: form.is_spread, values });
            }
        }
        readings
    }

    /// The forms that can produce `key`, each with the values of its fields.
    pub(super) fn matches<'k>(
        &self,
        key: &'k [u8],
    ) -> impl Iterator<Item = (&Form<'a>, Vec<Option<&'k [u8]>>)> {
        let entries = if self.forms.is_empty() { Vec::new() } else { self.index.candidates(key) };
        entries.into_iter().filter_map(move |entry| {
            Some((&self.forms[entry], self.forms[entry].split(key, Greed::Longest)?))
        })
    }
}

impl Form<'_> {
    /// How many bytes of a key are fixed.
    pub(crate) fn text_len(&self) -> usize {
        self.pieces.iter().map(|piece| if let Piece::Text(text) = piece { text.len() } else { 0 }).sum()
    }

    /// The value of each of `fields` in `key`, if it is a key of this form.
    fn split<'k>(&self, key: &'k [u8], greed: Greed) -> Option<Vec<Option<&'k [u8]>>> {
        let parts = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => Part::Text(text),
            Piece::Field(id) => Part::Field(self.field_index(*id), &self.formats[self.field_index(*id)]),
        });
        let mut values = vec![None; self.fields.len()];
        split_into(key, &parts.collect::<Vec<_>>(), greed, &mut values).then_some(values)
    }

    fn field_index(&self, id: FieldId) -> usize {
        self.fields.iter().position(|&field| field == id).unwrap_or_default()
    }
}
