//! Remembers the scripts and functions with the flag `no-cluster`, every call of which a cluster refuses.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::bytes::Regex;

use crate::capture::Entry;

/// Bounds memory on arbitrary input.
const MAX_NAMES: usize = 10_000;

static FLAGGED_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\A#!lua[^\n]* flags=[\w,-]*no-cluster").expect("it is valid"));
static FUNCTION_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)function_name\s*=\s*['"](\w+)"#).expect("it is valid"));
static FLAGGED_FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)flags\s*=\s*\{[^}]*no-cluster").expect("it is valid"));

/// Digests of scripts and names of functions, in lower case.
#[derive(Default)]
pub struct NoCluster(BTreeSet<Vec<u8>>);

impl NoCluster {
    pub fn add(&mut self, name: &[u8]) {
        if self.0.len() < MAX_NAMES {
            self.0.insert(name.to_ascii_lowercase());
        }
    }

    /// Learns from a command that loads code, and tells whether it is a call of such code.
    pub fn is_called_by(&mut self, command: &str, entry: &Entry<'_>) -> bool {
        let (scratch, last) =
            (&mut Vec::new(), keyschema_compiler::analysis::commands::Arguments::count(entry) - 1);
        match command {
            "EVALSHA" | "EVALSHA_RO" | "FCALL" | "FCALL_RO" => {
                return !self.0.is_empty() && self.0.contains(&entry.word(1).to_ascii_lowercase());
            }
            "EVAL" | "EVAL_RO" | "SCRIPT LOAD" => {
                let position = if command == "SCRIPT LOAD" { 2 } else { 1 };
                if entry.word(position).starts_with(b"#!")
                    && FLAGGED_SCRIPT.is_match(entry.bytes(position, scratch))
                {
                    self.add(
                        sha1_smol::Sha1::from(entry.bytes(position, scratch)).digest().to_string().as_bytes(),
                    );
                    return position == 1;
                }
            }
            "FUNCTION LOAD" => {
                for registration in
                    String::from_utf8_lossy(entry.bytes(last, scratch)).split("register_function").skip(1)
                {
                    match FUNCTION_NAME.captures(registration.as_bytes()) {
                        Some(name) if FLAGGED_FUNCTION.is_match(registration.as_bytes()) => {
                            self.add(&name[1])
                        }
                        Some(name) => _ = self.0.remove(&name[1].to_ascii_lowercase()),
                        None => {}
                    }
                }
            }
            _ => {}
        }
        false
    }
}
