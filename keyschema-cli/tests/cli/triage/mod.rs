//! `triage`.

mod drafts;
mod gate;
mod live;
mod logs;
mod owners;
mod plans;

use serde_json::Value;

use crate::{Run, command, finish};

fn triage(capture: impl AsRef<[u8]>, args: &[&str]) -> Run {
    finish(&mut command(&[&["triage", "-"], args].concat()), capture.as_ref())
}

fn report(capture: impl AsRef<[u8]>) -> Value {
    triage(capture, &["--format", "json"]).json()
}

/// A file of `tests/data`.
fn data(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A capture of one client's commands, which are given as words and parted by `;`.
pub fn capture_of(commands: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let line = |words: &str| format!("1.5 [0 127.0.0.1:5] \"{}\"\n", words.trim().replace(' ', "\" \""));
    commands.into_iter().map(|commands| commands.as_ref().split(';').map(line).collect::<String>()).collect()
}
