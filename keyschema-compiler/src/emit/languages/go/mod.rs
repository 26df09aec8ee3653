//! Go 1.21, laid out as `gofmt` does.

use askama::Template;

use super::{
    names::{camel_case, has},
    syntax::{Codec, Encoding, Part, Role, Syntax, operands, quoted},
    view::{Body, Function, Param, View},
};
use crate::text::pascal_case;

pub const KEYWORDS: &str = "break case chan const continue default defer else fallthrough for func go goto if import interface map \
    package range return select struct switch type var";
/// Reserved method names: those for which `go vet` expects another signature, and keyschema's own.
const RESERVED_METHODS: &str =
    "GobDecode GobEncode ReadByte ReadRune Seek UnreadByte UnreadRune WriteByte Keys List ScanPatterns Slot";
/// Identifiers that generated function bodies use, which a parameter must not shadow.
const NAMES_IN_BODIES: &str = "any append bool byte call digits err error false found glob group int64 isHot element item key list netip nil numbered ok \
    prefix split string true uint16 uint32 uint64 uint8 int16 int32 int8 float64";

#[derive(Template)]
#[template(path = "go/file.go.txt", escape = "none")]
struct File<'a> {
    view: View,
    package: &'a str,
    support_code: &'a str,
}

pub fn file(view: View, package: &str) -> String {
    File { view, package, support_code: include_str!("support.go.txt") }.to_string()
}

fn declared(params: &[Param]) -> String {
    Vec::from_iter(params.iter().map(|param| format!("{} {}", param.name, param.of_type))).join(", ")
}

fn key_type(function: &Function) -> &'static str {
    if function.is_binary { "[]byte" } else { "string" }
}

/// The type of the first result, and the zero value that is returned with an error.
fn first_result(function: &Function) -> (&'static str, &'static str) {
    match function.body {
        Body::Key(_) => (key_type(function), if function.is_binary { "nil" } else { "\"\"" }),
        Body::Glob(_) | Body::Parse(_) => ("string", ""),
        Body::Globs(_) => ("[]string", ""),
        Body::Slot(_) => ("int", ""),
        Body::Script(ref script) if script.function.is_some() => ("FunctionCall", "FunctionCall{}"),
        Body::Script(_) => ("ScriptCall", "ScriptCall{}"),
    }
}

fn results(function: &Function) -> String {
    let (first, _) = first_result(function);
    if function.signature.can_fail { format!("({first}, error)") } else { first.to_owned() }
}

/// A doc comment starts with the name of what it describes.
fn about(name: &str, doc: &str) -> String {
    format!("// {name}: {doc}")
}

pub struct Go;

impl Syntax for Go {
    fn spell(&self, role: Role, name: &str) -> String {
        match role {
            Role::Type | Role::Variant => name.to_owned(),
            Role::Method => pascal_case(name),
            Role::Parameter | Role::Library => camel_case(name),
            Role::Codec => camel_case(name) + "Field",
        }
    }

    fn is_reserved(&self, role: Role, name: &str) -> bool {
        match role {
            Role::Type => has("BySlot CheckSameSlot Int128 KeyError ScriptCall Slot Uint128", name),
            Role::Method => has(RESERVED_METHODS, name),
            Role::Parameter => {
                has(KEYWORDS, name)
                    || has(NAMES_IN_BODIES, name)
                    || name.starts_with("luaLibrary") && !name.ends_with('_')
                    || name.ends_with("Field")
                    || name.ends_with("Field_")
            }
            Role::Variant | Role::Codec | Role::Library => false,
        }
    }

    fn hoisted(&self, owner: &str, member: &str) -> Option<String> {
        Some(match member {
            "new" | "parse" | "place" => pascal_case(member) + owner,
            _ if member.starts_with(char::is_uppercase) => format!("{owner}{member}"),
            _ => owner.to_owned() + &pascal_case(member),
        })
    }

    fn literal(&self, text: &str) -> String {
        quoted(text, |character| match u32::from(character) {
            point @ ..0x10000 => format!("\\u{point:04x}"),
            point => format!("\\U{point:08x}"),
        })
    }

    /// `gofmt` would turn two quotes into a curly one.
    fn comment(&self, text: &str) -> String {
        let mut comment = String::new();
        for character in text.chars() {
            if matches!(character, '`' | '\'') && comment.ends_with(character) {
                comment.push(' ');
            }
            comment.push(character);
        }
        comment
    }

    fn plain_type(&self, codec: &Codec<'_>) -> String {
        match &codec.encoding {
            Encoding::Integer(integer) => match (integer.bits(), integer.signed) {
                (128, true) => "Int128",
                (128, false) => "Uint128",
                (bits, signed) => return format!("{}int{bits}", if signed { "" } else { "u" }),
            },
            Encoding::Float => "float64",
            Encoding::Duration(_) => "time.Duration",
            Encoding::Bool => "bool",
            Encoding::Uuid => "[16]byte",
            Encoding::Ip => "netip.Addr",
            Encoding::Enum(name) => name,
            Encoding::Str(_) | Encoding::AnyText | Encoding::Escaped(_) => "string",
            Encoding::Raw => "[]byte",
        }
        .to_owned()
    }

    fn unwrapped(&self, codec: &Codec<'_>, id: &str) -> String {
        format!("{}({id})", self.plain_type(codec))
    }

    fn list_type(&self, parts: &[&Codec<'_>], record: &str) -> String {
        format!("[]{}", if let [only] = parts { self.value_type(only) } else { record.to_owned() })
    }

    fn part_of_item(&self, item: &str, _: usize, name: &str) -> String {
        format!("{item}.{name}")
    }

    fn codec(&self, codec: &Codec<'_>) -> String {
        let of_type = self.plain_type(codec);
        match &codec.encoding {
            Encoding::Integer(integer) if integer.bits() == 128 => {
                format!("{}Codec({})", of_type.to_ascii_lowercase(), integer.pad)
            }
            Encoding::Integer(integer) => format!("integerCodec[{of_type}]({})", integer.pad),
            Encoding::Float => "floatCodec()".to_owned(),
            Encoding::Duration(millis) => format!("durationCodec({millis} * time.Millisecond)"),
            Encoding::Bool => "boolCodec()".to_owned(),
            Encoding::Uuid => "uuidCodec()".to_owned(),
            Encoding::Ip => "ipCodec()".to_owned(),
            Encoding::Enum(name) => format!("enumCodec[{name}](len(textsOf{name}))"),
            Encoding::Str(field) => format!(
                "strCodec({}, {}, {}, []rune{{{}}}, []string{{{}}})",
                self.literal(codec.label),
                field.min_len,
                field.longest(),
                field.code_points(),
                field.reserved_words(self)
            ),
            Encoding::Escaped(separator) => format!("escapedCodec({})", self.literal(&separator.to_string())),
            Encoding::AnyText | Encoding::Raw => format!("rawCodec[{of_type}]()"),
        }
    }

    fn guard(&self, codec: &Codec<'_>, value: &str) -> Option<String> {
        matches!(codec.encoding, Encoding::Str(_))
            .then(|| format!("err := {}.check({value}); err != nil", codec.name))
    }

    fn encoded(&self, codec: &Codec<'_>, value: &str) -> String {
        match &codec.encoding {
            Encoding::Str(_) => value.to_owned(),
            // In a concatenation, this allocates nothing of its own.
            Encoding::Integer(integer) if integer.pad == 0 && integer.bits() == 64 && !integer.signed => {
                format!("string(digits({value}))")
            }
            Encoding::Integer(integer) if integer.pad == 0 && integer.bits() < 64 && !integer.signed => {
                format!("string(digits(uint64({value})))")
            }
            _ => format!("{}.encode({value})", codec.name),
        }
    }

    fn held(&self, is_in_prefix: bool, name: &str) -> String {
        format!("{}.{name}", if is_in_prefix { "prefix" } else { "group" })
    }

    /// Ignores `as_bytes`, since a Go string holds any bytes.
    fn joined(&self, parts: &[Part], _: bool) -> String {
        let first_number = parts.iter().enumerate().find_map(|(at, part)| match part {
            Part::Value(value) => Some((at, value.strip_prefix("string(digits(")?.strip_suffix("))")?)),
            Part::Text(_) => None,
        });
        match first_number.filter(|_| parts.len() > 1) {
            // `gofmt` writes `a+b` without spaces in a call that has several arguments.
            Some((at, number)) => {
                let [before, after] =
                    [&parts[..at], &parts[at + 1..]].map(|parts| operands(self, parts).join("+"));
                format!("numbered({before}, {number}, {after})")
            }
            None => operands(self, parts).join(" + "),
        }
    }

    fn glob_of(&self, value: &str) -> String {
        format!("glob({value})")
    }

    fn chosen(&self, choice: &str, _: &str, options: &[(&str, String)]) -> String {
        format!(
            "[]string{{{}}}[{choice}]",
            Vec::from_iter(options.iter().map(|(variant, key)| format!("{variant}: {key}"))).join(", ")
        )
    }
}
