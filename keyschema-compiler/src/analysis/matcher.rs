//! Tells which family a live key belongs to.

use std::ops::Range;

use keyschema_runtime::__private::{Greed, Part, split_into};

use super::{Description, language::Index};
use crate::model::{Family, FieldId, Piece, fields_of};

/// The families of some schemas, ready to be matched against keys.
pub struct Matcher<'a> {
    families: Vec<&'a Family>,
    /// The first that matches a key counts.
    pub(crate) forms: Vec<Form<'a>>,
    index: Index,
}

/// A family's pattern, or its spread one.
pub(crate) struct Form<'a> {
    pub schema: &'a Description,
    pub family: usize,
    pub is_spread: bool,
    pub pieces: Vec<Piece>,
    pub fields: Vec<FieldId>,
    formats: Vec<keyschema_runtime::__private::Format<'a>>,
}

/// A part of a key that differs from key to key.
pub struct Variable<'a> {
    /// Where it stands.
    pub range: Range<usize>,
    /// What it is called.
    pub name: &'a str,
    /// It follows the clock, or may hold braces.
    pub makes_poor_tag: bool,
}

/// One way to read a key.
pub(super) struct Reading<'k> {
    /// The place of its family in [`Matcher::families`].
    pub family: usize,
    /// It is a hot tenant's key.
    pub is_spread: bool,
    /// As they stand in the key.
    pub values: Vec<(FieldId, &'k [u8])>,
}

impl<'a> Matcher<'a> {
    /// For the families of `schemas` that are stored or, with `channels`, for all.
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
        // Where a waived collision lets two families match, the more specific one wins.
        forms.sort_by_key(|(_, _, pattern)| fields_of(pattern).len());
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

    /// The place in `families` of the one that can produce `key`.
    pub fn family_of(&self, key: &[u8]) -> Option<usize> {
        self.matches(key).next().map(|(form, _)| form.family)
    }

    /// The fields of the family of `key`, as they stand in it.
    pub fn fields_in(&self, key: &[u8]) -> Vec<Variable<'a>> {
        let Some((form, values)) = self.matches(key).next() else { return Vec::new() };
        let (mut fields, mut at) = (Vec::new(), 0);
        for piece in &form.pieces {
            match piece {
                Piece::Text(text) => at += text.len(),
                Piece::Field(id) => {
                    let end = at + values[form.place(*id)].map_or(0, <[u8]>::len);
                    let field = &form.schema[*id];
                    fields.push(Variable {
                        range: std::mem::replace(&mut at, end)..end,
                        name: &field.name.value,
                        makes_poor_tag: field.clock || field.kind.may_hold_braces(),
                    });
                }
            }
        }
        fields
    }

    /// Every stored family that can produce `key`, with the values that do. Where several sets of values do, as
    /// `ambiguous-key` warns, it gives two of them.
    pub(super) fn stored_readings<'k>(&self, key: &'k [u8]) -> Vec<Reading<'k>> {
        let of_form = |entry: usize| {
            let form = &self.forms[entry];
            let longest = form.split(key, Greed::Longest);
            // The length of the key leaves a lone field no choice.
            let may_differ = longest.is_some() && form.fields.len() > 1;
            let shortest = may_differ.then(|| form.split(key, Greed::Shortest)).flatten();
            let other = shortest.filter(|shortest| Some(shortest) != longest.as_ref());
            longest.into_iter().chain(other).map(move |values| Reading {
                family: form.family,
                is_spread: form.is_spread,
                values: form.fields.iter().copied().zip(values.into_iter().flatten()).collect(),
            })
        };
        let is_stored = |&entry: &usize| !self.families[self.forms[entry].family].is_channel();
        self.index.candidates(key).into_iter().filter(is_stored).flat_map(of_form).collect()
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
    /// The value of each of `fields` in `key`, if it is a key of this form.
    fn split<'k>(&self, key: &'k [u8], greed: Greed) -> Option<Vec<Option<&'k [u8]>>> {
        let parts = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => Part::Text(text),
            Piece::Field(id) => Part::Field(self.place(*id), &self.formats[self.place(*id)]),
        });
        let mut values = vec![None; self.fields.len()];
        split_into(key, &parts.collect::<Vec<_>>(), greed, &mut values).then_some(values)
    }

    fn place(&self, id: FieldId) -> usize {
        self.fields.iter().position(|&field| field == id).unwrap_or_default()
    }
}
