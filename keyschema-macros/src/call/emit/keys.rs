//! The code that gets each key from the operation's one origin.

use keyschema_compiler::emit::rust::method_id;
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Local, ext::IdentExt};

use super::{Emitter, Place, RUNTIME, call_at, local, types_only};
use crate::call::origin::{GroupKey, Origin, choice, root, unborrowed};

impl Emitter<'_> {
    /// The statements that import what the checks need, and borrow the origin, once.
    pub(super) fn start(&self) -> TokenStream {
        let (runtime, shared, slots) = (self.runtime, local("shared"), local("slots"));
        let origin = match self.origin {
            Origin::Lone => quote!(),
            Origin::Anywhere => quote!(let mut #slots = #runtime::Slots::default();),
            Origin::Variable(key) => {
                let key = Place::of(key).borrowed(key);
                quote!(let #shared = #key;)
            }
            Origin::Group(group) => self.group_value(group),
        };
        let private = self.private;
        quote!(use #private::call_site::*; #origin)
    }

    /// A `let` among the commands. If it makes a key, that comes from the origin like any other.
    pub(super) fn binding(&self, written: &Local) -> TokenStream {
        let (Some(init), Origin::Variable(_) | Origin::Group(_), true) =
            (&written.init, self.origin, self.sources.makes_key(written))
        else {
            return written.to_token_stream();
        };
        let (pattern, (before, value)) = (&written.pat, self.source(&init.expr));
        quote!(#before let #pattern = #value;)
    }

    /// Statements, and then an expression in which the runtime's `method` takes the key or script call
    /// `written`. All that rustc marks in a method call is at `written`.
    pub(super) fn checked_source(&self, method: &str, written: &Expr) -> (TokenStream, TokenStream) {
        let (runtime, (before, value)) = (self.runtime, self.source(written));
        let checker = if matches!(self.origin, Origin::Anywhere) {
            local("slots").into_token_stream()
        } else {
            quote!(#runtime::Check)
        };
        let place = Place::of(written);
        let (method, value) = (place.name(method), place.borrowed(value));
        (before, quote!(#checker.#method(#value)))
    }

    pub(super) fn source(&self, written: &Expr) -> (TokenStream, TokenStream) {
        let (declared, shared) = (self.sources.declaration_of(written), local("shared"));
        match (self.origin, declared) {
            (Origin::Anywhere, _) | (Origin::Lone, None) => (quote!(), written.to_token_stream()),
            (_, Some(declared)) => (self.same_variable(Some(declared), written), written.to_token_stream()),
            (Origin::Variable(variable), None) => {
                (self.same_variable(root(variable), written), quote!(&*#shared))
            }
            (Origin::Group(group), None) => match (choice(written), GroupKey::read(written)) {
                (Some((condition, one, other)), _) => {
                    let [one, other] = [one, other]
                        .map(|key| self.source(key))
                        .map(|(before, key)| quote!({ #before #key }));
                    (quote!(), quote!(if #condition #one else #other))
                }
                (None, Some(key)) => {
                    let (same, (before, value)) =
                        (self.same_variable(root(group), written), self.group_key(&key));
                    (quote!(#same #before), value)
                }
                // `origin` has refused all else.
                (None, None) => {
                    (quote!(), quote!(::core::compile_error!("this key is not from the group value")))
                }
            },
        }
    }

    fn group_key(&self, GroupKey { call, after, .. }: &GroupKey<'_>) -> (TokenStream, TokenStream) {
        let runtime = self.runtime;
        // If the schema has the method, the call below is of it, since an inherent one comes first.
        let id = Literal::u64_unsuffixed(method_id(&call.method.unraw().to_string()));
        let (place, group) = (Place::of_name(&call.method), Place::of(&call.receiver).name("group"));
        let (root, shared) = (place.name(RUNTIME), place.name("shared"));
        let found = quote_spanned!(place.first=> (#root::FromSchema::<#id, _>::found)(#shared));
        let mut call = (*call).clone();
        *call.receiver = Expr::Verbatim(group.to_token_stream());
        let value = after.iter().fold(call.into_token_stream(), |key, step| match step {
            // By its path, or a method of the caller's own could swap the key.
            Expr::MethodCall(syn::ExprMethodCall { method, args, .. }) if method == "erase" => {
                quote!(#runtime::#method(#key, #args))
            }
            Expr::MethodCall(syn::ExprMethodCall { method, args, .. }) => {
                quote!(::core::result::Result::#method(#key, #args))
            }
            tried => quote_spanned!(Place::of(tried).last=> #key?),
        });
        (quote!(let #group = #found;), value)
    }

    /// Statements that borrow the group value behind `written`, which may be a pointer or the caller's own wrapper.
    ///
    /// The key methods are called on that value. A wrapper's own method of such a name would be passed
    /// over in silence, so code that never runs calls each on the wrapper. It reaches a stand-in
    /// just before the group value, unless another method comes first.
    fn group_value(&self, written: &Expr) -> TokenStream {
        let mut calls = self.sources.calls();
        calls.sort_by_key(|call| call.method.unraw());
        calls.dedup_by_key(|call| call.method.unraw());
        let (runtime, outer, inner, stand_ins) =
            (self.runtime, local("outer"), local("inner"), local("KeyMethods"));
        // Whenever a method of such a name is missing anywhere in the crate, rustc mentions each trait that
        // has one. With a written-out `self` type it only marks that type, so all get one place in `keyschema`.
        let home = self.private.clone().into_iter().next().map_or_else(Span::call_site, |token| token.span());
        let methods = calls.iter().map(|call| {
            let span = home.resolved_at(call.method.span());
            let root = Ident::new(RUNTIME, span);
            let receiver = quote_spanned!(span=> self: #root::Borrowed<'_, Self>);
            let (mut name, params) = (call.method.clone(), call.args.iter().map(|_| quote!(_: ())));
            name.set_span(Span::mixed_site());
            quote!(fn #name(#receiver, #(#params),*) {})
        });
        let probes = calls.iter().map(|call| {
            let (mut name, place) = (call.method.clone(), Place::of_name(&call.method));
            name.set_span(place.first);
            let arguments: Vec<_> = call.args.iter().map(|_| quote!(#runtime::any())).collect();
            let both = place.borrowed(quote!(#outer.#name(#(#arguments),*), #inner.#name(#(#arguments),*)));
            let check = place.name("is_not_hidden");
            quote!(#runtime::Check.#check(#both);)
        });
        let (shared, place) = (local("shared"), Place::of(written));
        let (given, value, start) =
            (place.name("given"), place.borrowed(written), Place { last: place.first, ..place });
        let [group, sides] = [&["GroupValue", "group"][..], &["sides"]]
            .map(|function| call_at(start, function, given.to_token_stream()));
        let probes = types_only(&quote! {
            trait #stand_ins { #(#methods)* }
            impl<P: #runtime::LastPointer> #stand_ins for P {}
            let (#outer, #inner) = #sides;
            #(#probes)*
        });
        quote!(let #given = #value; let #shared = #group; #probes)
    }

    /// Inside a `macro_rules!`, one name can stand for two variables. If the one in `key` may differ from
    /// `first`, this shadows `first`, and has rustc confirm that the name in `key` then means the shadow.
    fn same_variable(&self, first: Option<&Ident>, key: &Expr) -> TokenStream {
        let own = root(GroupKey::read(key).map_or(unborrowed(key), |key| key.receiver));
        let scope = |name: &Ident| format!("{:?}", name.span().located_at(Span::call_site()));
        let is_local = |name: &Ident| {
            name != "self" && name.to_string().starts_with(|first: char| !first.is_uppercase())
        };
        let Some((first, own)) =
            first.zip(own).filter(|&(first, own)| is_local(first) && scope(first) != scope(own))
        else {
            return quote!();
        };
        let place = Place::of(key);
        let (runtime, check, own) = (self.runtime, place.name("same_variable"), place.borrowed(own));
        quote!({ let #first = #runtime::Shadow; #runtime::Check.#check(#own); })
    }
}
