//! The Rust code for a checked schema: constants and thin functions over the runtime.
//!
//! Paths are absolute and lints are met rather than allowed, so that nothing in the including module, be it a
//! name or a `forbid`, can upset the code.

mod family;
mod field;
mod group;
mod script;
mod shared;

use std::cell::{Cell, RefCell};

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};

pub use self::group::method_id;
use crate::{
    Diagnostic, Schema,
    model::{Atom, FieldId, Param, Piece, fields_of},
    rules::invalid_schema,
    syntax::{ArgType, FieldType},
    text::{markdown, pascal_case},
};

/// The crate that the code is made for.
#[derive(Clone, Debug)]
pub struct Target {
    /// The path of the `keyschema` crate.
    pub keyschema: TokenStream,
    /// Whether `command!` and `atomic!` are there to use the groups.
    pub commands: bool,
    /// Whether the feature `uuid` is on.
    pub uuid: bool,
}

/// Errors for what `schema` needs and `target` lacks.
pub fn missing_features(schema: &Schema, target: &Target) -> Vec<Diagnostic> {
    let used = used_fields(schema);
    let field = used
        .iter()
        .map(|&id| &schema[id])
        .find(|field| field.declared == FieldType::Uuid)
        .map(|field| &field.name);
    let takes_uuid = |script: &&crate::model::Script| {
        script.args.iter().any(|arg| arg.value == crate::model::ArgValue::Plain(ArgType::Uuid))
    };
    let user = field.or(schema.scripts.iter().find(takes_uuid).map(|script| &script.name));
    let error = user.filter(|_| !target.uuid).map(|name| {
        let mut error = Diagnostic::new(
            &invalid_schema::RULE,
            schema.at(name.span),
            "the type `uuid` needs keyschema's feature `uuid`",
        );
        error.help("run `cargo add keyschema --features uuid`");
        error
    });
    error.into_iter().collect()
}

/// The items for `schema`.
pub fn generate(schema: &Schema, target: &Target) -> TokenStream {
    let keyschema = &target.keyschema;
    // Type names differ within a module, so this does too if the module includes several schemas.
    let first = schema.families.first().map(|family| pascal_case(family.name())).unwrap_or_default();
    let generator = Generator {
        schema,
        target,
        runtime: quote!(#keyschema::__private),
        formats: ident(&format!("_Beside{first}")),
        shared: RefCell::new(shared::SharedFunctions::new(schema)),
        leniency: leniency(schema),
    };
    let mut code: TokenStream = schema.fields.iter().map(|field| generator.enumeration(field)).collect();
    code.extend(generator.prefix());
    code.extend(schema.families.iter().map(|family| generator.family(family)));
    code.extend(schema.colocated_groups().map(|group| generator.group(group)));
    code.extend(schema.scripts.iter().map(|script| generator.script(script)));
    let (formats, constants, shared) =
        (&generator.formats, generator.constants(), &generator.shared.borrow().code);
    let leniency = &generator.leniency;
    code.extend(quote!(enum #formats {} #leniency impl #formats { #constants #shared }));
    code
}

/// The one `#[allow]`, and only for a schema that asks for more parameters than clippy likes.
fn leniency(schema: &Schema) -> Option<TokenStream> {
    // A function has up to two parameters besides these.
    const MOST_FIELDS: usize = 5;
    let of_keys = schema.families.iter().map(|family| fields_of(&family.pattern).len());
    let of_groups = schema.colocated_groups().map(|group| schema.bound_by(group).len());
    let most = of_keys
        .chain(of_groups)
        .chain(schema.scripts.iter().map(|script| schema.params_of(script).len()))
        .max();
    (most > Some(MOST_FIELDS)).then(|| quote!(#[allow(clippy::too_many_arguments)]))
}

fn used_fields(schema: &Schema) -> std::collections::BTreeSet<FieldId> {
    let in_keys = schema
        .families
        .iter()
        .flat_map(|family| &family.pattern)
        .chain(&schema.prefix)
        .filter_map(|atom| atom.field());
    let args = schema.scripts.iter().flat_map(|script| &script.args);
    in_keys
        .chain(args.filter_map(|arg| {
            if let crate::model::ArgValue::Field(id) = arg.value { Some(id) } else { None }
        }))
        .collect()
}

struct Generator<'a> {
    schema: &'a Schema,
    target: &'a Target,
    runtime: TokenStream,
    /// The hidden type that holds the fields' descriptions and the shared functions.
    formats: Ident,
    shared: RefCell<shared::SharedFunctions>,
    /// An attribute for each `impl`.
    leniency: Option<TokenStream>,
}

/// Where a function finds the pieces of a key that it does not take as fields.
struct Inputs {
    /// An array of the encoded values of `stored`.
    holder: TokenStream,
    stored: Vec<FieldId>,
    /// In a shared function, the place of the next literal text in the tuple of them all.
    next_text: Option<Cell<usize>>,
}

impl Inputs {
    fn new(holder: TokenStream, stored: Vec<FieldId>) -> Self {
        Self { holder, stored, next_text: None }
    }

    /// The encoded value of `field`: a stored one, or else the local variable `name`.
    fn bytes(&self, field: FieldId, name: &str) -> TokenStream {
        let holder = &self.holder;
        match self.stored.iter().position(|&stored| stored == field) {
            Some(index) => quote!(&#holder[#index]),
            None => {
                let name = ident(name);
                quote!(&#name)
            }
        }
    }

    /// The pattern's next literal text.
    fn text(&self, text: &[u8]) -> TokenStream {
        let Some(next) = &self.next_text else { return Literal::byte_string(text).into_token_stream() };
        let (texts, index) = (own_ident("texts"), Literal::usize_unsuffixed(next.replace(next.get() + 1)));
        quote!(#texts.#index.as_bytes())
    }
}

impl Generator<'_> {
    /// What a function without a receiver has at hand, and the `Prefix` parameter that it is in.
    fn in_prefix(&self) -> (Inputs, TokenStream) {
        let (prefix, fields) = (own_ident("prefix"), fields_of(&self.schema.prefix));
        let param = if fields.is_empty() { quote!() } else { quote!(#prefix: &Prefix,) };
        (Inputs::new(quote!(#prefix.0), fields), param)
    }

    /// The fields of `atoms` that a function must take.
    fn taken(&self, atoms: &[Atom], inputs: &Inputs) -> Vec<Param> {
        self.schema.params_for(&fields_of(atoms), &inputs.stored)
    }

    fn params(&self, params: &[Param]) -> TokenStream {
        let (names, types) = (
            params.iter().map(|param| ident(&param.name)),
            params.iter().map(|param| self.param_type(&param.of)),
        );
        quote!(#(#names: #types,)*)
    }

    fn arguments(params: &[Param]) -> TokenStream {
        let names = params.iter().map(|param| ident(&param.name));
        quote!(#(#names),*)
    }

    fn is_fallible(&self, params: &[Param]) -> bool {
        params.iter().any(|param| self.schema.is_checked(&param.of))
    }

    fn output(&self, params: &[Param], value: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        if self.is_fallible(params) { quote!(#runtime::Result<#value>) } else { value }
    }

    /// A return type, and a body that shadows each parameter with its encoded value and ends in `value`.
    fn returning(&self, params: &[Param], output: TokenStream, value: TokenStream) -> TokenStream {
        let (runtime, output) = (&self.runtime, self.output(params, output));
        let encode = params.iter().filter_map(|param| {
            let name = ident(&param.name);
            self.encoded(&param.of, &name).map(|encoded| quote!(let #name = #encoded;))
        });
        let value = if self.is_fallible(params) { quote!(#runtime::Result::Ok(#value)) } else { value };
        quote!(-> #output { #(#encode)* #value })
    }

    /// The slices that make up `atoms`. `name` gives the variable of a field that is not stored.
    fn slices(&self, atoms: &[Atom], inputs: &Inputs, name: impl Fn(FieldId) -> String) -> TokenStream {
        let slices = Piece::split(atoms).into_iter().map(|piece| match piece {
            Piece::Text(text) => inputs.text(&text),
            Piece::Field(id) => inputs.bytes(id, &name(id)),
        });
        quote!(&[#(#slices),*])
    }

    fn plain_slices(&self, atoms: &[Atom], inputs: &Inputs) -> TokenStream {
        self.slices(atoms, inputs, |id| self.schema[id].name.value.clone())
    }
}

fn ident(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

/// A variable that no field's name can clash with.
fn own_ident(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// A tuple, but one item stands for itself.
fn tuple(items: impl Iterator<Item = TokenStream>) -> TokenStream {
    match &items.collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        items => quote!((#(#items),*)),
    }
}

fn type_ident(name: &str) -> Ident {
    ident(&pascal_case(name))
}

/// Doc comments: the user's own text if there is any, then `facts`, which is Markdown.
fn docs(written: Option<&String>, facts: &str, fallible: bool) -> TokenStream {
    let written = written.map(|doc| markdown(doc) + "\n\n").unwrap_or_default();
    let errors =
        if fallible { "\n\n# Errors\nIf the schema refuses the value of a `str` field." } else { "" };
    let text = format!("{written}{facts}{errors}");
    quote!(#[doc = #text])
}
