//! The Rust code for a checked schema: constants and thin functions over the runtime.
//!
//! Paths are absolute and there is no `#[allow]`, so that nothing in the including module, be it a
//! name or a `forbid`, can upset the code.

mod family;
mod field;
mod group;
mod script;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};

use crate::{
    Diagnostic, Schema,
    model::{Atom, FieldId, Param, ParamType, Piece, fields_of},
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
        formats: ident(&format!("FieldsBeside{first}")),
    };
    let mut code = generator.fields();
    code.extend(generator.prefix());
    code.extend(schema.families.iter().map(|family| generator.family(family)));
    code.extend(schema.colocated_groups().map(|group| generator.group(group)));
    code.extend(schema.scripts.iter().map(|script| generator.script(script)));
    code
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
    /// The hidden type whose constants describe the fields.
    formats: Ident,
}

/// Where a function finds the encoded values that it does not take as parameters.
struct Stored {
    holder: TokenStream,
    fields: Vec<FieldId>,
}

impl Stored {
    /// The encoded value of `field`: a stored one, or else the local variable `name`.
    fn bytes(&self, field: FieldId, name: &str) -> TokenStream {
        let holder = &self.holder;
        match self.fields.iter().position(|&stored| stored == field) {
            Some(index) => {
                let index = Literal::usize_unsuffixed(index);
                quote!(&#holder.0[#index])
            }
            None => {
                let name = ident(name);
                quote!(&#name)
            }
        }
    }
}

/// The parts of a function that follow from the fields it takes.
struct Signature {
    params: TokenStream,
    /// Statements that shadow each parameter with its encoded value.
    encode: TokenStream,
    fallible: bool,
}

impl Generator<'_> {
    /// What a function without a receiver has at hand: the fields of the `Prefix` that it takes first.
    fn stored_in_prefix(&self) -> (Stored, TokenStream) {
        let (prefix, fields) = (own_ident("prefix"), fields_of(&self.schema.prefix));
        let param = if fields.is_empty() { quote!() } else { quote!(#prefix: &Prefix,) };
        (Stored { holder: prefix.into_token_stream(), fields }, param)
    }

    fn signature(&self, params: &[Param]) -> Signature {
        let mut signature = Signature { params: quote!(), encode: quote!(), fallible: false };
        for Param { name, of } in params {
            let (name, taken) = (ident(name), self.param_type(of));
            signature.params.extend(quote!(#name: #taken,));
            signature.fallible |= self.schema.is_checked(of);
            if let Some(encoded) = self.encoded(of, &name) {
                signature.encode.extend(quote!(let #name = #encoded;));
            }
        }
        signature
    }

    /// The signature of a function that takes the fields of `atoms` that are not `stored`.
    fn signature_for(&self, atoms: &[Atom], stored: &Stored) -> Signature {
        let taken = fields_of(atoms).into_iter().filter(|id| !stored.fields.contains(id));
        let params: Vec<_> = taken
            .map(|id| Param { name: self.schema[id].name.value.clone(), of: ParamType::Field(id) })
            .collect();
        self.signature(&params)
    }

    /// What follows a function's parameter list: its return type, and a body that ends in `value`.
    fn returning(&self, signature: &Signature, output: TokenStream, value: TokenStream) -> TokenStream {
        let (runtime, encode) = (&self.runtime, &signature.encode);
        match signature.fallible {
            true => quote!(-> #runtime::Result<#output> { #encode #runtime::Result::Ok(#value) }),
            false => quote!(-> #output { #encode #value }),
        }
    }

    /// The slices that make up `atoms`. `name` gives the variable of a field that is not stored.
    fn slices(&self, atoms: &[Atom], stored: &Stored, name: impl Fn(FieldId) -> String) -> TokenStream {
        let slices = Piece::split(atoms).into_iter().map(|piece| match piece {
            Piece::Text(text) => Literal::byte_string(&text).into_token_stream(),
            Piece::Field(id) => stored.bytes(id, &name(id)),
        });
        quote!(&[#(#slices),*])
    }

    fn plain_slices(&self, atoms: &[Atom], stored: &Stored) -> TokenStream {
        self.slices(atoms, stored, |id| self.schema[id].name.value.clone())
    }

    /// The `SCAN` pattern for `atoms`, with `*` for each field that is not stored.
    fn glob(&self, atoms: &[Atom], stored: &Stored) -> TokenStream {
        let runtime = &self.runtime;
        let pieces = Piece::split(atoms).into_iter().map(|piece| match piece {
            Piece::Text(text) => {
                let text = Literal::byte_string(&text);
                quote!(#runtime::Some(#text))
            }
            Piece::Field(id) if stored.fields.contains(&id) => {
                let bytes = stored.bytes(id, "");
                quote!(#runtime::Some(#bytes))
            }
            Piece::Field(_) => quote!(#runtime::None),
        });
        quote!(#runtime::glob(&[#(#pieces),*]))
    }
}

fn ident(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

/// A variable that no field's name can clash with.
fn own_ident(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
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
