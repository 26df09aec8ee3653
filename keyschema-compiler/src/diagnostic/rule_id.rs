//! The names and levels of the rules. `rules` has their reasons and checks.

use crate::words::words;

words! {
    /// The severity of a rule's findings.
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
        WriteWithoutTtl = "write-without-ttl",
        HandWrittenKey = "hand-written-key",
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
            | WriteWithoutTtl
            | HandWrittenKey
            | ScriptUnsupported
            | ScriptWrongType
            | ScriptMissingArgument
            | ScriptNodeLocal => Level::Warning,
            MissingTtl | ScriptUndeclaredKey => Level::Off,
        }
    }

    /// Whether the rule can be neither lowered nor waived, because the guarantee against CROSSSLOT depends on
    /// it.
    pub fn is_fixed(self) -> bool {
        use RuleId::*;
        matches!(self, InvalidSchema | MissingTag | TagMismatch | UnstableTag | ScriptCrossSlot)
    }
}
