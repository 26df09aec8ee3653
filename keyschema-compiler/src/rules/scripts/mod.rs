//! Runs the Lua analysis on each script, and turns its findings into diagnostics.

#[cfg(feature = "lua")]
pub(super) use with_lua::check;
#[cfg(not(feature = "lua"))]
pub(super) use without_lua::check;

#[cfg(feature = "lua")]
mod with_lua;
#[cfg(feature = "lua")]
mod wording;

#[cfg(not(feature = "lua"))]
mod without_lua {
    use crate::{analysis::Description, diagnostic::RuleId, rules::Report};

    pub(in crate::rules) fn check(schema: &Description, report: &mut Report<'_>) {
        if let Some(script) = schema.scripts.first() {
            report
                .add(RuleId::InvalidSchema, script.name.span, "`[scripts]` needs keyschema's feature `lua`")
                .note("without it the script's keys cannot be checked")
                .help("run `cargo add keyschema --features lua`");
        }
    }
}
