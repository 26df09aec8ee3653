//! Function bodies that patterns of one shape share.
//!
//! rustc's time goes into checking bodies. So the work is written once for each shape, with the
//! pattern's literal text as parameters, and each public function is a single call.

use std::collections::BTreeMap;

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::{Generator, Inputs, ident, own_ident};
use crate::{
    Schema,
    model::{Atom, FieldId, FieldKind, Pattern, Piece, fields_of},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Job {
    Key,
    Store,
    Slot,
    Parse,
    Glob,
    Globs,
}

impl Job {
    fn generics(self) -> TokenStream {
        match self {
            Self::Key => quote!(<_Family>),
            Self::Parse => quote!(<'key>),
            Self::Store | Self::Slot | Self::Glob | Self::Globs => quote!(),
        }
    }

    /// Inlined, the texts are constants again.
    fn inline(self) -> TokenStream {
        match self {
            Self::Parse | Self::Glob | Self::Globs => quote!(#[inline]),
            Self::Key | Self::Store | Self::Slot => quote! {
                #[cfg_attr(debug_assertions, inline)]
                #[cfg_attr(not(debug_assertions), inline(always))]
            },
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Outline {
    Text,
    /// By its place among the stored fields.
    Stored(usize),
    /// By its place among the pattern's fields, and its class.
    Taken(usize, FieldId),
    Any,
    End,
}

/// A field that is never stored, and so is `*` in a glob.
pub(super) const ANY: FieldId = FieldId(u32::MAX);

pub(super) struct SharedFunctions {
    /// For each field, the first that generates the same code.
    classes: Vec<FieldId>,
    names: BTreeMap<(Job, usize, Vec<Outline>), String>,
    pub code: TokenStream,
}

impl SharedFunctions {
    pub fn new(schema: &Schema) -> Self {
        let mut firsts = BTreeMap::new();
        let class = |(id, field): (FieldId, &crate::model::Field)| match field.kind {
            FieldKind::Integer(integer) => {
                *firsts.entry((field.declared, integer.pad, field.rust.clone())).or_insert(id)
            }
            // These have a name in their code.
            FieldKind::Str(_) | FieldKind::Enum { .. } => id,
            _ => *firsts.entry((field.declared, 0, field.rust.clone())).or_insert(id),
        };
        Self {
            classes: (0..).map(FieldId).zip(&schema.fields).map(class).collect(),
            names: BTreeMap::new(),
            code: quote!(),
        }
    }
}

impl Generator<'_> {
    /// A call of the function that does `job` for `patterns`. It takes the values in `caller` that are
    /// stored, the patterns' texts, and `arguments`. If it is new, `define` gives the parameters for
    /// those arguments and all that follows the parameter list.
    pub(super) fn call_shared(
        &self,
        job: Job,
        patterns: &[Pattern],
        caller: &Inputs,
        arguments: TokenStream,
        define: impl FnOnce(&Inputs) -> (TokenStream, TokenStream),
    ) -> TokenStream {
        let (runtime, formats, mut shared) = (&self.runtime, &self.formats, self.shared.borrow_mut());
        let (mut outline, mut texts) = (Vec::new(), Vec::new());
        for pattern in patterns {
            let fields = fields_of(pattern);
            outline.extend(Piece::split(pattern).into_iter().map(|piece| match piece {
                Piece::Text(text) => {
                    texts.push(Literal::string(&String::from_utf8_lossy(&text)));
                    Outline::Text
                }
                Piece::Field(id) => match caller.stored.iter().position(|&stored| stored == id) {
                    Some(place) => Outline::Stored(place),
                    None if matches!(job, Job::Glob | Job::Globs) => Outline::Any,
                    None => Outline::Taken(
                        fields.iter().take_while(|&&other| other != id).count(),
                        shared.classes[id.0 as usize],
                    ),
                },
            }));
            outline.push(Outline::End);
        }

        let SharedFunctions { names, code, .. } = &mut *shared;
        let (number, count) = (names.len(), caller.stored.len());
        let name = names.entry((job, count, outline)).or_insert_with(|| {
            let (name, stored) = (format!("shared_{number}"), own_ident("stored"));
            let (params, rest) = define(&Inputs {
                holder: stored.to_token_stream(),
                stored: caller.stored.clone(),
                next_text: Some(0.into()),
            });
            let holder = (count > 0).then(|| quote!(#stored: &[#runtime::Bytes; #count],));
            let (name_of_texts, types) =
                (own_ident("texts"), texts.iter().map(|_| quote!(&::core::primitive::str)));
            let texts = (!texts.is_empty()).then(|| quote!(#name_of_texts: (#(#types,)*),));
            let (function, inline, generics) = (ident(&name), job.inline(), job.generics());
            code.extend(quote!(#inline fn #function #generics(#holder #texts #params) #rest));
            name
        });
        let (function, holder) = (ident(name), &caller.holder);
        let holder = (count > 0).then(|| quote!(&#holder,));
        let texts = (!texts.is_empty()).then(|| quote!((#(#texts,)*),));
        quote!(#formats::#function(#holder #texts #arguments))
    }

    /// What follows the name of a function that builds a key of `pattern`, after `receiver`.
    pub(super) fn key_function(
        &self,
        pattern: &[Atom],
        family: TokenStream,
        caller: &Inputs,
        receiver: &TokenStream,
    ) -> (TokenStream, bool) {
        let (runtime, taken) = (&self.runtime, self.taken(pattern, caller));
        let (fallible, params) = (self.is_fallible(&taken), self.params(&taken));
        let call =
            self.call_shared(Job::Key, &[pattern.to_vec()], caller, Self::arguments(&taken), |inputs| {
                let slices = self.plain_slices(pattern, inputs);
                (
                    params.clone(),
                    self.returning(&taken, quote!(#runtime::Key<_Family>), quote!(#runtime::key(#slices))),
                )
            });
        let output = self.output(&taken, quote!(#runtime::Key<#family>));
        (quote!((#receiver #params) -> #output { #call }), fallible)
    }

    /// An expression for the `SCAN` pattern of `patterns[0]`, or with `Job::Globs` a list of all.
    pub(super) fn globs(&self, job: Job, patterns: &[Pattern], caller: &Inputs) -> TokenStream {
        let runtime = &self.runtime;
        if job == Job::Glob && caller.stored.is_empty() {
            let pieces = Piece::split(&patterns[0]);
            let texts: Vec<_> = pieces
                .iter()
                .map(|piece| if let Piece::Text(text) = piece { Some(&text[..]) } else { None })
                .collect();
            let glob = keyschema_runtime::__private::glob(&texts);
            return quote!(#runtime::owned(#glob));
        }
        self.call_shared(job, patterns, caller, quote!(), |inputs| {
            let globs = patterns.iter().map(|pattern| {
                let pieces = Piece::split(pattern).into_iter().map(|piece| match piece {
                    Piece::Text(text) => Some(inputs.text(&text)),
                    Piece::Field(id) => inputs.stored.contains(&id).then(|| inputs.bytes(id, "")),
                });
                let pieces = pieces.map(|piece| {
                    piece.map_or(quote!(#runtime::None), |bytes| quote!(#runtime::Some(#bytes)))
                });
                quote!(#runtime::glob(&[#(#pieces),*]))
            });
            let rest = match job {
                Job::Glob => quote!(-> #runtime::String { #(#globs)* }),
                _ => {
                    quote!(-> #runtime::Vec<#runtime::String> { ::core::convert::From::from([#(#globs),*]) })
                }
            };
            (quote!(), rest)
        })
    }

    /// An expression for the encoded values of `fields`, in a `Result` if any is checked.
    pub(super) fn store(&self, fields: &[FieldId], caller: &Inputs) -> TokenStream {
        let (runtime, count) = (&self.runtime, fields.len());
        let atoms: Pattern = fields.iter().map(|&id| Atom::Field(id)).collect();
        let taken = self.taken(&atoms, caller);
        self.call_shared(Job::Store, &[atoms], caller, Self::arguments(&taken), |inputs| {
            let values = fields.iter().map(|&id| match inputs.stored.contains(&id) {
                true => inputs.bytes(id, ""),
                false => ident(&self.schema[id].name.value).into_token_stream(),
            });
            (
                self.params(&taken),
                self.returning(
                    &taken,
                    quote!([#runtime::Bytes; #count]),
                    quote!([#(::core::convert::From::from(#values)),*]),
                ),
            )
        })
    }
}
