//! The compiler through its public functions.

mod collisions;
mod diff;
mod docs;
mod fixes;
mod invalid;
mod layers;
mod lua;
mod lua_declarations;
mod lua_loading;
mod mapping;
mod proof;
mod rules;

use keyschema_compiler::{Diagnostic, Source, Style, check};

fn diagnostics(schema: &str) -> Vec<Diagnostic> {
    check([Source::new("keys.toml", schema)]).diagnostics
}

fn rules_in(schema: &str) -> Vec<&'static str> {
    diagnostics(schema).iter().map(|found| found.rule.name()).collect()
}

fn rendered(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|found| found.render(Style::Plain) + "\n").collect()
}

/// A pattern's literal text or field, in tests that build keys without the compiler.
#[derive(Clone, Copy, Debug, PartialEq)]
enum TestAtom {
    Text(&'static str),
    Field(usize),
}

/// A field's name, its definition, and values as they stand in a key.
type TestField = (&'static str, &'static str, &'static [&'static str]);

fn field_table(fields: &[TestField]) -> String {
    fields.iter().fold("[fields]\n".to_owned(), |table, (name, definition, _)| {
        format!("{table}{name} = {definition}\n")
    })
}

fn spell(pattern: &[TestAtom], fields: &[TestField]) -> String {
    let spell = |piece: &TestAtom| match *piece {
        TestAtom::Text(text) => text.to_owned(),
        TestAtom::Field(index) => format!("<{}>", fields[index].0),
    };
    pattern.iter().map(spell).collect()
}

/// Every key of `pattern`, each with the values that give it; `None` for fields that it lacks.
fn all_keys(pattern: &[TestAtom], fields: &[TestField]) -> Vec<(String, Vec<Option<&'static str>>)> {
    let mut choices = vec![Vec::new()];
    for (index, (.., values)) in fields.iter().enumerate() {
        let values: Vec<_> = if pattern.contains(&TestAtom::Field(index)) {
            values.iter().copied().map(Some).collect()
        } else {
            vec![None]
        };
        choices = choices
            .iter()
            .flat_map(|chosen| values.iter().map(|&value| [chosen.as_slice(), &[value]].concat()))
            .collect();
    }
    let key = |values: &[Option<&str>]| {
        let text = |piece: &TestAtom| match *piece {
            TestAtom::Text(text) => text.to_owned(),
            TestAtom::Field(index) => values[index].unwrap().to_owned(),
        };
        pattern.iter().map(text).collect()
    };
    choices.into_iter().map(|values| (key(&values), values)).collect()
}
