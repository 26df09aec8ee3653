//! Spells a schema's names for a language. One that is reserved or taken gets `_` at its end until it is free.

use std::collections::BTreeSet;

use crate::text::pascal_case;

/// Whether `name` is in `words`, a list separated by white space.
pub fn has(words: &str, name: &str) -> bool {
    words.split_ascii_whitespace().any(|word| word == name)
}

pub fn camel_case(name: &str) -> String {
    let pascal = pascal_case(name);
    pascal[..1].to_ascii_lowercase() + &pascal[1..]
}

/// `UsEast` as `US_EAST`.
pub fn constant_case(pascal: &str) -> String {
    let spell = |(at, letter): (usize, char)| {
        [(at > 0 && letter.is_ascii_uppercase()).then_some('_'), Some(letter.to_ascii_uppercase())]
    };
    pascal.char_indices().flat_map(spell).flatten().collect()
}

/// Names that must differ.
#[derive(Default)]
pub struct Scope(BTreeSet<String>);

impl Scope {
    pub fn take(&mut self, mut name: String, is_reserved: impl Fn(&str) -> bool) -> String {
        while is_reserved(&name) || !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}
