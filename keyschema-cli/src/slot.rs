//! `keyschema slot`.

use std::ffi::OsString;

use anyhow::Result;
use clap::Args;
use keyschema_compiler::{ExampleKey, text::show};
use serde_json::json;

use crate::{
    Verdict,
    output::{self, Format},
};

/// Prints the cluster slot of each key
#[derive(Args)]
#[command(after_help = "Example:\n  keyschema slot 'user:{1}:name' 'user:{1}:age' user:1:name")]
pub struct Slot {
    /// Put `--` before a key that starts with `-`
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<OsString>,
    /// `human` is a line for each key: the slot, a tab, the key
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Slot {
    pub fn run(self) -> Result<Verdict> {
        let keys: Vec<_> = self.keys.into_iter().map(|key| ExampleKey(key.into_encoded_bytes())).collect();
        match self.format {
            Format::Human => output::print(
                &keys.iter().map(|key| format!("{}\t{}\n", key.slot(), show(&key.0))).collect::<String>(),
            )?,
            Format::Json => output::print_json(&json!({"keys": keys}))?,
        }
        Ok(Verdict::Fine)
    }
}
