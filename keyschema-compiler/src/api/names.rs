//! What generated types are called.

use std::collections::BTreeSet;

use super::Name;
use crate::{diagnostic::At, syntax::Declared, text::pascal_case};

pub(crate) const PREFIX: &str = "Prefix";

/// The type of the enum field, family or group `name`.
pub(crate) fn type_name(name: &str) -> String {
    pascal_case(name)
}

pub(super) fn spread_name(group: &str) -> String {
    type_name(group) + "Spread"
}

pub(super) fn owner_name(field: &str) -> String {
    type_name(field) + "Keys"
}

/// The type of the `one_of` that `script` calls `alias`.
pub(super) fn choice_name(script: &str, alias: &str) -> String {
    type_name(script) + &type_name(alias)
}

/// The types that these declarations would give, if their schema had no errors.
pub(crate) fn type_names(declared: Vec<Declared>) -> BTreeSet<String> {
    let names = declared.into_iter().flat_map(|declared| match declared {
        Declared::Prefix => vec![PREFIX.to_owned()],
        Declared::Owner(field) => vec![owner_name(&field)],
        Declared::Choice { script, alias } => vec![choice_name(&script, &alias)],
        Declared::Group { name, is_hot: true } => vec![type_name(&name), spread_name(&name)],
        Declared::Enum(name) | Declared::Family(name) | Declared::Group { name, .. } => {
            vec![type_name(&name)]
        }
    });
    names
        .filter(|name| name.starts_with(|first: char| first.is_ascii_alphabetic()) && name != "Self")
        .collect()
}

impl<'a> Name<'a> {
    /// A name that keyschema chooses, such as `new` or `parse`.
    pub(super) fn own(text: &str) -> Self {
        Self { text: text.to_owned(), declared: None }
    }

    pub(super) fn from(declared: &'a At<String>, spell: impl Fn(&str) -> String) -> Self {
        Self { text: spell(&declared.value), declared: Some(declared) }
    }
}
