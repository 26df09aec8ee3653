//! Reads TOML values into the types of `syntax`, and describes those types as a JSON Schema.
//!
//! serde would stop at a file's first mistake, and cost every service its derive macros.

use std::sync::Arc;

#[cfg(feature = "reports")]
use serde_json::{Value as Json, json};
use toml::de::DeValue;

use super::Declaration;
use crate::{
    diagnostic::{At, Diagnostic, RuleId, Source, Span},
    limits,
    words::Word,
};

pub(crate) type Value<'a> = toml::Spanned<DeValue<'a>>;

/// The `invalid-schema` errors of one file.
pub(crate) struct Errors {
    pub source: Arc<Source>,
    pub found: Vec<Diagnostic>,
}

impl Errors {
    pub fn add(&mut self, span: impl Into<Span>, message: impl AsRef<str>) -> &mut Diagnostic {
        let index = self.found.len();
        self.found.push(Diagnostic::new(RuleId::InvalidSchema, self.source.at(span), message));
        &mut self.found[index]
    }

    pub fn count(&self) -> usize {
        self.found.len()
    }

    pub fn is_full(&self) -> bool {
        self.count() > limits::ERRORS
    }

    /// Reports that `value`, written for `name`, is not `expected`.
    pub fn mismatch<T>(&mut self, value: &Value<'_>, name: &str, expected: &str) -> Option<T> {
        let found = value.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.add(value.span(), format!("`{name}` must be {expected}, not {article} {found}"));
        None
    }
}

pub(crate) trait FromToml: Sized {
    /// Reads `value`, which was written for the property `name`.
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self>;

    #[cfg(feature = "reports")]
    fn json_schema() -> Json;
}

impl FromToml for String {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        value.get_ref().as_str().map(str::to_owned).or_else(|| errors.mismatch(value, name, "a string"))
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> Json {
        json!({"type": "string"})
    }
}

impl FromToml for bool {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        value.get_ref().as_bool().or_else(|| errors.mismatch(value, name, "`true` or `false`"))
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> Json {
        json!({"type": "boolean"})
    }
}

impl FromToml for u64 {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        let integer =
            value.get_ref().as_integer().or_else(|| errors.mismatch(value, name, "a whole number"))?;
        let number = Self::from_str_radix(integer.as_str(), integer.radix()).ok();
        if number.is_none() {
            errors.add(value.span(), format!("`{name}` must be between 0 and {}", Self::MAX));
        }
        number
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> Json {
        json!({"type": "integer", "minimum": 0})
    }
}

impl<T: Word> FromToml for T {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        let written = String::read(value, name, errors)?;
        let found = T::WORDS.iter().find(|(word, _)| *word == written);
        if found.is_none() {
            let known: Vec<_> = T::WORDS.iter().map(|&(word, _)| word).collect();
            errors.add(value.span(), format!("`{name}` cannot be `{written}`")).suggest(&written, &known);
        }
        found.map(|&(_, meaning)| meaning)
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> Json {
        json!({"enum": T::WORDS.iter().map(|&(word, _)| word).collect::<Vec<_>>()})
    }
}

impl<T: FromToml> FromToml for At<T> {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        Some(Self { value: T::read(value, name, errors)?, span: value.span().into() })
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> Json {
        T::json_schema()
    }
}

impl<T: FromToml> FromToml for Vec<T> {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        let array =
            value.get_ref().as_array().or_else(|| errors.mismatch(value, name, "an array, as in `[…]`"))?;
        let item = format!("{name}[…]");
        let items: Vec<_> = array
            .iter()
            .map_while(|value| (!errors.is_full()).then(|| T::read(value, &item, errors)))
            .collect();
        items.into_iter().collect()
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> Json {
        json!({"type": "array", "items": T::json_schema()})
    }
}

/// A table whose keys the user chooses, in the order of the file.
pub(crate) struct Named<T>(pub Vec<Entry<T>>);

pub(crate) struct Entry<T> {
    pub name: At<String>,
    /// As much as could be read.
    pub value: Option<T>,
    /// The entry has a reported error, so a property that seems to be missing may only be misspelt.
    pub has_errors: bool,
    pub declaration: Declaration,
}

impl<T> Named<T> {
    pub fn entries(table: Option<At<Self>>) -> Vec<Entry<T>> {
        table.map(|table| table.value.0).unwrap_or_default()
    }
}

impl<T: FromToml> FromToml for Named<T> {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        let table = value.get_ref().as_table().or_else(|| errors.mismatch(value, name, "a table"))?;
        let mut table: Vec<_> = table.iter().collect();
        table.sort_by_key(|(key, _)| key.span().start);
        let entries = table.into_iter().map_while(|(key, value)| {
            let before = errors.count();
            let name = At { value: key.get_ref().to_string(), span: key.span().into() };
            let declaration = Declaration::of(value);
            let value = (!errors.is_full()).then(|| T::read(value, &name.value, errors))?;
            Some(Entry { name, value, has_errors: errors.count() > before, declaration })
        });
        Some(Self(entries.collect()))
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> Json {
        json!({"type": "object", "additionalProperties": T::json_schema()})
    }
}

/// Declares a table with fixed properties. With `or property`, a plain string stands for a table
/// that has only that property.
macro_rules! table {
    ($(#[$meta:meta])* struct $table:ident $(or $short:ident)? {
        $($(#[doc = $doc:literal])+ $property:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Default)]
        pub(crate) struct $table {
            $($(#[doc = $doc])+ pub $property: Option<At<$type>>,)*
        }

        impl FromToml for $table {
            fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
                let mut read = Self::default();
                $(if value.get_ref().is_str() {
                    read.$short = FromToml::read(value, stringify!($short).trim_start_matches("r#"), errors);
                    return Some(read);
                })?
                let short_form: &[&str] = &[$(stringify!($short))?];
                let expected = if short_form.is_empty() { "a table" } else { "a string or a table" };
                let table = value.get_ref().as_table().or_else(|| errors.mismatch(value, name, expected))?;
                let known = [$(stringify!($property).trim_start_matches("r#")),*];
                for (key, value) in table {
                    let written: &str = key.get_ref();
                    $(if written == stringify!($property).trim_start_matches("r#") {
                        read.$property = FromToml::read(value, written, errors);
                        continue;
                    })*
                    if !errors.is_full() {
                        let what = if value.get_ref().is_table() { "table" } else { "property" };
                        errors.add(key.span(), format!("unknown {what} `{written}` in `{name}`")).suggest(written, &known);
                    }
                }
                Some(read)
            }

            #[cfg(feature = "reports")]
            fn json_schema() -> serde_json::Value {
                let mut properties = serde_json::Map::new();
                $(
                    let mut property = <$type>::json_schema();
                    property["description"] = concat!($($doc),+).trim().into();
                    properties.insert(stringify!($property).trim_start_matches("r#").into(), property);
                )*
                let table = serde_json::json!({"type": "object", "properties": properties, "additionalProperties": false});
                $(let table = serde_json::json!({"anyOf": [table["properties"][stringify!($short).trim_start_matches("r#")], table]});)?
                table
            }
        }
    };
}
pub(crate) use table;
