//! Names that become Rust names, checked here so that rustc never has to.

use std::collections::BTreeMap;

use super::Lowering;
use crate::{
    limits,
    model::{FieldKind, fields_of},
    source::{At, Span},
    text::pascal_case,
};

/// Strict and reserved, of every edition.
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop",
    "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "self", "static",
    "struct", "super", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual",
    "where", "while", "yield",
];

const GROUP_METHODS: &[&str] = &["new", "place", "slot", "scan_patterns", "clone", "into", "try_into"];
const FAMILY_FUNCTIONS: &[&str] = &["key", "parse", "scan_pattern"];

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
            let spaced: String = pascal_case(written)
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
            let advice = match spaced.trim_start_matches('_') {
                better if is_valid_name(better) => format!("write `{better}`"),
                _ => "start with `a-z`, and go on with `a-z`, `0-9` and single `_`".into(),
            };
            error.help(format!("{advice}; names never appear in keys"));
        }
    }

    pub(super) fn rust_name_clashes(&mut self) {
        let schema = &self.schema;
        let mut clashes = Vec::new();

        let mut types = Namespace::new("type", &mut clashes);
        if !fields_of(&schema.prefix).is_empty() {
            types.reserve(&["Prefix"]);
        }
        let enums = schema.fields.iter().filter(|field| matches!(field.kind, FieldKind::Enum { .. }));
        let named = enums.map(|field| &field.name).chain(schema.families.iter().map(|family| &family.name));
        for name in named.chain(schema.colocated_groups().map(|group| &group.name)) {
            types.claim(pascal_case(&name.value), name);
        }
        for group in schema.groups.iter().filter(|group| group.hot) {
            types.claim(pascal_case(&group.name.value) + "Spread", &group.name);
        }
        for field in &schema.fields {
            // Such a path would name the generated type, not the newtype.
            if let Some(path) = &field.rust {
                let local = path.trim_start_matches("self::");
                if types.taken.contains_key(local) {
                    types.claim(local.to_owned(), &field.name);
                }
            }
        }

        let mut scripts = BTreeMap::<_, Vec<_>>::new();
        for script in &schema.scripts {
            scripts.entry(script.group).or_default().push(&script.name);
        }
        for (id, group) in
            (0..).map(crate::model::GroupId).zip(&schema.groups).filter(|(_, group)| group.colocate)
        {
            let mut methods = Namespace::new("method", &mut clashes);
            methods.reserve(GROUP_METHODS);
            for name in schema
                .members(group)
                .map(|family| &family.name)
                .chain(scripts.remove(&Some(id)).unwrap_or_default())
            {
                methods.claim(name.value.clone(), name);
            }
        }
        let mut functions = Namespace::new("function", &mut clashes);
        functions.reserve(FAMILY_FUNCTIONS);
        for name in scripts.remove(&None).unwrap_or_default() {
            functions.claim(name.value.clone(), name);
        }

        for Clash { message, span, first } in clashes {
            let error = self.errors.add(span, message);
            match first {
                Some(first) => error
                    .also(self.schema.at(first), "taken by this")
                    .help("rename one of them; names never appear in keys"),
                None => error
                    .note("keyschema generates that name itself")
                    .help("rename it; names never appear in keys"),
            };
        }
    }
}

struct Clash {
    message: String,
    span: Span,
    first: Option<Span>,
}

/// Rust names that must differ from each other.
struct Namespace<'a> {
    noun: &'static str,
    taken: BTreeMap<String, Option<Span>>,
    clashes: &'a mut Vec<Clash>,
}

impl<'a> Namespace<'a> {
    fn new(noun: &'static str, clashes: &'a mut Vec<Clash>) -> Self {
        Self { noun, taken: BTreeMap::new(), clashes }
    }

    fn reserve(&mut self, names: &[&str]) {
        self.taken.extend(names.iter().map(|&name| (name.to_owned(), None)));
    }

    fn claim(&mut self, rust: String, name: &At<String>) {
        if !is_valid_name(&name.value) {
            return;
        }
        match self.taken.get(&rust) {
            Some(&first) => {
                let message =
                    format!("`{}` gives the Rust {} `{rust}`, which is taken", name.value, self.noun);
                self.clashes.push(Clash { message, span: name.span, first });
            }
            None => drop(self.taken.insert(rust, Some(name.span))),
        }
    }
}
