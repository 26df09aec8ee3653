//! The public functions. All but those of scripts leave their work to a shared function.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{
    Writer, hygienic_ident, ident,
    shared::{Job, SharedFunctions},
    tuple,
};
use crate::{
    api::{Action, Function, Glob, PREFIX, Param, Receiver, Segment, Template, type_name},
    emit::comments::Comments,
    text::markdown,
};

impl Writer<'_> {
    pub(super) fn function(
        &self,
        name: &Ident,
        function: &Function<'_>,
        shared: &mut SharedFunctions,
    ) -> TokenStream {
        let (keyschema, runtime, can_fail) =
            (&self.target.keyschema, &self.runtime, function.can_fail(self.schema));
        let names: Vec<_> = function.params.iter().map(|param| ident(&param.name)).collect();
        let mut call = |job, templates: &[Glob], fields: &[Param], arguments: TokenStream| {
            shared.call(self.schema, job, function.receiver, templates, fields, arguments)
        };
        let mut build =
            |job, template: &Template| call(job, &[exact(template)], &function.params, quote!(#(#names),*));
        let (mut generics, mut last_param, mut inline) = (None, None, Some(quote!(#[inline])));
        let (output, body) = match &function.action {
            Action::Construct(held) => {
                let values = build(Job::Hold, held);
                // `map` or `?` would be generic functions, which a debug build compiles for each group.
                let (inner, result) = (hygienic_ident("it"), quote!(#runtime::Result));
                let checked = || quote!(match #values { #result::Ok(#inner) => #result::Ok(Self(#inner)), #result::Err(#inner) => #result::Err(#inner) });
                (quote!(Self), if can_fail { checked() } else { quote!(Self(#values)) })
            }
            Action::Place { held, spread } => {
                let (encoded, spread, is_hot, values) = (
                    build(Job::Hold, held),
                    ident(spread),
                    hygienic_ident("is_hot"),
                    hygienic_ident("values"),
                );
                let placed = quote! {
                    if #is_hot { #keyschema::Placement::Spread(#spread(#values)) } else { #keyschema::Placement::Together(Self(#values)) }
                };
                last_param = Some(quote!(#is_hot: ::core::primitive::bool));
                let body = if can_fail {
                    quote!(#encoded.map(|#values| #placed))
                } else {
                    quote!(let #values = #encoded; #placed)
                };
                (quote!(#keyschema::Placement<Self, #spread>), body)
            }
            Action::Key { family, template, .. } => {
                let family = ident(&type_name(family.name()));
                let bytes = build(Job::Key, template);
                let key = match can_fail {
                    true => quote!(#runtime::checked_key(#bytes)),
                    false => quote!(#keyschema::Key { __bytes: #bytes, __family: #runtime::PhantomData }),
                };
                (quote!(#keyschema::Key<#family>), key)
            }
            Action::Slot(hashed) => (quote!(::core::primitive::u16), build(Job::Slot, hashed)),
            Action::Parse { forms, fields } => {
                let (key, forms) = (hygienic_ident("key"), forms.iter().map(exact).collect::<Vec<_>>());
                (generics, last_param) =
                    (Some(quote!(<'key>)), Some(quote!(#key: &'key [::core::primitive::u8])));
                let values =
                    tuple(fields.iter().flat_map(Param::scalars).map(|field| self.parsed_type(field)));
                (quote!(#runtime::Option<#values>), call(Job::Parse, &forms, fields, quote!(#key)))
            }
            Action::ScanPattern(glob) if function.receiver == Receiver::None => {
                let texts = glob.iter().map(|segment| {
                    if let Some(Segment::Text(text)) = segment { Some(text.as_bytes()) } else { None }
                });
                let glob = keyschema_runtime::__private::glob(&texts.collect::<Vec<_>>());
                (quote!(#runtime::String), quote!(#runtime::owned(#glob)))
            }
            Action::ScanPattern(glob) => {
                (quote!(#runtime::String), call(Job::Glob, std::slice::from_ref(glob), &[], quote!()))
            }
            Action::ScanPatterns(globs) => {
                (quote!(#runtime::Vec<#runtime::String>), call(Job::Globs, globs, &[], quote!()))
            }
            Action::Owned { owner, fields, values } => {
                let (values, held) = (build(Job::Hold, values), hygienic_ident("values"));
                let owned = self.owned_keys(*owner, fields, &held);
                let body = if can_fail {
                    quote!(#values.map(|#held| #owned))
                } else {
                    quote!(let #held = #values; #owned)
                };
                (quote!(#keyschema::OwnedKeys), body)
            }
            Action::Script { script, keys, args } => {
                inline = None;
                (self.call_type(script), self.script_body(function, script, keys, args))
            }
        };
        let receiver = match function.receiver {
            Receiver::None => None,
            Receiver::Prefix(_) => {
                let (name, prefix) = (hygienic_ident("prefix"), ident(PREFIX));
                Some(quote!(#name: &#prefix,))
            }
            Receiver::Value(_) => Some(quote!(&self,)),
        };
        let types = function.params.iter().map(|param| self.param_type(&param.of));
        let errors =
            if can_fail { "\n\n# Errors\nIf the schema refuses the value of a `str` field." } else { "" };
        let (doc, output) = (self.comments().of_function(function) + errors, self.output(can_fail, output));
        quote!(#[doc = #doc] #inline pub fn #name #generics(#receiver #(#names: #types,)* #last_param) -> #output { #body })
    }

    pub(super) fn comments(&self) -> Comments<'_> {
        Comments { schema: self.schema, prose: markdown }
    }

    pub(super) fn output(&self, can_fail: bool, value: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        if can_fail { quote!(#runtime::Result<#value>) } else { value }
    }

    /// `value` as the last expression of a body: in `Ok` if the function can fail.
    pub(super) fn success(&self, can_fail: bool, value: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        if can_fail { quote!(#runtime::Result::Ok(#value)) } else { value }
    }
}

/// The array of encoded values that `receiver` holds, if it holds any.
pub(super) fn held_by(receiver: Receiver) -> Option<(TokenStream, usize)> {
    let prefix = hygienic_ident("prefix");
    match receiver {
        Receiver::None | Receiver::Value(0) => None,
        Receiver::Prefix(count) => Some((quote!(#prefix.0), count)),
        Receiver::Value(count) => Some((quote!(self.0), count)),
    }
}

/// A glob without wildcards.
fn exact(template: &Template) -> Glob {
    template.iter().cloned().map(Some).collect()
}
