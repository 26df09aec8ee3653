//! The Rust code for a checked schema: thin functions over the runtime.
//!
//! Paths are absolute, and lints are satisfied rather than allowed, so that no name and no `forbid` in the
//! including module can break the code.

mod content;
mod functions;
mod owned;
mod script;
mod shared;
mod types;
mod values;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use self::shared::SharedFunctions;
pub use self::types::method_id;
use crate::{
    api::{self, MemberKind, Scalar, Type, ValueType},
    diagnostic::{Diagnostic, RuleId},
    model::{ArgValue, Content},
    rules::Checked,
};

/// The crate that the code is made for.
#[derive(Clone, Debug)]
pub struct Target {
    /// The path of the `keyschema` crate.
    pub keyschema: TokenStream,
    /// Whether `command!` and `atomic!` are there to use the groups.
    pub commands: bool,
    /// Whether the feature `json` is on.
    pub json: bool,
    /// Whether the feature `uuid` is on.
    pub uuid: bool,
}

/// The error for what `schema` needs and `target` lacks, if it lacks anything.
pub fn missing_feature(schema: &Checked, target: &Target) -> Option<Diagnostic> {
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

/// The items for `schema`.
pub fn generate(schema: &Checked, target: &Target) -> TokenStream {
    let (types, keyschema) = (api::types(schema), &target.keyschema);
    let writer = Writer {
        schema,
        target,
        runtime: quote!(#keyschema::__private),
        allow: allow_many_arguments(&types),
    };
    let mut shared = SharedFunctions::new(schema);
    let mut code: TokenStream =
        types.iter().map(|api_type| writer.definition(api_type, &mut shared)).collect();
    code.extend(writer.shared_functions(&shared));
    code
}

struct Writer<'a> {
    schema: &'a Checked,
    target: &'a Target,
    /// The path of what generated code may use.
    runtime: TokenStream,
    /// An attribute for each `impl`.
    allow: Option<TokenStream>,
}

/// The one `#[allow]`, and only for a schema that asks for more parameters than clippy likes.
fn allow_many_arguments(types: &[Type<'_>]) -> Option<TokenStream> {
    // Clippy takes seven, and a function has up to two besides those of the schema.
    const MAX_PARAMS: usize = 5;
    let mut kinds = types.iter().flat_map(|api_type| &api_type.members).map(|member| &member.kind);
    let has_many = kinds
        .any(|kind| matches!(kind, MemberKind::Function(function) if function.params.len() > MAX_PARAMS));
    has_many.then(|| quote!(#[allow(clippy::too_many_arguments)]))
}

fn ident(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

/// A variable that no field's name can clash with.
fn hygienic_ident(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// A tuple of `items`, or the bare item if there is only one.
fn tuple(items: impl Iterator<Item = TokenStream>) -> TokenStream {
    match &items.collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        items => quote!((#(#items),*)),
    }
}
