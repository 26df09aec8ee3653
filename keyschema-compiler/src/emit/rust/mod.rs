//! The Rust code for a checked schema: thin functions over the runtime.
//!
//! rustc expands a macro again after every edit, and its time grows with each item and each part of a path. So paths
//! are short, and the code is text, which rustc reads far faster than an unoptimised macro can build tokens.
//!
//! No name and no `forbid` in the including module can break the code: all but primitive types have a path, and lints
//! are satisfied rather than allowed. Variables beside the schema's parameters start with `_`, as no name in a schema does.

mod content;
mod functions;
mod owned;
mod script;
mod shared;
mod types;
mod values;

use std::{borrow::Borrow, fmt::Display};

use self::shared::SharedFunctions;
pub use self::types::method_id;
use crate::{
    api::{self, Function, MemberKind, ParamType, Scalar, Type, ValueType},
    diagnostic::{Diagnostic, RuleId},
    model::{ArgValue, Content},
    rules::Checked,
};

/// The crate that the code is made for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Whether `command!` and `atomic!` are there to use the groups.
    pub commands: bool,
    /// Whether the feature `json` is on.
    pub json: bool,
    /// Whether the feature `uuid` is on.
    pub uuid: bool,
}

/// The error for what `schema` needs and `target` lacks, if it lacks anything.
pub fn missing_feature(schema: &Checked, target: Target) -> Option<Diagnostic> {
    let in_keys = schema.families.iter().flat_map(|family| &family.pattern).chain(&schema.prefix);
    let in_keys = in_keys.filter_map(|atom| atom.field()).map(|id| (&schema[id].name, Content::Field(id)));
    let in_values = schema.families.iter().filter_map(|family| Some((&family.name, family.value.clone()?)));
    let in_scripts = schema.scripts.iter().flat_map(|script| {
        let returned = script.returns.iter().flat_map(|returns| &returns.parts);
        let args = script.args.iter().filter_map(move |arg| match arg.value {
            ArgValue::Field(id) => Some((&schema[id].name, Content::Field(id))),
            ArgValue::Plain(plain) => Some((&script.name, Content::Plain(plain))),
            _ => None,
        });
        args.chain(returned.map(move |part| (&script.name, part.clone())))
    });
    let missing = in_keys.chain(in_values).chain(in_scripts).filter_map(|(name, content)| {
        let is_uuid = Scalar::of(&content).is_some_and(|scalar| scalar.value_type(schema) == ValueType::Uuid);
        match content {
            Content::Json(_) if !target.json => Some((name.span, "a JSON value", "json")),
            _ => (is_uuid && !target.uuid).then_some((name.span, "the type `uuid`", "uuid")),
        }
    });
    missing.min().map(|(span, what, feature)| {
        let message = format!("{what} needs keyschema's feature `{feature}`");
        let mut error = Diagnostic::new(RuleId::InvalidSchema, schema.at(span), message);
        error.help(format!("run `cargo add keyschema --features {feature}`"));
        error
    })
}

/// The source of the items for `schema`, which expects `keyschema::__private::short_name::*` to be imported.
pub fn generate(schema: &Checked, target: Target) -> String {
    let types = api::types(schema);
    let writer = Writer {
        schema,
        target,
        allow: allow_many_arguments(&types),
        prefix: free_name(&types, "prefix"),
        is_hot: free_name(&types, "is_hot"),
    };
    let mut shared = SharedFunctions::new(schema);
    let definitions =
        String::from_iter(types.iter().map(|api_type| writer.definition(api_type, &mut shared)));
    definitions + &writer.shared_functions(&shared)
}

struct Writer<'a> {
    schema: &'a Checked,
    target: Target,
    /// An attribute for whatever has functions.
    allow: &'static str,
    /// The names of the parameters that the schema does not declare.
    prefix: String,
    is_hot: String,
}

fn functions<'a>(types: &'a [Type<'_>]) -> impl Iterator<Item = &'a Function<'a>> {
    let kinds = types.iter().flat_map(|api_type| &api_type.members).map(|member| &member.kind);
    kinds.filter_map(|kind| if let MemberKind::Function(function) = kind { Some(function) } else { None })
}

/// The one `#[allow]`, and only for a schema that asks for more parameters than clippy likes.
fn allow_many_arguments(types: &[Type<'_>]) -> &'static str {
    // Clippy takes seven, and a function has up to two besides those of the schema.
    const MAX_PARAMS: usize = 5;
    let has_many = functions(types).any(|function| function.params.len() > MAX_PARAMS);
    if has_many { "#[allow(clippy::too_many_arguments)]" } else { "" }
}

/// `name`, unless the schema gives it to a parameter. No name in a schema has two underscores in a row.
fn free_name(types: &[Type<'_>], name: &str) -> String {
    let is_taken = functions(types).flat_map(|function| &function.params).any(|param| {
        param.name == name
            || matches!(&param.of, ParamType::Many(parts) if parts.iter().any(|(part, _)| part == name))
    });
    if is_taken { format!("{name}__") } else { name.to_owned() }
}

/// `text` as a doc comment, which rustc reads faster than an attribute. No control character is left in it by now.
fn doc_comment(text: &str) -> String {
    format!("/// {}\n", text.replace('\n', "\n/// "))
}

/// `items` with commas between them.
fn list<T: Borrow<str>>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items).join(", ")
}

/// A tuple of `items`, or the bare item if there is only one.
fn tuple<T: Borrow<str>>(items: impl IntoIterator<Item = T>) -> String {
    match &Vec::from_iter(items)[..] {
        [only] => only.borrow().to_owned(),
        items => format!("({})", items.join(", ")),
    }
}

fn byte_string(bytes: &[u8]) -> String {
    format!("b\"{}\"", bytes.escape_ascii())
}

fn optional(value: Option<impl Display>) -> String {
    value.map_or_else(|| "__keyschema::None".to_owned(), |value| format!("__keyschema::Some({value})"))
}
