//! TypeScript for ES2020, in Node and in browsers.

use askama::Template;

use super::{
    names::{camel_case, has},
    syntax::{Codec, Encoding, Part, Role, Syntax, operands, quoted},
    view::{Body, Function, Param, View},
};

const KEYWORDS: &str = "arguments await break case catch class const continue debugger default delete do else enum eval export extends \
    false finally for function if implements import in instanceof interface let new null package private protected public return \
    static super switch this throw true try typeof undefined var void while with yield";
const TYPES: &str = "Array BigInt Codec Error Iterable KeyError Map Math Number Object Promise Record RedisKey ScriptCall Set String Support Symbol \
    TextDecoder TextEncoder Uint8Array";

#[derive(Template)]
#[template(path = "typescript/file.ts.txt", escape = "none")]
struct File {
    view: View,
    support_code: &'static str,
}

pub fn file(view: View) -> String {
    File { view, support_code: include_str!("support.ts") }.to_string()
}

fn declared(params: &[Param]) -> String {
    Vec::from_iter(params.iter().map(|param| format!("{}: {}", param.name, param.of_type))).join(", ")
}

fn text_type(is_binary: &bool) -> &'static str {
    if *is_binary { "$Bytes" } else { "string" }
}

fn result_type(function: &Function) -> String {
    match &function.body {
        Body::Key(_) => text_type(&function.is_binary).to_owned(),
        Body::Parse(parse) => match &parse.fields[..] {
            [] => "boolean".to_owned(),
            [only] => format!("{} | undefined", only.of_type),
            all => format!(
                "[{}] | undefined",
                Vec::from_iter(all.iter().map(|field| format!("{}: {}", field.name, field.of_type)))
                    .join(", ")
            ),
        },
        Body::Glob(_) => "string".to_owned(),
        Body::Globs(_) => "string[]".to_owned(),
        Body::Slot(_) => "number".to_owned(),
        Body::Script(script) => format!("{}<{}>", script.call_type(), text_type(&function.is_binary)),
    }
}

pub struct TypeScript;

impl Syntax for TypeScript {
    fn spell(&self, role: Role, name: &str) -> String {
        match role {
            Role::Type | Role::Variant => name.to_owned(),
            Role::Method | Role::Parameter => camel_case(name),
            Role::Library => name.to_ascii_uppercase(),
            Role::Codec => format!("FIELD_{}", name.to_ascii_uppercase()),
        }
    }

    fn is_reserved(&self, role: Role, name: &str) -> bool {
        match role {
            Role::Type => has(TYPES, name),
            // With `then`, `await` would take a group for a promise.
            Role::Method => has(
                "constructor key keys parse place scanPattern scanPatterns slot then toArray toString valueOf",
                name,
            ),
            Role::Parameter => {
                has(KEYWORDS, name) || has("call found isHot element item key prefix slot", name)
            }
            Role::Variant | Role::Codec | Role::Library => false,
        }
    }

    fn literal(&self, text: &str) -> String {
        quoted(text, |character| character.escape_unicode().to_string())
    }

    fn comment(&self, text: &str) -> String {
        text.replace("*/", "*\\/").replace('@', "\\@")
    }

    fn plain_type(&self, codec: &Codec<'_>) -> String {
        let parsed = self.plain_boxed_type(codec);
        if parsed == "bigint" { "bigint | number".to_owned() } else { parsed }
    }

    fn plain_boxed_type(&self, codec: &Codec<'_>) -> String {
        match &codec.encoding {
            Encoding::Integer(integer) if integer.bits() > 32 => "bigint",
            Encoding::Integer(_) | Encoding::Float | Encoding::Duration(_) => "number",
            Encoding::Bool => "boolean",
            Encoding::Enum(name) => name,
            Encoding::Uuid | Encoding::Ip | Encoding::Str(_) | Encoding::AnyText | Encoding::Escaped(_) => {
                "string"
            }
            Encoding::Raw => "Uint8Array",
        }
        .to_owned()
    }

    fn list_type(&self, parts: &[&Codec<'_>], _: &str) -> String {
        let types = Vec::from_iter(parts.iter().map(|part| self.value_type(part))).join(", ");
        if parts.len() == 1 {
            format!("readonly ({types})[]")
        } else {
            format!("readonly (readonly [{types}])[]")
        }
    }

    fn part_of_item(&self, item: &str, index: usize, _: &str) -> String {
        format!("{item}[{index}]")
    }

    fn codec(&self, codec: &Codec<'_>) -> String {
        let (factory, rest) = match &codec.encoding {
            Encoding::Integer(integer) if integer.bits() > 32 => {
                ("big", format!(", \"{}\", \"{}\", {}", integer.least(), integer.max, integer.pad))
            }
            Encoding::Integer(integer) => {
                ("integer", format!(", {}, {}, {}", integer.least(), integer.max, integer.pad))
            }
            Encoding::Float => ("float", String::new()),
            Encoding::Duration(millis) => ("duration", format!(", {millis}")),
            Encoding::Bool => ("flag", String::new()),
            Encoding::Uuid => ("uuid", String::new()),
            Encoding::Ip => ("ip", String::new()),
            Encoding::Enum(name) => ("oneOf", format!(", Object.values({name})")),
            Encoding::Str(field) => (
                "str",
                format!(
                    ", {}, {}, [{}], [{}]",
                    field.min_len,
                    field.longest(),
                    field.code_points(),
                    field.reserved_words(self)
                ),
            ),
            Encoding::AnyText => ("text", String::new()),
            Encoding::Escaped(separator) => {
                ("escaped", format!(", {}", self.literal(&separator.to_string())))
            }
            Encoding::Raw => ("raw", String::new()),
        };
        format!("Support.{factory}({}{rest})", self.literal(codec.label))
    }

    fn held(&self, is_in_prefix: bool, name: &str) -> String {
        format!("{}._{name}", if is_in_prefix { "prefix" } else { "this" })
    }

    fn joined(&self, parts: &[Part], as_bytes: bool) -> String {
        let operands = operands(self, parts);
        if as_bytes { format!("Support.bytes({})", operands.join(", ")) } else { operands.join(" + ") }
    }

    fn glob_of(&self, value: &str) -> String {
        format!("Support.glob({value})")
    }

    fn chosen(&self, choice: &str, of_type: &str, options: &[(&str, String)]) -> String {
        let options = options.iter().map(|(variant, key)| format!("[{of_type}.{variant}, {key}]"));
        format!("Support.chosen({choice}, [{}])", Vec::from_iter(options).join(", "))
    }
}
