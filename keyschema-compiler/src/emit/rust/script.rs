//! The body of the function that calls a script.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};

use super::{Writer, functions::held_by, hygienic_ident, ident, tuple};
use crate::{
    api::{
        Code, Function, InputText, ParamType, Scalar, ScriptInput, Segment, Template, ValueType, type_name,
    },
    model::{ArgType, Content, Returns, Script},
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
        let Code { source, digest, function: name, is_guarded } = Code::of(self.schema, script, false);
        let name = name.map_or(quote!(#runtime::None), |name| quote!(#runtime::Some(#name)));
        let guard = is_guarded.then(|| quote!(#call.repeat_first_key();));
        let finished = match &script.returns {
            None => quote!(#call.finish()),
            Some(returns) => {
                let (name, read) = (&script.name.value, self.reader(returns));
                quote!(#call.returning(#name, #read))
            }
        };
        let end = self.success(function.can_fail(self.schema), finished);
        let family = type_name(self.schema.home_of(script).name());
        quote! {
            #(#encode)*
            let mut #call = #runtime::ScriptBuilder::new(#source, #digest, #name, #family);
            #(#keys)*
            #(#args)*
            #guard
            #end
        }
    }

    pub(super) fn call_type(&self, script: &Script) -> TokenStream {
        let (keyschema, runtime) = (&self.target.keyschema, &self.runtime);
        let Some(Returns { parts, many, optional }) = &script.returns else {
            return quote!(#runtime::ScriptCall);
        };
        let item = tuple(parts.iter().map(|part| self.content_type(part)));
        let list = if *many { quote!(#runtime::Vec<#item>) } else { item };
        let reply = if *optional { quote!(#runtime::Option<#list>) } else { list };
        quote!(#runtime::ScriptCall<#keyschema::Returns<#reply>>)
    }

    /// A closure that converts a script's reply.
    fn reader(&self, Returns { parts, many, optional }: &Returns) -> TokenStream {
        let (runtime, reply, stored) = (&self.runtime, hygienic_ident("reply"), hygienic_ident("stored"));
        let read = |part: &Content, reply: &Ident| match part {
            Content::Plain(ArgType::Bool) => quote!(#reply.flag()),
            _ => {
                let read = self.read_content(part, &stored);
                let is_integer = matches!(
                    Scalar::of(part).map(|scalar| scalar.value_type(self.schema)),
                    Some(ValueType::Integer(_))
                );
                let method = ident(if is_integer { "one" } else { "text" });
                quote!(#reply.#method(|#stored| #read))
            }
        };
        let mut body = match &parts[..] {
            [only] => read(only, &reply),
            _ => {
                let names =
                    Vec::from_iter((0..parts.len()).map(|index| hygienic_ident(&format!("part_{index}"))));
                let parts = parts.iter().zip(&names).map(|(part, name)| read(part, name));
                quote!(#reply.parts().and_then(|[#(#names),*]| #runtime::Converted::Ok((#(#parts?),*))))
            }
        };
        for (_, wrapper) in
            [(many, "list"), (optional, "optional")].into_iter().filter(|(is_set, _)| **is_set)
        {
            let wrapper = ident(wrapper);
            body = quote!(#reply.#wrapper(|#reply| #body));
        }
        quote!(|#reply| #body)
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
