//! Any bytes give a report that cannot steer a terminal, and a draft that passes `check`.
#![no_main]
#![allow(dead_code)]

// The command line has no library, so its modules are compiled in here.
#[path = "../../keyschema-cli/src/shapes/mod.rs"]
mod shapes;
#[path = "../../keyschema-cli/src/triage"]
mod triage {
    pub mod capture;
    pub mod draft;
    pub mod findings;
    pub mod lines;
    pub mod logs;
    pub mod operation;
    pub mod remedy;
    pub mod report;
    pub mod traffic;
}

use keyschema_compiler::{Source, check, matcher::Matcher};
use triage::{draft, findings::Findings, lines::Lines, logs::Logs, report::Row, traffic::Traffic};

libfuzzer_sys::fuzz_target!(|capture: &[u8]| {
    let mut traffic = Traffic::new(Findings::new(Matcher::new(&[], true), Some(Default::default())));
    let mut logs = Logs::default();
    Lines::default().read("capture", capture, &mut traffic, &mut logs).unwrap();
    let ranked = traffic.findings.ranked();
    let rows = ranked.iter().map(|finding| Row::new(finding, &traffic.findings, 1).to_string());
    for text in rows.chain(logs.ranked().into_iter().map(|line| line.shape)) {
        assert!(!text.contains(|found: char| found.is_control() && found != '\n'), "{text:?}");
    }
    let draft = draft::draft(&traffic.findings, &ranked).unwrap();
    assert!(check([Source::new("draft", draft)]).diagnostics.is_empty());
});
