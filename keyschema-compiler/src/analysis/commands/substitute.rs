//! What to use in place of a command whose keys are in different slots. Compile errors and `triage` both say it.

use super::Command;

/// How the work of a multi-key command is done across slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Substitute {
    /// One command for each key, in a pipeline.
    Batch,
    /// Each set is read by itself, and the application combines them.
    Merge,
}

/// The advice for one command.
#[derive(Clone, Copy, Debug)]
pub struct Advice {
    /// The way to do it.
    pub substitute: Substitute,
    /// The item of `keyschema::redis` that does it that way.
    pub helper: &'static str,
    /// Callers are likely to rely on the atomicity that is lost.
    pub loses_atomicity: bool,
}

impl Command {
    /// `None` if its keys must share a slot for it to mean the same, as those of RENAME do.
    pub fn across_slots(&self) -> Option<Advice> {
        let (substitute, helper) = match self.name {
            "MGET" => (Substitute::Batch, "get_many"),
            "MSET" => (Substitute::Batch, "set_many"),
            "DEL" | "UNLINK" => (Substitute::Batch, "delete_many"),
            "EXISTS" | "TOUCH" | "SSUBSCRIBE" | "SUNSUBSCRIBE" | "JSON.MGET" | "JSON.MSET" | "TS.MADD" => {
                (Substitute::Batch, "run_many")
            }
            name => match name.trim_end_matches("STORE").trim_end_matches("CARD") {
                "SUNION" | "SINTER" | "SDIFF" => (Substitute::Merge, "SetMerge"),
                "ZUNION" | "ZINTER" | "ZDIFF" => (Substitute::Merge, "SortedSetMerge"),
                _ => return None,
            },
        };
        Some(Advice { substitute, helper, loses_atomicity: self.name == "MSET" })
    }
}
