//! Python 3.10.

use askama::Template;

use super::{
    names::{constant_case, has},
    syntax::{Codec, Encoding, Part, Role, Syntax, operands, quoted},
    view::{Body, Function, Param, View},
};

/// Keywords, the built-ins that annotations and bodies use, and a name that linters take for a digit.
const RESERVED_NAMES: &str = "and as assert async await break class continue def del elif else except finally for from global if import in is \
    lambda nonlocal not or pass raise return try while with yield bool bytes float int list staticmethod str timedelta tuple type l";
const TYPES: &str = "Any Callable Enum False Generic I Iterable IPv4Address IPv6Address UUID NamedTuple NoReturn None O ScriptCall Sequence True TypeVar UnicodeEncodeError ValueError";

#[derive(Template)]
#[template(path = "python/file.py.txt", escape = "none")]
struct File {
    view: View,
    support_code: &'static str,
}

pub fn file(view: View) -> String {
    File { view, support_code: include_str!("support.py.txt") }.to_string()
}

/// `first` is `self`, or nothing.
fn declared(first: &str, params: &[Param]) -> String {
    let params = params.iter().map(|param| format!("{}: {}", param.name, param.of_type));
    Vec::from_iter((!first.is_empty()).then(|| first.to_owned()).into_iter().chain(params)).join(", ")
}

fn result_type(function: &Function) -> String {
    match &function.body {
        Body::Key(_) if function.is_binary => "bytes".to_owned(),
        Body::Key(_) | Body::Glob(_) => "str".to_owned(),
        Body::Parse(parse) => match &parse.fields[..] {
            [] => "bool".to_owned(),
            [only] => format!("{} | None", only.of_type),
            all => format!(
                "tuple[{}] | None",
                Vec::from_iter(all.iter().map(|field| field.of_type.as_str())).join(", ")
            ),
        },
        Body::Globs(_) => "list[str]".to_owned(),
        Body::Slot(_) => "int".to_owned(),
        Body::Script(script) => script.call_type().to_owned(),
    }
}

/// Unpadded integers are checked and formatted inline, since a codec call would cost more than building the key.
fn is_plain_integer(codec: &Codec<'_>) -> bool {
    matches!(codec.encoding, Encoding::Integer(integer) if integer.pad == 0)
}

pub struct Python;

impl Syntax for Python {
    fn spell(&self, role: Role, name: &str) -> String {
        match role {
            Role::Type | Role::Method | Role::Parameter => name.to_owned(),
            Role::Variant => constant_case(name),
            Role::Library => format!("_{}", name.to_ascii_uppercase()),
            Role::Codec => format!("_FIELD_{}", name.to_ascii_uppercase()),
        }
    }

    fn is_reserved(&self, role: Role, name: &str) -> bool {
        match role {
            Role::Type => has(TYPES, name),
            Role::Variant => has("I O", name),
            Role::Method => {
                has(RESERVED_NAMES, name)
                    || has("key keys parse place scan_pattern scan_patterns slot to_list", name)
            }
            Role::Parameter => has(RESERVED_NAMES, name) || has("call is_hot element item prefix slot", name),
            Role::Codec | Role::Library => false,
        }
    }

    fn literal(&self, text: &str) -> String {
        quoted(text, |character| match u32::from(character) {
            point @ ..0x10000 => format!("\\u{point:04x}"),
            point => format!("\\U{point:08x}"),
        })
    }

    fn comment(&self, text: &str) -> String {
        text.replace('\\', "\\\\").replace('"', "\\\"")
    }

    fn plain_type(&self, codec: &Codec<'_>) -> String {
        match &codec.encoding {
            Encoding::Integer(_) => "int",
            Encoding::Float => "float",
            Encoding::Duration(_) => "timedelta",
            Encoding::Bool => "bool",
            Encoding::Uuid => "UUID",
            Encoding::Ip => "IPv4Address | IPv6Address",
            Encoding::Enum(name) => name,
            Encoding::Str(_) | Encoding::AnyText | Encoding::Escaped(_) => "str",
            Encoding::Raw => "bytes",
        }
        .to_owned()
    }

    fn parsed(&self, codec: &Codec<'_>) -> String {
        codec.wrapped(format!("{}.value_in(found)", codec.name))
    }

    fn list_type(&self, parts: &[&Codec<'_>], _: &str) -> String {
        let types = Vec::from_iter(parts.iter().map(|part| self.value_type(part))).join(", ");
        match parts.len() {
            0 => "Iterable[tuple[()]]".to_owned(),
            1 => format!("Iterable[{types}]"),
            _ => format!("Iterable[tuple[{types}]]"),
        }
    }

    fn part_of_item(&self, item: &str, index: usize, _: &str) -> String {
        format!("{item}[{index}]")
    }

    fn codec(&self, codec: &Codec<'_>) -> String {
        let (factory, rest) = match &codec.encoding {
            Encoding::Integer(integer) => {
                ("integer", format!(", {}, {}, {}", integer.least(), integer.max, integer.pad))
            }
            Encoding::Float => ("float", String::new()),
            Encoding::Duration(millis) => ("duration", format!(", {millis}")),
            Encoding::Bool => ("flag", String::new()),
            Encoding::Uuid => ("uuid", String::new()),
            Encoding::Ip => ("ip", String::new()),
            Encoding::Enum(name) => ("one_of", format!(", {name}")),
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
        format!("_{factory}({}{rest})", self.literal(codec.label))
    }

    fn guard(&self, codec: &Codec<'_>, value: &str) -> Option<String> {
        let Encoding::Integer(integer) = codec.encoding else { return None };
        is_plain_integer(codec).then(|| {
            format!("type({value}) is not int or not {} <= {value} <= {}", integer.least(), integer.max)
        })
    }

    fn encoded(&self, codec: &Codec<'_>, value: &str) -> String {
        if is_plain_integer(codec) { value.to_owned() } else { self.encoded_alone(codec, value) }
    }

    fn encoded_alone(&self, codec: &Codec<'_>, value: &str) -> String {
        match codec.encoding {
            Encoding::Raw => format!("{}.checked({value})", codec.name),
            _ if is_plain_integer(codec) => format!("str({value})"),
            _ => format!("{}.encode({value})", codec.name),
        }
    }

    fn held(&self, is_in_prefix: bool, name: &str) -> String {
        format!("{}._{name}", if is_in_prefix { "prefix" } else { "self" })
    }

    fn joined(&self, parts: &[Part], as_bytes: bool) -> String {
        let in_format = |part: &Part| match part {
            Part::Text(text) => self.literal(text)[1..]
                .strip_suffix('"')
                .unwrap_or_default()
                .replace('{', "{{")
                .replace('}', "}}"),
            Part::Value(value) => format!("{{{value}}}"),
        };
        match parts {
            _ if as_bytes => format!("_bytes({})", operands(self, parts).join(", ")),
            [] | [_] => operands(self, parts).concat(),
            _ => format!("f\"{}\"", parts.iter().map(in_format).collect::<String>()),
        }
    }

    fn glob_of(&self, value: &str) -> String {
        format!("_glob({value})")
    }

    fn chosen(&self, choice: &str, of_type: &str, options: &[(&str, String)]) -> String {
        format!(
            "_chosen({choice}, {{{}}})",
            Vec::from_iter(options.iter().map(|(variant, key)| format!("{of_type}.{variant}: {key}")))
                .join(", ")
        )
    }
}
