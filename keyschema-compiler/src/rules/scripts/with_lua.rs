use std::sync::Arc;

use crate::{
    Diagnostic, Level, Schema, Source,
    lua::{self, Problem},
    model::Script,
    proof,
    rules::{MOST_LABELS, Report, invalid_schema, script_cross_slot, script_unproven_key},
    source::Span,
    text::count,
};

/// More findings than these in one script would only bury the other diagnostics.
const MOST_FINDINGS: usize = 100;

pub fn read(schema: &mut Schema, diagnostics: &mut Vec<Diagnostic>) {
    for script in &mut schema.scripts {
        match schema.source.neighbour(&script.file.value) {
            Ok(code) => script.code = Some(Arc::new(code)),
            Err(cause) => {
                let message = format!("cannot read the script `{}`: {cause}", script.file.value);
                let mut error =
                    Diagnostic::new(&invalid_schema::RULE, schema.source.at(script.file.span), message);
                error.note("the path is relative to the schema file");
                diagnostics.push(error);
            }
        }
    }
}

pub(in crate::rules) fn check(schema: &Schema, report: &mut Report<'_>) {
    for script in &schema.scripts {
        let Some(code) = &script.code else { continue };
        let findings = match lua::analyse(schema, script, code.text()) {
            Ok(findings) => findings,
            Err(refusal) => {
                let error = report.push(Diagnostic::new(
                    &invalid_schema::RULE,
                    code.at(refusal.span),
                    refusal.message,
                ));
                refusal.help.map(|help| error.help(help));
                continue;
            }
        };
        // Until its group has one slot, there is nothing to hold a script to.
        let group = script.group.map(|id| &schema[id]);
        if group.is_some_and(|group| !proof::is_proven(schema, group)) {
            continue;
        }
        let mut waivers = script.waivers.iter().chain(group.into_iter().flat_map(|group| &group.waivers));
        let is_waived = schema.level(&script_unproven_key::RULE) == Level::Off
            || waivers.any(|waiver| *waiver.rule == script_unproven_key::RULE);
        let (wrong, unproven): (Vec<_>, Vec<_>) = findings
            .problems
            .iter()
            .partition(|((_, problem), _)| matches!(problem, Problem::OtherSlot(_) | Problem::NoSuchKey(_)));
        for ((span, problem), calls) in
            wrong.into_iter().chain(unproven.into_iter().filter(|_| !is_waived)).take(MOST_FINDINGS)
        {
            let diagnostic = report.push(describe(schema, script, code, *span, problem));
            for &call in calls.iter().take(MOST_LABELS) {
                diagnostic.also(code.at(call), "through this call");
            }
            if let Some(escape) =
                findings.keys_escape.filter(|_| matches!(problem, Problem::UnknownKey | Problem::MixedKey))
            {
                diagnostic
                    .also(code.at(escape), "`KEYS` is changed or handed on here, so it may hold anything");
            }
            if *diagnostic.rule == script_unproven_key::RULE {
                diagnostic.offer_waiver(&format!(
                    "`[scripts.{}]`, which puts it outside the promise",
                    script.name.value
                ));
            }
        }
    }
}

fn describe(
    schema: &Schema,
    script: &Script,
    code: &Arc<Source>,
    span: Span,
    problem: &Problem,
) -> Diagnostic {
    const BUILD_KEYS: &str =
        "pass the key in `keys`, or append to a tagged key or a `prefix_of` argument with `..`";
    let name = &script.name.value;
    let slot = script.group.map_or("its key's slot".to_owned(), |group| {
        format!("the slot of the group `{}`", schema[group].name.value)
    });
    let cannot_tell = |what: &str| format!("cannot tell which keys the script `{name}` uses: {what}");
    let (message, label, help) = match problem {
        Problem::OtherSlot(_) => (
            format!("the script `{name}` uses a key outside {slot}"),
            "this key is hashed by something else",
            BUILD_KEYS,
        ),
        Problem::NoSuchKey(index) => (
            format!(
                "the script `{name}` reads `KEYS[{index}]`, but is given {}",
                count(script.keys.len() as u64, "key")
            ),
            "this is nil",
            "KEYS counts from 1; add the key to the script's `keys` in the schema",
        ),
        Problem::UnknownKey => (
            format!("cannot tell whether this key of the script `{name}` is in {slot}"),
            "from data or a plain argument, or built in a way that is not followed",
            BUILD_KEYS,
        ),
        Problem::MixedKey => (
            format!("cannot tell whether this key of the script `{name}` is in {slot}"),
            "this also holds a value that is not proven to be in the slot",
            "give the key a `local` or a table of its own; the order of assignments is not followed",
        ),
        Problem::ComputedCommand => (
            cannot_tell("the command is computed"),
            "this decides where the keys stand",
            "write the command as a string literal, in one call for each command",
        ),
        Problem::UnknownCommand(command) => (
            cannot_tell(&format!("the command `{command}` is not known")),
            "not in keyschema's table of commands",
            "check its spelling",
        ),
        Problem::UnknownOption => (
            cannot_tell("this may be a keyword that a key follows"),
            "not a known keyword",
            "write this command's keywords as string literals",
        ),
        Problem::SortPattern => (
            cannot_tell(
                "a BY or GET pattern can read keys in any slot, and Redis 7 refuses even `GET #` on a cluster",
            ),
            "a pattern",
            "sort without it, and read the keys in a loop",
        ),
        Problem::RedisEscapes => (
            cannot_tell("`redis` goes where it is not followed"),
            "from here it could be called with any key",
            "call `redis.call` directly, through a local, or through `pcall`",
        ),
        Problem::ForeignGlobal(global) => (
            cannot_tell(&format!("it uses the global `{global}`")),
            "this could reach or change anything",
            "declare it with `local`, or do without it",
        ),
        Problem::ChangedGlobal => (
            cannot_tell("it assigns to a global"),
            "this changes what other lines mean",
            "declare a `local` instead",
        ),
        Problem::TooComplex => {
            (cannot_tell("the analysis reached its limit"), "", "split the script, or flatten its calls")
        }
    };
    let is_wrong = matches!(problem, Problem::OtherSlot(_) | Problem::NoSuchKey(_));
    let mut diagnostic = Diagnostic::new(
        if is_wrong { &script_cross_slot::RULE } else { &script_unproven_key::RULE },
        code.at(span),
        message,
    );
    diagnostic.label(label).help(help);
    if let Problem::OtherSlot(keys) = problem {
        diagnostic.examples(keys.clone());
    }
    if matches!(problem, Problem::NoSuchKey(_)) {
        diagnostic.also(schema.at(script.name.span), "declared here");
    }
    diagnostic
}
