//! What a schema file may say. The doc comments of properties are also what editors show.

mod reader;

use std::collections::BTreeSet;

use toml::de::{DeTable, DeValue};

use reader::table;
pub(crate) use reader::{Entry, Errors, FromToml, Named, Value, words};

use crate::{Level, limits, model::RedisType, source::At, text::pascal_case};

/// With all its errors; or, for a big file, whose errors could fill memory, the first.
fn parse_toml(text: &str) -> (toml::Spanned<DeTable<'_>>, Vec<toml::de::Error>) {
    if text.len() < 1 << 18 {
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

/// The names of the Rust types that `source` asks for, read with no regard for its errors.
pub(crate) fn declared_types(source: &crate::Source) -> BTreeSet<String> {
    let mut types = BTreeSet::new();
    let text = if source.text().len() > limits::SCHEMA_BYTES { "" } else { source.text() };
    let (root, _) = parse_toml(text);
    for (table, entries) in
        root.get_ref().iter().filter_map(|(key, value)| Some((key.get_ref(), value.get_ref().as_table()?)))
    {
        for (name, entry) in entries {
            let (name, has) =
                (pascal_case(name.get_ref()), |property| entry.get_ref().get(property).is_some());
            match table.as_ref() {
                "schema" if name == "Prefix" => types.extend([name]),
                "fields" if has("values") => types.extend([name]),
                "groups" if has("hot") => types.extend([format!("{name}Spread"), name]),
                "keys" | "groups" => types.extend([name]),
                _ => {}
            }
        }
    }

    types.retain(|name| name.starts_with(|first: char| first.is_ascii_alphabetic()) && name != "Self");
    types
}

/// False for TOML that has none of a schema's tables, such as a `Cargo.toml`.
pub fn may_be_schema(source: &crate::Source) -> bool {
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
        /// The path of a newtype with `#[derive(keyschema::KeyField)]`.
        rust: String,
        /// For unsigned integers: the minimum width, filled with zeros.
        pad: u64,
        /// For `enum`: the values, or a table from Rust name to value.
        values: Values,
        /// For `str`: the alphabet, as in "a-z0-9:", or all but some, as in "^{}".
        chars: String,
        /// For `str`: the least length in bytes. Default 1.
        min_len: u64,
        /// For `str`: the greatest length in bytes.
        max_len: u64,
        /// For `str`: reserved words.
        not: Vec<At<String>>,
    }
}

table! {
    struct Key or pattern {
        /// The key's bytes. `<name>` is a field, `<<` is `<`, and braces are Redis's own.
        pattern: String,
        /// The Redis type. Left out, it is not checked.
        r#type: RedisType,
        /// How long a key lives, as in "10m"; or "none", or "dynamic".
        ttl: String,
        /// The team to ask.
        owner: String,
        /// What the key holds.
        doc: String,
        /// At most this many keys of the family exist under one tag value.
        per_tag: u64,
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
        /// The group that its keys belong to. A script with one key needs none.
        group: String,
        /// KEYS, in order.
        keys: Vec<At<ScriptKey>>,
        /// ARGV, in order.
        args: Vec<At<ScriptArg>>,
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

table! {
    struct ScriptArg {
        /// A field of the schema, checked and written as in a key.
        field: String,
        /// The argument's name.
        name: String,
        /// The argument's type. Here `str` is any text.
        r#type: ArgType,
        /// A family: its key up to its last field, supplied by the generated code.
        prefix_of: String,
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
pub(crate) struct Values(pub Vec<(At<String>, At<String>)>);

impl FromToml for Values {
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

/// A JSON Schema for schema files, with which editors complete and check them.
#[cfg(feature = "reports")]
pub fn json_schema() -> serde_json::Value {
    use serde_json::{Map, json};

    let by_rule = |each: serde_json::Value| -> Map<_, _> {
        let adjustable = crate::RULES.iter().filter(|rule| !rule.fixed);
        adjustable
            .map(|rule| (rule.name.into(), json!({"description": rule.finds, "allOf": [each]})))
            .collect()
    };
    let mut root = File::json_schema();
    let waivers = by_rule(json!({"$ref": "#/definitions/waiver"}));
    for (pointer, properties) in [
        ("/properties/rules", by_rule(Level::json_schema())),
        ("/properties/keys/additionalProperties/anyOf/1/properties/allow", waivers.clone()),
        ("/properties/groups/additionalProperties/properties/allow", waivers.clone()),
        ("/properties/scripts/additionalProperties/properties/allow", waivers),
    ] {
        if let Some(table) = root.pointer_mut(pointer) {
            table["properties"] = properties.into();
            table["additionalProperties"] = false.into();
        }
    }
    root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    root["title"] = "keyschema schema, format 1".into();
    root["definitions"] = json!({"waiver": Waiver::json_schema()});
    root
}
