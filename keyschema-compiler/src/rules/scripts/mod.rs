//! Reads each script, has it analysed, and words the findings of the two script rules.

#[cfg(feature = "lua")]
pub(super) use with_lua::{check, read};
#[cfg(not(feature = "lua"))]
pub(super) use without_lua::{check, read};

#[cfg(feature = "lua")]
mod with_lua;

#[cfg(not(feature = "lua"))]
mod without_lua {
    use crate::{
        Diagnostic, Schema,
        rules::{Report, invalid_schema},
    };

    pub fn read(_: &mut Schema, _: &mut Vec<Diagnostic>) {}

    pub(in crate::rules) fn check(schema: &Schema, report: &mut Report<'_>) {
        if let Some(script) = schema.scripts.first() {
            report
                .add(&invalid_schema::RULE, script.name.span, "`[scripts]` needs keyschema's feature `lua`")
                .note("without it the script's keys cannot be checked")
                .help("run `cargo add keyschema --features lua`");
        }
    }
}
