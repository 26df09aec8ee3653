//! Which names a schema may use. They become names in code, so they are checked before rustc has to.

use std::collections::BTreeMap;

use super::Lowering;
use crate::{diagnostic::At, limits, syntax::OneOrMany, text::pascal_case};

/// Strict and reserved, of every edition.
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop",
    "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "self", "static",
    "struct", "super", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual",
    "where", "while", "yield",
];

/// Whether a schema may use `name` for a field, key, group or script.
pub fn is_valid_name(name: &str) -> bool {
    is_snake_case(name) && !KEYWORDS.contains(&name) && pascal_case(name) != "Self"
}

fn is_snake_case(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !name.contains("__")
        && name.len() <= limits::NAME_BYTES
}

pub(super) fn is_type_path(path: &str) -> bool {
    let is_identifier = |segment: &str| {
        segment.starts_with(|first: char| !first.is_ascii_digit())
            && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !["_", "Self"].contains(&segment)
            && !KEYWORDS.contains(&segment)
    };
    let relative = ["::", "crate::", "self::"].iter().find_map(|root| path.strip_prefix(root));
    relative.unwrap_or(path.trim_start_matches("super::")).split("::").all(is_identifier)
}

impl Lowering {
    pub(super) fn check_name(&mut self, name: &At<String>) {
        let written = name.value.as_str();
        if is_valid_name(written) || self.errors.is_full() {
            return;
        }
        if written.len() > limits::NAME_BYTES {
            self.errors.add(
                name.span,
                format!("this name is longer than the limit of {} bytes", limits::NAME_BYTES),
            );
        } else if is_snake_case(written) {
            self.errors
                .add(name.span, format!("`{written}` is a Rust keyword, so it cannot be a name"))
                .help(format!(
                    "rename it, say to `{}_name`; names never appear in keys",
                    written.trim_end_matches('_')
                ));
        } else {
            let snake_case: String = pascal_case(written)
                .chars()
                .flat_map(|letter| {
                    letter
                        .is_ascii_uppercase()
                        .then_some('_')
                        .into_iter()
                        .chain([letter.to_ascii_lowercase()])
                })
                .collect();
            let error = self.errors.add(name.span, format!("`{written}` cannot be a name in Rust code"));
            let advice = match snake_case.trim_start_matches('_') {
                better if is_valid_name(better) => format!("write `{better}`"),
                _ => "start with `a-z`, and go on with `a-z`, `0-9` and single `_`".into(),
            };
            error.help(format!("{advice}; names never appear in keys"));
        }
    }

    /// The names in a `was`.
    pub(super) fn former_names(&mut self, was: Option<At<OneOrMany>>) -> Vec<At<String>> {
        let names = was.map(|was| was.value.0).unwrap_or_default();
        for name in names.iter().filter(|name| !is_valid_name(&name.value)).take(1) {
            self.errors
                .add(name.span, format!("`{}` is not a valid name", name.value))
                .help("`was` takes a name, as in \"basket\", not a pattern or a type");
        }
        names
    }

    /// Two families cannot have the same former name, since only one can take over its keys. Two fields can:
    /// each pattern shows which of them it uses.
    pub(super) fn reject_duplicate_was(&mut self) {
        let mut claims = BTreeMap::new();
        for name in self.schema.families.iter().flat_map(|family| &family.was) {
            if let Some(first) = claims.insert(&name.value, name.span).filter(|_| !self.errors.is_full()) {
                self.errors
                    .add(name.span, format!("`was` names `{}` twice", name.value))
                    .also(self.schema.at(first), "first here")
                    .help("keep it on the one family that takes over those keys");
            }
        }
    }
}
