//! What to use instead of a command whose keys are in different slots. Compile errors and `triage` share this
//! advice.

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
    /// How to do the command's work across slots.
    pub substitute: Substitute,
    /// The helper in `keyschema::redis` that implements it.
    pub helper: &'static str,
    /// Callers are likely to rely on the atomicity that is lost.
    pub loses_atomicity: bool,
}

impl Command {
    /// How to run this command on keys in different slots. `None` if there is no equivalent, as for RENAME.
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
