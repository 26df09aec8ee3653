//! Java 17.

use askama::Template;

use super::{
    names::{camel_case, constant_case, has},
    syntax::{Codec, Encoding, Part, Role, Syntax, operands, quoted},
    view::{Body, Function, Param, View},
};

pub const KEYWORDS: &str = "abstract assert boolean break byte case catch char class const continue default do double else enum \
    extends false final finally float for goto if implements import instanceof int interface long native new null package permits \
    private protected public record return sealed short static strictfp super switch synchronized this throw throws transient true \
    try var void volatile while yield";
const OBJECT_METHODS: &str = "clone equals finalize getClass hashCode notify notifyAll toString wait";
const TYPES: &str = "ArrayList BigInteger Boolean Codecs Double Duration Fields InetAddress Integer Iterable List Long Optional \
    Override ScriptCall SortedMap String";
const SUPPORT: &str = include_str!("Support.java");

#[derive(Template)]
#[template(path = "java/file.java.txt", escape = "none")]
struct File<'a> {
    view: View,
    package: Option<&'a str>,
    class: &'a str,
    support_code: String,
}

pub fn file(view: View, package: Option<&str>, class: &str) -> String {
    let support_code = SUPPORT.replace("Support", &format!("{class}Support"));
    File { view, package, class, support_code }.to_string()
}

/// Whether the generated file needs a type of this name, which its own class would hide.
pub fn uses_type(name: &str) -> bool {
    let code = SUPPORT.lines().filter(|line| !line.trim_start().starts_with(['/', '*']));
    has(TYPES, name)
        || (name.starts_with(char::is_uppercase)
            && code
                .flat_map(|line| line.split(|found: char| !found.is_alphanumeric()))
                .any(|word| word == name))
}

fn declared(params: &[Param]) -> String {
    Vec::from_iter(params.iter().map(|param| format!("{} {}", param.of_type, param.name))).join(", ")
}

fn text_type(is_binary: &bool) -> &'static str {
    if *is_binary { "byte[]" } else { "String" }
}

fn result_type(function: &Function) -> String {
    match &function.body {
        Body::Key(_) => text_type(&function.is_binary).to_owned(),
        Body::Parse(parse) => match &parse.fields[..] {
            [] => "boolean".to_owned(),
            [only] => format!("Optional<{}>", only.of_type),
            _ => "Optional<Fields>".to_owned(),
        },
        Body::Glob(_) => "String".to_owned(),
        Body::Globs(_) => "List<String>".to_owned(),
        Body::Slot(_) => "int".to_owned(),
        Body::Script(script) => format!("{}<{}>", script.call_type(), text_type(&function.is_binary)),
    }
}

fn utf16(character: char) -> String {
    character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

pub struct Java<'a> {
    pub class: &'a str,
}

impl Syntax for Java<'_> {
    fn spell(&self, role: Role, name: &str) -> String {
        match role {
            Role::Type => name.to_owned(),
            Role::Variant => constant_case(name),
            Role::Method | Role::Parameter => camel_case(name),
            Role::Library => name.to_ascii_uppercase(),
            Role::Codec => format!("Codecs.{}", name.to_ascii_uppercase()),
        }
    }

    fn is_reserved(&self, role: Role, name: &str) -> bool {
        let own = match role {
            Role::Type => {
                return has(TYPES, name)
                    || name == self.class
                    || name.strip_prefix(self.class) == Some("Support");
            }
            Role::Variant | Role::Codec | Role::Library => return false,
            Role::Method => "key keys of parse place scanPattern scanPatterns slot toList",
            Role::Parameter => "args found isHot element item key keys prefix",
        };
        [KEYWORDS, OBJECT_METHODS, own].iter().any(|words| has(words, name))
    }

    /// The file is ASCII, since Java 17 reads it in the platform's encoding.
    fn literal(&self, text: &str) -> String {
        // The compiler turns `\u000d` into a line's end before it sees the literal.
        quoted(text, |character| {
            if character.is_ascii() { format!("\\{:03o}", u32::from(character)) } else { utf16(character) }
        })
    }

    fn comment(&self, text: &str) -> String {
        let spell = |character| match character {
            '<' => "&lt;".to_owned(),
            '>' => "&gt;".to_owned(),
            '&' | '@' | '\\' => format!("&#{};", u32::from(character)),
            ' '..='~' => character.to_string(),
            _ => utf16(character),
        };
        text.chars().map(spell).collect::<String>().replace("*/", "*&#47;")
    }

    fn plain_type(&self, codec: &Codec<'_>) -> String {
        match self.plain_boxed_type(codec).as_str() {
            "Integer" => "int".to_owned(),
            boxed @ ("Long" | "Double" | "Boolean") => boxed.to_ascii_lowercase(),
            other => other.to_owned(),
        }
    }

    fn plain_boxed_type(&self, codec: &Codec<'_>) -> String {
        match &codec.encoding {
            Encoding::Integer(integer) if integer.max <= i32::MAX as u128 => "Integer",
            Encoding::Integer(integer) if integer.bits() <= 64 => "Long",
            Encoding::Integer(_) => "BigInteger",
            Encoding::Float => "Double",
            Encoding::Duration(_) => "Duration",
            Encoding::Bool => "Boolean",
            Encoding::Uuid => "UUID",
            Encoding::Ip => "InetAddress",
            Encoding::Enum(name) => name,
            Encoding::Str(_) | Encoding::AnyText | Encoding::Escaped(_) => "String",
            Encoding::Raw => "byte[]",
        }
        .to_owned()
    }

    fn unwrapped(&self, _: &Codec<'_>, id: &str) -> String {
        format!("{id}.value()")
    }

    fn parsed(&self, codec: &Codec<'_>) -> String {
        let value = format!("{}.in(found)", codec.name);
        match &codec.id {
            Some(id) if codec.is_u64() => format!("{id}.ofUnsigned({value})"),
            Some(id) => format!("new {id}({value})"),
            None => value,
        }
    }

    fn list_type(&self, parts: &[&Codec<'_>], record: &str) -> String {
        format!("Iterable<{}>", if let [only] = parts { self.boxed_type(only) } else { record.to_owned() })
    }

    fn part_of_item(&self, item: &str, _: usize, name: &str) -> String {
        format!("{item}.{name}()")
    }

    fn codec(&self, codec: &Codec<'_>) -> String {
        let label = self.literal(codec.label);
        let call = match &codec.encoding {
            Encoding::Integer(integer) => {
                let (least, most, pad) = (integer.least(), integer.max, integer.pad);
                match (integer.bits(), integer.signed) {
                    (64, false) => format!("unsignedLong({pad})"),
                    (64, true) | (32, false) => format!("longs({label}, {least}L, {most}L, {pad})"),
                    (128, _) => format!("big({label}, \"{least}\", \"{most}\", {pad})"),
                    _ => format!("ints({label}, {least}, {most}, {pad})"),
                }
            }
            Encoding::Float => "decimal()".to_owned(),
            Encoding::Duration(millis) => format!("duration({millis})"),
            Encoding::Bool => "flag()".to_owned(),
            Encoding::Uuid => "uuid()".to_owned(),
            Encoding::Ip => "ip()".to_owned(),
            Encoding::Enum(name) => format!("oneOf({name}.class)"),
            Encoding::Str(field) => format!(
                "str({label}, {}, {}, new int[] {{{}}}, List.of({}))",
                field.min_len,
                field.longest(),
                field.code_points(),
                field.reserved_words(self)
            ),
            Encoding::AnyText => format!("text({label})"),
            Encoding::Escaped(separator) => {
                format!("escaped({label}, {})", self.literal(&separator.to_string()))
            }
            Encoding::Raw => "raw()".to_owned(),
        };
        format!("{}Support.{call}", self.class)
    }

    fn encoded(&self, codec: &Codec<'_>, value: &str) -> String {
        if codec.is_raw() { value.to_owned() } else { format!("{}.encode({value})", codec.name) }
    }

    fn held(&self, is_in_prefix: bool, name: &str) -> String {
        format!("{}.{name}", if is_in_prefix { "prefix" } else { "this" })
    }

    fn joined(&self, parts: &[Part], as_bytes: bool) -> String {
        let operands = operands(self, parts);
        if as_bytes {
            format!("{}Support.bytes({})", self.class, operands.join(", "))
        } else {
            operands.join(" + ")
        }
    }

    fn glob_of(&self, value: &str) -> String {
        format!("{}Support.glob({value})", self.class)
    }

    fn chosen(&self, choice: &str, _: &str, options: &[(&str, String)]) -> String {
        format!(
            "switch ({choice}) {{ {}}}",
            options.iter().map(|(variant, key)| format!("case {variant} -> {key}; ")).collect::<String>()
        )
    }
}
