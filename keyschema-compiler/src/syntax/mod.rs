//! What a schema file may say. The doc comments of properties are also what editors show.

mod content;
mod declaration;
mod reader;
mod redis_type;

use std::collections::BTreeSet;

use toml::de::{DeTable, DeValue};

pub(crate) use content::{Content, Returns};
pub(crate) use declaration::Declaration;
use reader::table;
pub(crate) use reader::{Entry, Errors, FromToml, Named, Value};
pub use redis_type::RedisType;

use crate::{
    diagnostic::{At, Level, Source},
    limits,
    words::words,
};

/// From this size on, parsing stops at the first error, since all errors together could fill memory.
const MAX_RECOVERING_BYTES: usize = 256 << 10;

/// Parses `text`, and returns all its errors, or only the first for a big file.
fn parse_toml(text: &str) -> (toml::Spanned<DeTable<'_>>, Vec<toml::de::Error>) {
    if text.len() < MAX_RECOVERING_BYTES {
        return DeTable::parse_recoverable(text);
    }
    DeTable::parse(text).map_or_else(
        |error| (toml::Spanned::new(0..0, DeTable::new()), vec![error]),
        |table| (table, Vec::new()),
    )
}

/// Reads a file as far as it can be read.
pub(crate) fn parse(errors: &mut Errors) -> Option<File> {
    let source = errors.source.clone();
    if source.text().len() > limits::SCHEMA_BYTES {
        errors
            .add(0..0, format!("the schema is larger than the limit of {} MiB", limits::SCHEMA_BYTES >> 20))
            .help("split it into files that name one `keyspace`");
        return None;
    }
    let (table, problems) = parse_toml(source.text());
    let mut lines = BTreeSet::new();
    let is_duplicate = |problem: &toml::de::Error| problem.message().starts_with("duplicate key");
    for problem in problems.iter().take(limits::ERRORS) {
        let span = problem.span().unwrap_or_default();
        // After an error the parser misreads the rest of the line, and may put later keys in the wrong table.
        let is_consequence = is_duplicate(problem) && !is_duplicate(&problems[0]);
        if !is_consequence && lines.insert(source.line_of(span.start)) {
            let mut line = source.text()[source.line(source.line_of(span.start))].chars();
            let look_alike = line.find(|&found| {
                !found.is_ascii() && (found.is_whitespace() || "\u{200b}“”‘’＝，".contains(found))
            });
            let error = errors.add(span, format!("invalid TOML: {}", problem.message()));
            if let Some(found) = look_alike {
                error.note(format!(
                    "this line has U+{:04X}, which only looks like a plain space, quote or sign",
                    u32::from(found)
                ));
            }
        }
    }
    if !problems.is_empty() {
        return None;
    }
    File::read(&Value::new(table.span(), DeValue::Table(table.into_inner())), source.name(), errors)
}

/// A declaration for which code would be generated.
pub(crate) enum Declared {
    Prefix,
    Enum(String),
    Owner(String),
    Family(String),
    Group { name: String, is_hot: bool },
    Choice { script: String, alias: String },
}

/// What `source` seems to declare, read with no regard for its errors.
pub(crate) fn declared_in(source: &Source) -> Vec<Declared> {
    let text = if source.text().len() > limits::SCHEMA_BYTES { "" } else { source.text() };
    let (root, _) = parse_toml(text);
    let tables =
        root.get_ref().iter().filter_map(|(key, value)| Some((key.get_ref(), value.get_ref().as_table()?)));
    let mut declared = Vec::new();
    for (table, entries) in tables {
        for (name, entry) in entries {
            let (name, has) =
                (name.get_ref().to_string(), |property| entry.get_ref().get(property).is_some());
            let keys = entry.get_ref().get("keys").and_then(|keys| keys.get_ref().as_array());
            declared.extend(keys.into_iter().flatten().filter_map(|key| {
                let alias = key.get_ref().get("one_of").and(key.get_ref().get("as"))?.get_ref().as_str()?;
                Some(Declared::Choice { script: name.clone(), alias: alias.to_owned() })
            }));
            declared.extend(has("owns_keys").then(|| Declared::Owner(name.clone())));
            declared.push(match table.as_ref() {
                "schema" if name == "prefix" => Declared::Prefix,
                "fields" if has("values") => Declared::Enum(name),
                "keys" => Declared::Family(name),
                "groups" => Declared::Group { name, is_hot: has("hot") },
                _ => continue,
            });
        }
    }
    declared
}

/// False for TOML that has none of a schema's tables, such as a `Cargo.toml`.
pub fn may_be_schema(source: &Source) -> bool {
    let has_ours =
        |table: &DeTable<'_>| ["fields", "keys", "groups"].iter().any(|&name| table.contains_key(name));
    source.text().len() > limits::SCHEMA_BYTES
        || DeTable::parse(source.text()).map_or(true, |table| has_ours(table.get_ref()))
}

table! {
    struct File {
        /// Settings for the whole file.
        schema: Settings,
        /// The values that keys are made of, by name.
        fields: Named<Field>,
        /// The key families, by name.
        keys: Named<Key>,
        /// Keys that are used together, by name.
        groups: Named<Group>,
        /// Lua scripts, by name.
        scripts: Named<Script>,
        /// The level of rules, by name.
        rules: Named<Level>,
    }
}

table! {
    struct Settings {
        /// The schema format: 1.
        format: u64,
        /// The character that `str` fields refuse and `escaped` fields escape. Default ":".
        separator: String,
        /// Pattern text put before every pattern.
        prefix: String,
        /// Files that name one keyspace are also checked against each other.
        keyspace: String,
        /// How many keys one tag value may have before `oversized-tag` warns. Default 64.
        max_keys_per_tag: u64,
    }
}

words! {
    pub(crate) enum FieldType {
        U8 = "u8", U16 = "u16", U32 = "u32", U64 = "u64", U128 = "u128",
        I8 = "i8", I16 = "i16", I32 = "i32", I64 = "i64", I128 = "i128",
        Uuid = "uuid", Ip = "ip", Enum = "enum", Str = "str", Escaped = "escaped", Raw = "raw",
    }
}

table! {
    struct Field or r#type {
        /// The field's type.
        r#type: FieldType,
        /// What the field means.
        doc: String,
        /// A value for the docs and for error messages.
        example: Example,
        /// How many distinct values are live.
        cardinality: u64,
        /// The value follows the time, so today's value takes every write.
        clock: bool,
        /// Gives Rust a way to scan or delete all keys that hold one value of this field, such as a tenant's.
        owns_keys: bool,
        /// The path of a newtype with `#[derive(keyschema::KeyField)]`.
        rust: String,
        /// For unsigned integers: the minimum width, filled with zeros.
        pad: u64,
        /// For `enum`: the values, or a table from Rust name to value.
        values: EnumValues,
        /// For `str`: the alphabet, as in "a-z0-9:", or all but some, as in "^{}".
        chars: String,
        /// For `str`: the least length in bytes. Default 1.
        min_len: u64,
        /// For `str`: the greatest length in bytes.
        max_len: u64,
        /// For `str`: reserved words.
        not: Vec<At<String>>,
        /// Its name in the previous schema, or a list of several. It changes no key and no code.
        was: OneOrMany,
    }
}

table! {
    struct Key or pattern {
        /// The key's bytes. `<name>` is a field, `<<` is `<`, and braces are Redis's own.
        pattern: String,
        /// The Redis type. Left out, it is not checked.
        r#type: RedisType,
        /// What a string holds, a list's, set's or zset's members, or a hash's values.
        value: Content,
        /// How long a key lives, as in "10m"; or "none", or "dynamic".
        ttl: String,
        /// The team to ask.
        owner: String,
        /// What the key holds.
        doc: String,
        /// At most this many keys of the family exist under one tag value.
        per_tag: u64,
        /// Its name in the previous schema, or a list of several. It changes no key and no code.
        was: OneOrMany,
        /// Waived rules, each with its reason.
        allow: Named<Waiver>,
    }
}

words! {
    pub(crate) enum Hot { Spread = "spread" }
}

table! {
    struct Group {
        /// The families that are used together.
        keys: Vec<At<String>>,
        /// Why they are used together.
        doc: String,
        /// `false`: spread on purpose. Documented, but with no proof and no group type.
        colocate: bool,
        /// Fields outside the tag that the group value also fixes.
        bind: Vec<At<String>>,
        /// Lets a tenant that is too big for one slot drop its tag.
        hot: Hot,
        /// Waived rules, each with its reason. They cover the group's keys.
        allow: Named<Waiver>,
    }
}

table! {
    struct Waiver or reason {
        /// Why the rule does not apply. The docs show it.
        reason: String,
        /// For `key-collision`: only collisions with these families are waived.
        with: Vec<At<String>>,
    }
}

table! {
    struct Script {
        /// The Lua file, relative to the schema file.
        file: String,
        /// If the file is a library of Redis Functions: the name under which it registers this one.
        function: String,
        /// The group that its keys belong to. A script with one key needs none.
        group: String,
        /// KEYS, in order.
        keys: Vec<At<ScriptKey>>,
        /// ARGV, in order.
        args: Vec<At<ScriptArg>>,
        /// The type of its reply.
        returns: Returns,
        /// What the script does.
        doc: String,
        /// Waived rules, each with its reason.
        allow: Named<Waiver>,
    }
}

table! {
    struct ScriptKey or key {
        /// The family.
        key: String,
        /// Several families, of which the caller picks one. It needs `as`.
        one_of: Vec<At<String>>,
        /// Text in the group's slot, such as the start of its keys, supplied by the generated code.
        pattern: String,
        /// What the docs call a `pattern`.
        name: String,
        /// A name for this use of the family, put before the names of its arguments.
        r#as: String,
        /// For the last key: any number of keys of the family.
        many: bool,
    }
}

words! {
    pub(crate) enum ArgType {
        U8 = "u8", U16 = "u16", U32 = "u32", U64 = "u64", U128 = "u128",
        I8 = "i8", I16 = "i16", I32 = "i32", I64 = "i64", I128 = "i128",
        F64 = "f64", Bool = "bool", Uuid = "uuid", Ip = "ip", Str = "str", Raw = "raw",
    }
}

words! {
    pub(crate) enum DurationUnit { Seconds = "s", Milliseconds = "ms" }
}

impl DurationUnit {
    pub fn millis(self) -> u16 {
        if self == Self::Seconds { 1000 } else { 1 }
    }

    /// The argument's type, as messages call it.
    #[cfg(feature = "reports")]
    pub fn type_name(self) -> &'static str {
        if self == Self::Seconds { "duration_s" } else { "duration_ms" }
    }
}

table! {
    struct ScriptArg {
        /// A field of the schema, checked and written as in a key.
        field: String,
        /// The argument's name.
        name: String,
        /// The argument's type. Here `str` is any text.
        r#type: ArgType,
        /// A length of time, which the script gets as a whole number of this unit.
        duration: DurationUnit,
        /// A family: its key up to its last field, supplied by the generated code.
        prefix_of: String,
        /// Text with the schema's prefix and fields of the group value, supplied by the generated code.
        pattern: String,
        /// For the last argument: any number of values.
        many: bool,
    }
}

/// A field's example, which may be written as a string or as a number.
pub(crate) struct Example(pub String);

impl FromToml for Example {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        match value.get_ref() {
            DeValue::String(text) => Some(Self(text.to_string())),
            DeValue::Integer(integer) => {
                let number = i128::from_str_radix(integer.as_str(), integer.radix());
                Some(Self(number.map_or_else(|_| integer.to_string(), |number| number.to_string())))
            }
            _ => errors.mismatch(value, name, "a string in quotes or a whole number"),
        }
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> serde_json::Value {
        serde_json::json!({"type": ["string", "integer"]})
    }
}

/// An enum's values, each with the name that its Rust variant is made from.
pub(crate) struct EnumValues(pub Vec<(At<String>, At<String>)>);

impl FromToml for EnumValues {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        let pairs = if value.get_ref().is_table() {
            let entries = Named::<At<String>>::read(value, name, errors)?.0;
            entries.into_iter().map(|entry| Some((entry.name, entry.value?))).collect::<Option<_>>()?
        } else {
            Vec::<At<String>>::read(value, name, errors)?
                .into_iter()
                .map(|text| (text.clone(), text))
                .collect()
        };
        Some(Self(pairs))
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> serde_json::Value {
        serde_json::json!({"anyOf": [Vec::<String>::json_schema(), Named::<String>::json_schema()]})
    }
}

/// One name, or a list of them.
pub(crate) struct OneOrMany(pub Vec<At<String>>);

impl FromToml for OneOrMany {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        Some(Self(match value.get_ref() {
            DeValue::String(_) => vec![At::read(value, name, errors)?],
            DeValue::Array(_) => Vec::read(value, name, errors)?,
            _ => return errors.mismatch(value, name, "a name in quotes or an array of names"),
        }))
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> serde_json::Value {
        serde_json::json!({"anyOf": [String::json_schema(), Vec::<String>::json_schema()]})
    }
}
