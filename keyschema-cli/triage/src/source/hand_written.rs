//! `check --source`: the strings of the user's code that spell a declared key.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use anyhow::Result;
use foldhash::HashSet;
use keyschema_compiler::{
    Checked, Diagnostic, Source,
    emit::languages::{HandWritten, Symbol},
};
use regex::bytes::Regex;

use super::{
    Found, files, lexer::line_around, literal::Part, matching::words, regex, strings_in, with_constants,
};

/// A generated file says so near its top.
const HEADER_BYTES: usize = 1000;
const WAIVER: &[u8] = b"keyschema: allow";
/// The start of a call that prints its argument, or throws it.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i-u)(?:\bprint(?:f|ln)?!?|\b(?:log|logger|logging|console)\.\w+|(?:error|errorf|exception)|(?:throw new|raise) \w+)\($",
    )
});

fn symbols(parts: &[Part]) -> Vec<Symbol> {
    let of_part = |part: &Part| match part {
        Part::Text(text) => text.iter().copied().map(Some).collect(),
        Part::Value(_) => vec![None],
    };
    let mut symbols = Vec::from_iter(parts.iter().flat_map(of_part));
    symbols.dedup_by(|next, last| next.is_none() && last.is_none());
    symbols
}

/// The diagnostics for the code under `roots`. `scripts` are the schemas' own, whose keys are proven.
pub fn hand_written_keys(
    schemas: &[Checked],
    scripts: &[PathBuf],
    roots: &[PathBuf],
) -> Result<Vec<Diagnostic>> {
    let finders = Vec::from_iter(schemas.iter().map(HandWritten::new));
    let texts = Vec::from_iter(finders.iter().flat_map(HandWritten::texts));
    let vocabulary: HashSet<_> = texts.iter().flat_map(|text| words(text)).collect();
    let scripts = Vec::from_iter(scripts.iter().filter_map(|path| path.canonicalize().ok()));
    let generated = regex("(?is-u)generated.{0,200}do not (?:edit|modify)|@generated");
    let strings = files::read_all(roots, |path, text, syntax| {
        let is_declared = || {
            path.extension().is_some_and(|own| own == "toml")
                || path.canonicalize().is_ok_and(|own| scripts.contains(&own))
        };
        if syntax.is_settings || generated.is_match(&text[..text.len().min(HEADER_BYTES)]) || is_declared() {
            return None;
        }
        let has_known_word = |words: &mut dyn Iterator<Item = &[u8]>| {
            let mut words = words.peekable();
            words.peek().is_none() || words.any(|word| vocabulary.contains(word))
        };
        Some(strings_in(path, text, syntax, &has_known_word))
    })?;
    let strings = Vec::from_iter(strings.into_iter().flatten());

    let used_as_key = regex(
        r"(?i-u)(?:redis|jedis|cache|client|conn|pipe|multi|\br\b|\brdb\b|opsFor)\w*(?:\(\))?(?:\.|->)\w+\((?:ctx, )?\s*$|key\w*\W*[=:]\W*$",
    );
    let (mut sources, mut diagnostics) = (BTreeMap::new(), Vec::new());
    for (string, variants) in strings.iter().zip(with_constants(&strings)) {
        let candidates = variants.iter().flat_map(|parts| {
            let continued =
                string.is_start().then(|| symbols(&[&parts[..], &[Part::Value(Vec::new())]].concat()));
            [symbols(parts)].into_iter().chain(continued)
        });
        let matches = candidates.flat_map(|symbols| {
            Vec::from_iter(finders.iter().filter_map(|finder| {
                let found = finder.find(&symbols)?;
                Some((
                    found.has_word_for_field || !symbols.contains(&None) && !symbols.contains(&Some(b':')),
                    finder,
                    found,
                ))
            }))
        });
        let Some((is_doubtful, finder, found)) =
            matches.max_by_key(|(is_doubtful, _, found)| (!is_doubtful, found.text_len))
        else {
            continue;
        };
        if !sources.contains_key(&string.path) {
            let source = Source::new(&string.path.to_string_lossy(), files::text_of(&string.path)?);
            sources.insert(&string.path, Arc::new(source));
        }
        let source = &sources[&string.path];
        if is_reported(string, source.text().as_bytes(), is_doubtful.then_some(&used_as_key)) {
            diagnostics.push(finder.diagnostic(&found, source, string.span.clone()));
        }
    }
    Ok(diagnostics)
}

/// A string that may as well be a name or a message counts only after text that matches `needed`.
fn is_reported(string: &Found, text: &[u8], needed: Option<&Regex>) -> bool {
    let start = string.span.start.min(text.len());
    let line = line_around(text, start);
    let above = &text[line_around(text, line.start.saturating_sub(1))];
    let has_waiver = |line: &[u8]| memchr::memmem::find(line, WAIVER).is_some();
    let is_comment = above.trim_ascii_start().first().is_some_and(|first| b"/#-*".contains(first));
    let is_waived = has_waiver(&text[line.clone()]) || is_comment && has_waiver(above);
    !is_waived
        && !MESSAGE.is_match(&text[line.start..start])
        && needed.is_none_or(|needed| string.is_about_redis && needed.is_match(&text[line.start..start]))
}
