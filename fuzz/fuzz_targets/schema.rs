//! Any text is checked and compared without a panic, and what passes gives every output.
#![no_main]

use keyschema_compiler::{
    Source, Style, check, describe,
    diff::diff,
    emit::{
        docs::Reference,
        languages::{Ids, Language},
        rust,
    },
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let checked = check([Source::new("keys.toml", text)
        .with_neighbour("script.lua", "return redis.call('GET', KEYS[1] .. ARGV[1])")]);
    for diagnostic in &checked.diagnostics {
        let report = diagnostic.render(Style::Plain);
        assert!(!report.contains(|found: char| found.is_control() && found != '\n'), "{report:?}");
        diagnostic.location().column();
    }
    checked.declared_types();
    let Some(schemas) = checked.schemas() else { return };
    rust::generate(&schemas[0], rust::Target { commands: true, json: true, uuid: true });
    for language in [
        Language::Java { package: None, class: "Keys" },
        Language::Go { package: "keys" },
        Language::TypeScript,
        Language::Python,
    ] {
        language.generate(&schemas[0], Ids::Plain);
        language.generate(&schemas[0], Ids::Typed);
    }
    let reference = Reference::new(schemas);
    assert!(reference.html().matches("<script").count() == 2 && reference.markdown().starts_with('#'));
    assert!(diff(&schemas[0], &schemas[0]).is_empty());
    if let Ok(other) = describe(Source::new(
        "other.toml",
        text.replacen("u64", "str", 1).replacen("\"str\"", "\"escaped\"", 1),
    )) {
        diff(&schemas[0], &other);
    }
});
