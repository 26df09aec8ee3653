//! Writes the calls of a model in each language. The programs around them are in `tests/languages/conformance`.

use std::net::IpAddr;

use super::cases::{Call, Family, Model, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Java,
    Go,
    TypeScript,
    Python,
}
use Language::*;

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn pascal(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn camel(name: &str) -> String {
    name[..1].to_owned() + &pascal(name)[1..]
}

pub struct Driver<'a>(pub Language, pub &'a Model);

impl Driver<'_> {
    fn item(&self, name: &str) -> String {
        match self.0 {
            Rust => format!("{}::{}", self.1.name, pascal(name)),
            Java => format!("{}.{}", self.1.name.to_uppercase(), pascal(name)),
            Python => format!("{}_keys.{}", self.1.name, pascal(name)),
            Go | TypeScript => format!("{}.{}", self.1.name, pascal(name)),
        }
    }

    fn value(&self, value: &Value) -> String {
        let helper = |name: &str, bytes: &[u8]| {
            format!(
                "{}{name}(\"{}\")",
                if self.0 == Rust && ["text", "raw"].contains(&name) { "&" } else { "" },
                hex(bytes)
            )
        };
        match value {
            Value::Integer(name, bits) => {
                let (number, size) = (
                    if name.starts_with('i') { (*bits as i128).to_string() } else { bits.to_string() },
                    &name[1..],
                );
                match (self.0, size) {
                    (Java, "128") => format!("new java.math.BigInteger(\"{number}\")"),
                    (Java, _) if size == "64" || name == "u32" => format!("{}L", *bits as i64),
                    (Go, "128") if name == "u128" => {
                        format!("{}.Uint128{{Hi: {}, Lo: {}}}", self.1.name, bits >> 64, *bits as u64)
                    }
                    (Go, "128") => {
                        format!("{}.Int128{{Hi: {}, Lo: {}}}", self.1.name, *bits as i128 >> 64, *bits as u64)
                    }
                    (TypeScript, "64" | "128") if number.len() > 15 => number + "n",
                    _ => number,
                }
            }
            Value::Uuid(bits) => helper("uuid", &bits.to_be_bytes()),
            // In full, so that the generated code has to shorten it.
            Value::Ip(IpAddr::V6(address)) if self.0 == TypeScript => {
                format!("{:?}", address.segments().map(|group| format!("{group:04X}")).join(":"))
            }
            Value::Ip(address) if self.0 == TypeScript => format!("\"{address}\""),
            Value::Ip(IpAddr::V4(address)) => helper("ip", &address.octets()),
            Value::Ip(IpAddr::V6(address)) => helper("ip", &address.octets()),
            Value::Str(text) | Value::Escaped(text) => helper("text", text.as_bytes()),
            Value::Raw(bytes) => helper("raw", bytes),
            Value::Variant(name, place) => {
                let item = self.item(name);
                match self.0 {
                    Rust => format!("{item}::ALL[{place}]"),
                    Java => format!("{item}.values()[{place}]"),
                    Go => format!("{item}({place})"),
                    TypeScript => format!("Object.values({item})[{place}]"),
                    Python => format!("list({item})[{place}]"),
                }
            }
        }
    }

    /// `call`, which stops the case if it refuses one of these values.
    fn checked(&self, call: String, values: &[Value]) -> String {
        match self.0 {
            // Whether a function gives a result is part of what must agree, and `must` takes only those that do.
            Rust | Go if values.iter().any(|value| matches!(value, Value::Str(_))) => format!("must({call})"),
            _ => call,
        }
    }

    fn list(&self, values: &[Value]) -> Vec<String> {
        values.iter().map(|value| self.value(value)).collect()
    }

    /// A call of a function that needs no value of its type. All but the prefix's own take the prefix first.
    fn of_type(&self, name: &str, function: &str, arguments: Vec<String>) -> String {
        let prefix = (!self.1.prefix.is_empty() && name != "prefix").then(|| {
            let prefix =
                self.checked(self.of_type("prefix", "new", self.list(&self.1.prefix)), &self.1.prefix);
            if self.0 == Rust { format!("&{prefix}") } else { prefix }
        });
        let (item, arguments) =
            (self.item(name), Vec::from_iter(prefix.into_iter().chain(arguments)).join(", "));
        match (self.0, function) {
            (Rust, _) => format!("{item}::{function}({arguments})"),
            (Go, "key") => format!("{item}Key({arguments})"),
            (Go, _) => format!("{}({arguments})", self.item(&format!("{function}_{name}"))),
            (Java, "new") => format!("{item}.of({arguments})"),
            (TypeScript, "new") => format!("new {item}({arguments})"),
            (Python, "new") => format!("{item}({arguments})"),
            _ => format!("{item}.{function}({arguments})"),
        }
    }

    fn key(&self, Call { family, values, group }: &Call) -> String {
        let Some((group, held, is_hot)) = group else {
            return self.checked(self.of_type(family, "key", self.list(values)), values);
        };
        let flag = is_hot
            .map(|is_hot| if self.0 == Python { pascal(&is_hot.to_string()) } else { is_hot.to_string() });
        let arguments = self.list(held).into_iter().chain(flag).collect();
        let value = self
            .checked(self.of_type(group, if is_hot.is_some() { "place" } else { "new" }, arguments), held);
        let method = match self.0 {
            Rust | Python => family.clone(),
            Go => pascal(family),
            Java | TypeScript => camel(family),
        };
        let key_of =
            |value: &str| self.checked(format!("{value}.{method}({})", self.list(values).join(", ")), values);
        match self.0 {
            Rust if is_hot.is_some() => format!(
                "match {value} {{ keyschema::Placement::Together(g) => {0}, keyschema::Placement::Spread(g) => {0} }}",
                key_of("g")
            ),
            _ => key_of(&value),
        }
    }

    /// A function from a key to the key that is built from its parsed values. A hot family has no `key` for that.
    fn reparse(&self, family: &Family) -> String {
        let key = match (self.0, family.is_binary) {
            (Go, true) => "[]byte(key)",
            (Java, false) => "text(key)",
            (Java, true) => "raw(key)",
            _ => "key",
        };
        let (parsed, count) = (self.of_type(&family.name, "parse", vec![key.into()]), family.fields.len());
        let names: Vec<_> = (0..count).map(|place| format!("v{place}")).collect();
        let rebuilt = |values: Vec<String>| {
            if family.is_hot { "\"hot\"".to_owned() } else { self.of_type(&family.name, "key", values) }
        };
        let spread = |star: &str| {
            if count == 0 { vec![] } else { vec![format!("{}found", if count > 1 { star } else { "" })] }
        };
        match self.0 {
            Rust => {
                let values = names.iter().map(|name| format!("{name}.given()")).collect();
                format!("|key| {parsed}.map(|({})| {}.owned())", names.join(", "), rebuilt(values))
            }
            Go => {
                let used = names.iter().map(|name| format!("_ = {name}; ")).collect::<String>();
                format!(
                    "func(key string) any {{ {}ok := {parsed}; if !ok {{ return nil }}; {used}return first({}) }}",
                    names.iter().map(|name| format!("{name}, ")).collect::<String>(),
                    rebuilt(names.clone())
                )
            }
            Java if count == 0 => format!("key -> {parsed} ? {} : null", rebuilt(vec![])),
            Java => {
                let values = if count == 1 {
                    spread("")
                } else {
                    family
                        .fields
                        .iter()
                        .map(|name| {
                            format!(
                                "found.{}{}()",
                                camel(name),
                                if ["long", "short", "prefix"].contains(&name.as_str()) { "_" } else { "" }
                            )
                        })
                        .collect()
                };
                format!("key -> {parsed}.map(found -> {}).orElse(null)", rebuilt(values))
            }
            TypeScript => format!(
                "(key) => {{ const found = {parsed}; return found === {} ? undefined : {}; }}",
                if count == 0 { "false" } else { "undefined" },
                rebuilt(spread("..."))
            ),
            Python => format!(
                "lambda key: None if (found := {parsed}) is {} else {}",
                if count == 0 { "False" } else { "None" },
                rebuilt(spread("*"))
            ),
        }
    }

    /// Statements, each on a line.
    pub fn statements(&self) -> String {
        let built = self.1.calls.iter().map(|call| match (self.0, self.key(call)) {
            (Rust, key) => format!("built(|| ({key}).owned());\n"),
            (Java, key) => format!("built(() -> {key});\n"),
            (Go, key) => format!("built(func() any {{ return {key} }})\n"),
            (TypeScript, key) => format!("built(() => {key});\n"),
            (Python, key) => format!("built(lambda: {key})\n"),
        });
        built
            .chain(self.1.families.iter().map(|family| format!("parsed({});\n", self.reparse(family))))
            .collect()
    }
}
