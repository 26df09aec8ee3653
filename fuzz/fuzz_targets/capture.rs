//! Any bytes give a report that cannot steer a terminal, and a draft that passes `check`.
#![no_main]

use keyschema_compiler::{Source, analysis::matcher::Matcher, check};
use keyschema_triage::{Captures, Drafting, Options};

libfuzzer_sys::fuzz_target!(|capture: &[u8]| {
    let no_schema = Matcher::new(&[], true);
    let conclusion = |drafting: Option<Drafting>| {
        let mut captures = Captures::new(&no_schema, Options { drafting, ..Options::default() }).unwrap();
        // One command more, since a draft needs one.
        captures.read("capture", &[capture, b"\n1.0 [0 client] \"PING\""].concat()[..]).unwrap();
        captures.conclude().unwrap()
    };
    let report = conclusion(None).report.to_string();
    assert!(!report.contains(|found: char| found.is_control() && found != '\n'), "{report:?}");
    for drafting in [Drafting::Unchanged, Drafting::Tagged] {
        let draft = conclusion(Some(drafting)).draft.unwrap().unwrap();
        assert!(check([Source::new("draft", draft)]).diagnostics.is_empty());
    }
});
