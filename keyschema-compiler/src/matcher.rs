//! Tells which family a live key belongs to.

use std::ops::Range;

use keyschema_runtime::__private::{Part, split_into};

use crate::{
    Family, Schema,
    language::Index,
    model::{FieldId, Piece, fields_of},
};

/// The families of some schemas, ready to be matched against keys.
pub struct Matcher<'a> {
    families: Vec<&'a Family>,
    forms: Vec<Form<'a>>,
    index: Index,
}

struct Form<'a> {
    schema: &'a Schema,
    family: usize,
    pieces: Vec<Piece>,
    fields: Vec<FieldId>,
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

impl<'a> Matcher<'a> {
    /// For the families of `schemas` that are stored or, with `channels`, for all.
    pub fn new(schemas: &'a [Schema], channels: bool) -> Self {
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
            index.insert(schema, &pattern, entry);
            let fields = fields_of(&pattern);
            let formats = fields.iter().map(|&id| schema[id].kind.format()).collect();
            Form { schema, family, pieces: Piece::split(&pattern), fields, formats }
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
        self.find(key).map(|(form, _)| form.family)
    }

    /// The fields of the family of `key`, as they stand in it.
    pub fn fields_in(&self, key: &[u8]) -> Vec<Variable<'a>> {
        let Some((form, values)) = self.find(key) else { return Vec::new() };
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
                        makes_poor_tag: field.clock || field.is_raw(),
                    });
                }
            }
        }
        fields
    }

    fn find<'k>(&self, key: &'k [u8]) -> Option<(&Form<'a>, Vec<Option<&'k [u8]>>)> {
        if self.forms.is_empty() {
            return None;
        }
        self.index.candidates(key).into_iter().map(|entry| &self.forms[entry]).find_map(|form| {
            let parts: Vec<_> = form
                .pieces
                .iter()
                .map(|piece| match piece {
                    Piece::Text(text) => Part::Text(text),
                    Piece::Field(id) => Part::Field(form.place(*id), &form.formats[form.place(*id)]),
                })
                .collect();
            let mut values = vec![None; form.fields.len()];
            split_into(key, &parts, &mut values).then_some((form, values))
        })
    }
}

impl Form<'_> {
    fn place(&self, id: FieldId) -> usize {
        self.fields.iter().position(|&field| field == id).unwrap_or_default()
    }
}
