//! The key reference. `Reference` is serialised as JSON, or rendered as Markdown or HTML.

mod anchors;
mod collect;
mod html;
mod lookup_data;
mod markdown;
mod rules;

use std::collections::BTreeMap;

use serde::Serialize;

pub use rules::{explanation, rules_page};

use crate::{
    analysis::held::{Held, Returned},
    diagnostic::ExampleKey,
    rules::Checked,
};

/// What there is to know about the keys of some checked schemas. `docs/json.md` describes each field.
#[derive(Serialize)]
pub struct Reference<'a> {
    format: u32,
    schemas: Vec<File<'a>>,
    #[serde(skip)]
    checked: &'a [Checked],
}

#[derive(Serialize)]
struct File<'a> {
    file: String,
    /// The file's name without `.toml`, after as many folders as make it unique.
    #[serde(skip)]
    title: String,
    keyspace: Option<&'a str>,
    separator: char,
    prefix: String,
    rules: BTreeMap<&'a str, &'a str>,
    fields: Vec<Field<'a>>,
    families: Vec<Family<'a>>,
    groups: Vec<Group<'a>>,
    scripts: Vec<Script<'a>>,
    waivers: Vec<Waiver<'a>>,
}

#[derive(Serialize)]
struct Field<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    type_name: &'a str,
    doc: Option<&'a str>,
    example: String,
    cardinality: Option<u64>,
    clock: bool,
    owns_keys: bool,
    rust: Option<&'a str>,
    #[serde(flatten)]
    options: FieldOptions<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum FieldOptions<'a> {
    Integer { pad: usize },
    Enum { values: Vec<&'a str> },
    Str { chars: String, min_len: u32, max_len: Option<u32>, not: Vec<&'a str> },
    None {},
}

#[derive(Serialize)]
struct Family<'a> {
    name: &'a str,
    pattern: String,
    parts: Vec<Part<'a>>,
    tag: Option<String>,
    spread_pattern: Option<String>,
    #[serde(rename = "type")]
    type_name: Option<&'a str>,
    value: Option<Held<'a>>,
    ttl: Option<String>,
    ttl_ms: Option<u128>,
    owner: Option<&'a str>,
    doc: Option<&'a str>,
    per_tag: Option<u64>,
    groups: Vec<&'a str>,
    example: ExampleKey,
}

#[derive(Serialize)]
struct Part<'a> {
    #[serde(flatten)]
    content: Content<'a>,
    hashed: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Content<'a> {
    Text(String),
    Field(&'a str),
}

#[derive(Serialize)]
struct Group<'a> {
    name: &'a str,
    doc: Option<&'a str>,
    colocate: bool,
    hot: bool,
    hashed: Option<String>,
    bind: Vec<&'a str>,
    keys: Vec<&'a str>,
    #[serde(skip)]
    members: Vec<usize>,
    load: Option<Load>,
}

/// The expected load of a group whose number of tag values is known.
#[derive(Serialize)]
struct Load {
    values: u64,
    keys: Option<u64>,
    busiest_node: Vec<Busiest>,
}

#[derive(Serialize)]
struct Busiest {
    nodes: u32,
    times_mean: f64,
    keys: Option<u64>,
}

#[derive(Serialize)]
struct Script<'a> {
    name: &'a str,
    file: &'a str,
    function: Option<&'a str>,
    /// The function's name on a server.
    loaded_as: Option<String>,
    group: Option<&'a str>,
    doc: Option<&'a str>,
    keys: Vec<ScriptKey<'a>>,
    args: Vec<ScriptArg<'a>>,
    returns: Option<Returned<'a>>,
}

#[derive(Serialize)]
struct ScriptKey<'a> {
    key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    one_of: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pattern: Option<String>,
    r#as: Option<&'a str>,
    many: bool,
}

#[derive(Serialize)]
struct ScriptArg<'a> {
    name: &'a str,
    #[serde(flatten)]
    source: ArgSource<'a>,
    many: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ArgSource<'a> {
    Field(&'a str),
    Type(&'a str),
    Duration(&'a str),
    PrefixOf(&'a str),
    Pattern(String),
}

#[derive(Serialize)]
struct Waiver<'a> {
    /// `key`, `group` or `script`.
    on: &'a str,
    name: &'a str,
    rule: &'a str,
    with: Vec<&'a str>,
    reason: &'a str,
}

impl<'a> Reference<'a> {
    /// The reference for `schemas`.
    pub fn new(schemas: &'a [Checked]) -> Self {
        let files =
            schemas.iter().zip(collect::titles(schemas)).map(|(schema, title)| collect::file(schema, title));
        Self { format: 1, schemas: files.collect(), checked: schemas }
    }

    fn title(&self) -> String {
        match &self.schemas[..] {
            [only] => format!("Redis keys: {}", only.title),
            _ => "Redis keys".to_owned(),
        }
    }
}

impl<'a> File<'a> {
    fn families_of(&self, group: &Group<'_>) -> Vec<&Family<'a>> {
        group.members.iter().map(|&index| &self.families[index]).collect()
    }

    fn scripts_of(&self, group: &Group<'_>) -> Vec<&Script<'a>> {
        self.scripts.iter().filter(|script| script.group == Some(group.name)).collect()
    }

    fn scripts_with_one_key(&self) -> Vec<&Script<'a>> {
        self.scripts.iter().filter(|script| script.group.is_none()).collect()
    }
}

impl Field<'_> {
    /// Its options, each as a label and a text.
    fn constraints(&self) -> Vec<(&'static str, String)> {
        let mut constraints = Vec::new();
        match &self.options {
            FieldOptions::Integer { pad: pad @ 1.. } => constraints.push(("pad", pad.to_string())),
            FieldOptions::Enum { values } => constraints.push(("one of", values.join(", "))),
            FieldOptions::Str { chars, min_len, max_len, not } => {
                constraints.push(("chars", chars.clone()));
                if *min_len != 1 {
                    constraints.push(("min_len", min_len.to_string()));
                }
                if let Some(max) = max_len {
                    constraints.push(("max_len", max.to_string()));
                }
                if !not.is_empty() {
                    constraints.push(("not", not.join(", ")));
                }
            }
            _ => {}
        }
        if let Some(live) = self.cardinality
            && self.type_name != "enum"
        {
            constraints.push(("live values", live.to_string()));
        }
        let flags = [("clock", self.clock), ("owns_keys", self.owns_keys)];
        constraints.extend(
            flags.into_iter().filter(|&(_, is_set)| is_set).map(|(name, _)| (name, "true".to_owned())),
        );
        constraints
    }
}

impl Script<'_> {
    fn noun(&self) -> &'static str {
        if self.function.is_some() { "Function" } else { "Script" }
    }

    /// A row for its function, each of KEYS and ARGV, and its reply: the place, its name, and what it is.
    fn inputs(&self) -> Vec<(String, &str, String)> {
        let index =
            |list: &str, at: usize, many: bool| format!("{list}[{}{}]", at + 1, if many { "…" } else { "" });
        let keys = self.keys.iter().enumerate().map(|(at, key)| {
            let what = match (key.key, &key.one_of, &key.pattern) {
                (Some(family), ..) if key.r#as.is_some() => format!("key of {family}"),
                (_, Some(families), _) => format!("key of {}", families.join(" or ")),
                (.., Some(pattern)) => format!("the text {pattern}"),
                _ => "key".to_owned(),
            };
            (index("KEYS", at, key.many), key.r#as.or(key.key).unwrap_or("pattern"), what)
        });
        let args = self.args.iter().enumerate().map(|(at, arg)| {
            let what = match &arg.source {
                ArgSource::Field(field) => format!("field {field}"),
                ArgSource::Type(plain) => (*plain).to_owned(),
                ArgSource::Duration(unit) => format!("a time, in {unit}"),
                ArgSource::PrefixOf(family) => format!("prefix of {family}"),
                ArgSource::Pattern(pattern) => format!("the text {pattern}"),
            };
            (index("ARGV", at, arg.many), arg.name, what)
        });
        let function = self.function.zip(self.loaded_as.as_ref());
        let function = function.map(|(name, loaded)| {
            (
                "FCALL".to_owned(),
                name,
                format!("loaded as {loaded}; the first key goes again after the last argument"),
            )
        });
        let reply =
            self.returns.as_ref().map(|returns| ("return".to_owned(), "reply", returns.words.clone()));
        function.into_iter().chain(keys).chain(args).chain(reply).collect()
    }
}
