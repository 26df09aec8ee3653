//! The names and levels of the rules. `rules` has their reasons and checks.

use crate::words::words;

words! {
    /// How much a rule's findings count.
    pub enum Level { Error = "error", Warning = "warning", Off = "off" }
}

words! {
    /// A kind of mistake that keyschema finds, in the order of the docs.
    pub enum RuleId {
        InvalidSchema = "invalid-schema",
        MissingTag = "missing-tag",
        TagMismatch = "tag-mismatch",
        UnstableTag = "unstable-tag",
        MalformedTag = "malformed-tag",
        ConstantTag = "constant-tag",
        LowCardinalityTag = "low-cardinality-tag",
        ClockTag = "clock-tag",
        UnneededTag = "unneeded-tag",
        OversizedTag = "oversized-tag",
        TrivialGroup = "trivial-group",
        KeyCollision = "key-collision",
        AmbiguousKey = "ambiguous-key",
        MissingTtl = "missing-ttl",
        ScriptCrossSlot = "script-cross-slot",
        ScriptUnprovenKey = "script-unproven-key",
        ScriptUnsupported = "script-unsupported",
        ScriptWrongType = "script-wrong-type",
        ScriptMissingArgument = "script-missing-argument",
        ScriptNodeLocal = "script-node-local",
        ScriptUndeclaredKey = "script-undeclared-key",
    }
}

impl RuleId {
    /// Its level where a schema sets none.
    pub fn default_level(self) -> Level {
        use RuleId::*;
        match self {
            InvalidSchema | MissingTag | TagMismatch | UnstableTag | MalformedTag | ConstantTag
            | KeyCollision | AmbiguousKey | ScriptCrossSlot | ScriptUnprovenKey => Level::Error,
            LowCardinalityTag
            | ClockTag
            | UnneededTag
            | OversizedTag
            | TrivialGroup
            | ScriptUnsupported
            | ScriptWrongType
            | ScriptMissingArgument
            | ScriptNodeLocal => Level::Warning,
            MissingTtl | ScriptUndeclaredKey => Level::Off,
        }
    }

    /// Whether the promise rests on it, so that it takes no other level and no waiver.
    pub fn is_fixed(self) -> bool {
        use RuleId::*;
        matches!(self, InvalidSchema | MissingTag | TagMismatch | UnstableTag | ScriptCrossSlot)
    }
}
