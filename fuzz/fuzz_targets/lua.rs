//! Any script gets its verdicts without a panic.
#![no_main]

use keyschema_compiler::{Rule, RuleId, Source, Style, check};

libfuzzer_sys::fuzz_target!(|script: &str| {
    let schema = Rule::of(RuleId::ScriptUnprovenKey).good.toml;
    for diagnostic in
        check([Source::new("keys.toml", schema).with_neighbour("script.lua", script)]).diagnostics
    {
        diagnostic.render(Style::Plain);
    }
});
