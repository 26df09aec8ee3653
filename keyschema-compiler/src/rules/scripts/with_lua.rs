use std::collections::BTreeSet;

use super::wording::{describe, rule_of};
use crate::{
    analysis::{
        Description,
        lua::{self, Problem},
        proof,
    },
    diagnostic::{Diagnostic, Level, RuleId},
    rules::{MAX_LABELS, Report},
};

/// More findings than these in one script would only bury the other diagnostics.
const MAX_FINDINGS: usize = 100;

pub(in crate::rules) fn check(schema: &Description, report: &mut Report<'_>) {
    // What is wrong with a library is said once, not for each of its functions.
    let mut said = BTreeSet::new();
    for script in &schema.scripts {
        let Some(code) = &script.code else { continue };
        let findings = match lua::analyse(schema, script, code.text()) {
            Ok(findings) => findings,
            Err(refusal) if !said.insert((code.name(), refusal.span)) => continue,
            Err(refusal) => {
                let error = report.push(Diagnostic::new(
                    RuleId::InvalidSchema,
                    code.at(refusal.span),
                    refusal.message,
                ));
                if let Some(help) = refusal.help {
                    error.help(help);
                }
                continue;
            }
        };
        // A script cannot be checked against its group's slot until the group is proven to have one.
        let group = script.group.map(|id| &schema[id]);
        if group.is_some_and(|group| !proof::is_proven(schema, group)) {
            continue;
        }
        let waivers = script.waivers.iter().chain(group.into_iter().flat_map(|group| &group.waivers));
        let applies =
            |rule| schema.level(rule) != Level::Off && waivers.clone().all(|waiver| waiver.rule != rule);
        let mut problems: Vec<_> =
            findings.problems.iter().filter(|((_, problem), _)| applies(rule_of(problem))).collect();
        problems.retain(|((span, problem), _)| {
            !matches!(problem, Problem::NotWhileLoading(_) | Problem::IndirectRegistration)
                || said.insert((code.name(), *span))
        });
        // The gravest first, so that the limit never hides an error behind warnings.
        problems.sort_by_key(|((_, problem), _)| (schema.level(rule_of(problem)), rule_of(problem)));
        for ((span, problem), calls) in problems.into_iter().take(MAX_FINDINGS) {
            let diagnostic = report.push(describe(schema, script, code, *span, problem));
            for &call in calls.iter().take(MAX_LABELS) {
                diagnostic.also(code.at(call), "through this call");
            }
            if let Some(escape) =
                findings.keys_escape.filter(|_| matches!(problem, Problem::UnknownKey | Problem::MixedKey))
            {
                diagnostic
                    .also(code.at(escape), "`KEYS` is changed or handed on here, so it may hold anything");
            }
            if let Some(format) =
                findings.cut_by_nul.filter(|_| matches!(problem, Problem::UnknownKey | Problem::MixedKey))
            {
                diagnostic
                    .also(code.at(format), "`%s` stops at a NUL byte, which a field before or in the tag may hold")
                    .help("join the parts with `..`, or give the field `chars` without NUL, such as \"a-zA-Z0-9_.-\"");
            }
            if !diagnostic.rule.is_fixed() && diagnostic.rule.default_level() != Level::Error {
                diagnostic.offer_waiver(&format!("`[scripts.{}]`", script.name.value));
            }
            if diagnostic.rule == RuleId::ScriptUnprovenKey {
                diagnostic.offer_waiver(&format!(
                    "`[scripts.{}]`, which puts it outside the promise",
                    script.name.value
                ));
            }
        }
    }
}
