//! The body of the function that calls a script.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::{Writer, functions::held_by, hygienic_ident, ident, tuple};
use crate::{
    api::{Function, InputText, ParamType, ScriptInput, Segment, Template, digest, type_name},
    model::Script,
};

impl Writer<'_> {
    pub(super) fn script_body(
        &self,
        function: &Function<'_>,
        script: &Script,
        keys: &[ScriptInput],
        args: &[ScriptInput],
    ) -> TokenStream {
        let (runtime, call) = (&self.runtime, hygienic_ident("call"));
        let encode = function.params.iter().filter_map(|param| {
            let (ParamType::One(scalar), name) = (&param.of, ident(&param.name)) else {
                return None;
            };
            let encoded = self.encoded(*scalar, &name, None);
            Some(quote!(let #name = #encoded;))
        });
        let keys = keys.iter().map(|key| self.script_input(function, key, quote!(#call.key)));
        let args = args.iter().map(|arg| self.script_input(function, arg, quote!(#call.arg)));
        let code = script.code.as_ref().map_or("", |code| code.text());
        let (digest, end) =
            (digest(code), self.success(function.can_fail(self.schema), quote!(#call.finish())));
        let family = type_name(self.schema.home_of(script).name());
        quote! {
            #(#encode)*
            let mut #call = #runtime::ScriptBuilder::new(#code, #digest, #family);
            #(#keys)*
            #(#args)*
            #end
        }
    }

    /// Statements that hand the slices of `input` to the method `add`.
    fn script_input(&self, function: &Function<'_>, input: &ScriptInput, add: TokenStream) -> TokenStream {
        let held = held_by(function.receiver).map(|(values, _)| values);
        let slice = |segment: &Segment| match segment {
            Segment::Text(text) => Literal::byte_string(text.as_bytes()).into_token_stream(),
            Segment::Held(index) => quote!(&#held[#index]),
            Segment::Given(name) => {
                let name = ident(name);
                quote!(&#name)
            }
        };
        let added = |template: &Template| {
            let slices = template.iter().map(slice);
            quote!(#add(&[#(#slices),*]))
        };
        let add = match &input.text {
            InputText::Fixed(template) => {
                let added = added(template);
                quote!(#added;)
            }
            InputText::Chosen(index, keys) => {
                let (choice, choice_type) =
                    (ident(&function.params[*index].name), self.param_type(&function.params[*index].of));
                let (variants, keys): (Vec<_>, Vec<_>) =
                    keys.iter().map(|(name, key)| (ident(name), added(key))).unzip();
                quote!(match #choice { #(#choice_type::#variants => #keys,)* })
            }
        };
        let list = input.for_each.map(|index| &function.params[index]);
        let Some((list, ParamType::Many(parts))) = list.map(|list| (ident(&list.name), &list.of)) else {
            return add;
        };
        let item = tuple(parts.iter().map(|(name, _)| ident(name).into_token_stream()));
        let encode = parts.iter().map(|(name, scalar)| self.encode_item(*scalar, &ident(name)));
        quote!(for #item in #list { #(#encode)* #add })
    }
}
