//! Function bodies that patterns of one shape share.
//!
//! rustc's time goes into checking bodies. So the work is written once for each shape, with the
//! pattern's literal texts as a parameter, and each public function is a single call.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::{Writer, functions::held_by, hygienic_ident, ident, tuple};
use crate::{
    api::{Glob, Param, ParamType, Receiver, Scalar, Segment, ValueType, type_name},
    model::{FieldId, Schema},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Job {
    Key,
    /// Encodes the values that a group value or the prefix holds.
    Hold,
    Slot,
    Parse,
    Glob,
    Globs,
}

/// All that the code of a shared function depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    job: Job,
    /// How many encoded values the receiver passes in.
    held: usize,
    /// How many literal texts the caller passes in.
    texts: usize,
    /// The fields that the function takes or, for `Parse`, returns.
    fields: Vec<SharedField>,
    templates: Vec<Vec<Operand>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SharedField {
    /// The schema's first field that needs the same code.
    representative: FieldId,
    /// The index of the field's name among the texts, if an error may need the name.
    name: Option<usize>,
}

/// A segment of a template, as an index into the texts, the held values or the fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Operand {
    Text(usize),
    Held(usize),
    Field(usize),
    Wildcard,
}

pub(super) struct SharedFunctions {
    /// The private type that the shared functions are associated with.
    owner: Ident,
    /// For each field, the first that needs the same code.
    representatives: Vec<FieldId>,
    names: BTreeMap<Shape, Ident>,
}

impl SharedFunctions {
    pub fn new(schema: &Schema) -> Self {
        let mut firsts = BTreeMap::new();
        let representatives = (0..).map(FieldId).zip(&schema.fields).map(|(id, field)| {
            match Scalar::Field(id).value_type(schema) {
                // Each enum is a type of its own.
                ValueType::Enum(_) => id,
                _ => *firsts.entry((&field.kind, &field.newtype)).or_insert(id),
            }
        });
        // Named after the first family, so that it is unique even if a module includes several schemas.
        let first = schema.families.first().map(|family| type_name(family.name())).unwrap_or_default();
        Self {
            owner: ident(&format!("_Beside{first}")),
            representatives: representatives.collect(),
            names: BTreeMap::new(),
        }
    }

    /// A call of the function that does `job` for `templates`, in which `params` are given.
    pub fn call(
        &mut self,
        schema: &Schema,
        job: Job,
        receiver: Receiver,
        templates: &[Glob],
        params: &[Param],
        arguments: TokenStream,
    ) -> TokenStream {
        let mut texts = Vec::new();
        let mut add_text = |text: &str| {
            texts.push(Literal::string(text));
            texts.len() - 1
        };
        let mut operand = |segment: &Option<Segment>| match segment {
            None => Operand::Wildcard,
            Some(Segment::Text(text)) => Operand::Text(add_text(text)),
            Some(Segment::Held(index)) => Operand::Held(*index),
            Some(Segment::Given(name)) => {
                Operand::Field(params.iter().take_while(|param| param.name != *name).count())
            }
        };
        let templates =
            templates.iter().map(|template| template.iter().map(&mut operand).collect()).collect();
        let fields = params.iter().filter_map(|param| {
            let ParamType::One(field @ Scalar::Field(id)) = param.of else { return None };
            let name =
                (job != Job::Parse && field.is_checked(schema)).then(|| add_text(&schema[id].name.value));
            Some(SharedField { representative: self.representatives[id.0 as usize], name })
        });
        let (fields, (held, count)) = (fields.collect(), held_by(receiver).unzip());
        let shape = Shape { job, held: count.unwrap_or(0), texts: texts.len(), fields, templates };

        let number = self.names.len();
        let (owner, function) =
            (&self.owner, self.names.entry(shape).or_insert_with(|| ident(&format!("shared_{number}"))));
        let (held, texts) =
            (held.map(|held| quote!(&#held,)), (!texts.is_empty()).then(|| quote!((#(#texts,)*),)));
        quote!(#owner::#function(#held #texts #arguments))
    }
}

impl Writer<'_> {
    pub(super) fn shared_functions(&self, shared: &SharedFunctions) -> TokenStream {
        let (owner, allow) = (&shared.owner, &self.allow);
        let functions = shared.names.iter().map(|(shape, name)| self.shared_function(name, shape));
        quote!(enum #owner {} #allow impl #owner { #(#functions)* })
    }

    fn shared_function(&self, name: &Ident, shape: &Shape) -> TokenStream {
        let (runtime, held, texts, count) =
            (&self.runtime, hygienic_ident("held"), hygienic_ident("texts"), shape.held);
        let text_types = (0..shape.texts).map(|_| quote!(&'static ::core::primitive::str));
        let held = (count > 0).then(|| quote!(#held: &[#runtime::Bytes; #count],));
        let texts = (shape.texts > 0).then(|| quote!(#texts: (#(#text_types,)*),));
        let (start, operands) = (quote!(#held #texts), &shape.templates[0]);
        let slices = operands.iter().map(|&operand| bytes(operand));
        let globs = shape.templates.iter().map(|template| {
            let pieces = template.iter().map(|&operand| {
                bytes(operand).map_or(quote!(#runtime::None), |bytes| quote!(#runtime::Some(#bytes)))
            });
            quote!(#runtime::glob(&[#(#pieces),*]))
        });
        let (output, value) = match shape.job {
            Job::Parse => return self.parser(name, shape, &start),
            Job::Glob => return quote!(#[inline] fn #name(#start) -> #runtime::String { #(#globs)* }),
            Job::Globs => {
                return quote!(#[inline] fn #name(#start) -> #runtime::Vec<#runtime::String> { ::core::convert::From::from([#(#globs),*]) });
            }
            // Not generic, or it would be compiled once for each family.
            Job::Key => (quote!(#runtime::Bytes), quote!(#runtime::Bytes::concat(&[#(#slices),*]))),
            Job::Slot => (quote!(::core::primitive::u16), quote!(#runtime::hash_parts(&[#(#slices),*]))),
            Job::Hold => {
                let (count, values) = (
                    operands.len(),
                    operands.iter().map(|&operand| match operand {
                        Operand::Field(index) => {
                            Some(quote::ToTokens::into_token_stream(field_variable(index)))
                        }
                        other => bytes(other),
                    }),
                );
                (quote!([#runtime::Bytes; #count]), quote!([#(::core::convert::From::from(#values)),*]))
            }
        };
        let names: Vec<_> = (0..shape.fields.len()).map(field_variable).collect();
        let types = shape
            .fields
            .iter()
            .map(|field| self.param_type(&ParamType::One(Scalar::Field(field.representative))));
        let encoded = shape.fields.iter().zip(&names).map(|(field, name)| {
            self.encoded(Scalar::Field(field.representative), name, field.name.map(text))
        });
        let can_fail = shape.fields.iter().any(|field| field.name.is_some());
        let (output, value) = (self.output(can_fail, output), self.success(can_fail, value));
        // Once this is inlined into its caller, the optimiser knows each text and its length, and can
        // put a short key together in registers. A dev build would only pay for that.
        quote! {
            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn #name(#start #(#names: #types),*) -> #output { #(let #names = #encoded;)* #value }
        }
    }

    fn parser(&self, name: &Ident, shape: &Shape, start: &TokenStream) -> TokenStream {
        let (runtime, key, values, count) =
            (&self.runtime, hygienic_ident("key"), hygienic_ident("values"), shape.fields.len());
        let part = |&operand: &Operand| match operand {
            Operand::Field(index) => {
                let format = self.format(shape.fields[index].representative);
                quote!(#runtime::Field(#index, #format))
            }
            other => {
                let bytes = bytes(other);
                quote!(#runtime::Text(#bytes))
            }
        };
        let mut splits = shape.templates.iter().map(|form| {
            let parts = form.iter().map(part);
            quote!(#runtime::split::<#count>(#key, &[#(#parts),*]))
        });
        let (tagged, spread) = (splits.next(), splits.next().map(|spread| quote!(.or_else(|| #spread))));
        let fields = || shape.fields.iter().map(|field| Scalar::Field(field.representative));
        let output = tuple(fields().map(|field| self.parsed_type(field)));
        let decoded = tuple(
            (0_usize..)
                .zip(&shape.fields)
                .map(|(index, field)| self.decoded(field.representative, quote!(#values[#index]))),
        );
        let body = match count {
            0 => quote!(#tagged #spread.map(|[]| ())),
            _ => quote!(let #values = #tagged #spread?; let #values = #decoded; #runtime::Some(#values)),
        };
        quote!(#[inline] fn #name<'key>(#start #key: &'key [::core::primitive::u8]) -> #runtime::Option<#output> { #body })
    }
}

fn field_variable(index: usize) -> Ident {
    hygienic_ident(&format!("field_{index}"))
}

fn text(index: usize) -> TokenStream {
    let (texts, index) = (hygienic_ident("texts"), Literal::usize_unsuffixed(index));
    quote!(#texts.#index)
}

/// An expression for the bytes of `operand` inside a shared function. A wildcard has none.
fn bytes(operand: Operand) -> Option<TokenStream> {
    Some(match operand {
        Operand::Wildcard => return None,
        Operand::Text(index) => {
            let text = text(index);
            quote!(#text.as_bytes())
        }
        Operand::Held(index) => {
            let held = hygienic_ident("held");
            quote!(&#held[#index])
        }
        Operand::Field(index) => {
            let field = field_variable(index);
            quote!(&#field)
        }
    })
}
