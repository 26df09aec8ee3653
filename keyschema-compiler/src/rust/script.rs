//! The method that calls a script.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Generator, Inputs, docs, ident, own_ident, tuple, type_ident};
use crate::{
    model::{ArgValue, ParamType, Script, ScriptArg, ScriptKey},
    text::code_span,
};

impl Generator<'_> {
    pub(super) fn script(&self, script: &Script) -> TokenStream {
        let leniency = &self.leniency;
        let (schema, runtime, call) = (self.schema, &self.runtime, own_ident("call"));
        let (owner, inputs, receiver) = match script.group {
            Some(group) => {
                let inputs = Inputs::new(quote!(self.0), schema.bound_for(script));
                (type_ident(&schema[group].name.value), inputs, quote!(&self,))
            }
            None => {
                let (inputs, prefix) = self.in_prefix();
                (type_ident(schema[script.keys[0].family].name()), inputs, prefix)
            }
        };
        let code = script.code.as_ref().map_or("", |code| code.text());
        let digest = digest(code);
        let keys = script.keys.iter().map(|key| self.script_key(script, key, &inputs));
        let args = script.args.iter().map(|arg| self.script_arg(script, arg, &inputs));
        let value = quote!({
            let mut #call = #runtime::ScriptBuilder::new(#code, #digest);
            #(#keys)*
            #(#args)*
            #call.finish()
        });
        let taken = schema.params_of(script);
        let (params, rest) =
            (self.params(&taken), self.returning(&taken, quote!(#runtime::ScriptCall), value));
        let listed = |names: Vec<&str>| {
            if names.is_empty() { "none".to_owned() } else { format!("`{}`", names.join("`, `")) }
        };
        let facts = format!(
            "A call of the script {}. KEYS: {}. ARGV: {}.",
            code_span(&script.file.value),
            listed(script.keys.iter().map(|key| schema.name_of(key)).collect()),
            listed(script.args.iter().map(|arg| arg.name.as_str()).collect()),
        );
        let (doc, method) =
            (docs(script.doc.as_ref(), &facts, self.is_fallible(&taken)), ident(&script.name.value));
        quote!(#leniency impl #owner { #doc pub fn #method(#receiver #params) #rest })
    }

    fn script_key(&self, script: &Script, key: &ScriptKey, inputs: &Inputs) -> TokenStream {
        let (call, unbound) = (own_ident("call"), self.schema.unbound_in(script, key));
        let name = |id| {
            unbound.iter().find(|(field, _)| *field == id).map(|(_, name)| name.clone()).unwrap_or_default()
        };
        let slices = self.slices(&self.schema[key.family].pattern, inputs, name);
        if !key.many {
            return quote!(#call.key(#slices););
        }
        let names: Vec<_> = unbound.iter().map(|(_, name)| ident(name)).collect();
        let encode =
            unbound.iter().zip(&names).map(|(&(id, _), name)| self.encode_item(&ParamType::Field(id), name));
        let item = tuple(names.iter().map(|name| quote!(#name)));
        let list = ident(self.schema.name_of(key));
        quote!(for #item in #list { #(#encode)* #call.key(#slices); })
    }

    fn script_arg(&self, script: &Script, arg: &ScriptArg, inputs: &Inputs) -> TokenStream {
        let (call, name) = (own_ident("call"), ident(&arg.name));
        let of = match arg.value {
            ArgValue::PrefixOf(family) => {
                let pattern = &self.schema[family].pattern;
                let slices = self.plain_slices(&pattern[..pattern.len() - 1], inputs);
                return quote!(#call.arg(#slices););
            }
            ArgValue::Field(id) if self.schema.is_supplied(script, arg) => {
                let bytes = inputs.bytes(id, "");
                return quote!(#call.arg(&[#bytes]););
            }
            ArgValue::Field(id) => ParamType::Field(id),
            ArgValue::Plain(plain) => ParamType::Plain(plain),
        };
        if arg.many {
            let encode = self.encode_item(&of, &name);
            quote!(for #name in #name { #encode #call.arg(&[&#name]); })
        } else {
            quote!(#call.arg(&[&#name]);)
        }
    }
}

/// The name by which EVALSHA knows `code`.
#[cfg(feature = "lua")]
fn digest(code: &str) -> String {
    sha1_smol::Sha1::from(code).digest().to_string()
}

/// Without the feature `lua`, no checked schema has a script.
#[cfg(not(feature = "lua"))]
fn digest(_: &str) -> String {
    String::new()
}
