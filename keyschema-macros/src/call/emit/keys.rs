//! The code that gets each key from the operation's one origin.

use keyschema_compiler::emit::rust::method_id;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Local, ext::IdentExt};

use super::{Emitter, borrowed, first_and_last_span, local, types_only};
use crate::call::origin::{GroupKey, Origin, choice, root, unborrowed};

impl Emitter<'_> {
    /// The statement that borrows the origin, once.
    pub(super) fn start(&self) -> TokenStream {
        let (runtime, shared, slots) = (self.runtime, local("shared"), local("slots"));
        match self.origin {
            Origin::Lone => quote!(),
            Origin::Anywhere => quote!(let mut #slots = #runtime::Slots::default();),
            Origin::Variable(key) => {
                let key = borrowed(key, key);
                quote!(let #shared = #key;)
            }
            Origin::Group(group) => self.group_value(group),
        }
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
        let (method, value) = (Ident::new(method, first_and_last_span(written).0), borrowed(value, written));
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
        let (id, place) = (method_id(&call.method.unraw().to_string()), first_and_last_span(&call.method));
        let found = self.call_at(
            place,
            quote!(FromSchema::<#id, _>::found),
            Ident::new("shared", place.0).into_token_stream(),
        );
        let group = Ident::new("group", first_and_last_span(&call.receiver).0);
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
            tried => quote_spanned!(first_and_last_span(tried).1=> #key?),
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
        let home = runtime.clone().into_iter().next().map_or_else(Span::call_site, |token| token.span());
        let methods = calls.iter().map(|call| {
            let receiver = quote_spanned!(home.resolved_at(call.method.span())=> self: Borrowed<'_, Self>);
            let (mut name, params) = (call.method.clone(), call.args.iter().map(|_| quote!(_: ())));
            name.set_span(Span::mixed_site());
            quote!(fn #name(#receiver, #(#params),*) {})
        });
        let probes = calls.iter().map(|call| {
            let (mut name, place) = (call.method.clone(), first_and_last_span(&call.method).0);
            name.set_span(place);
            let arguments: Vec<_> = call.args.iter().map(|_| quote!(#runtime::any())).collect();
            let check = Ident::new("is_not_hidden", place);
            let both =
                borrowed(quote!(#outer.#name(#(#arguments),*), #inner.#name(#(#arguments),*)), &call.method);
            quote!(#runtime::Check.#check(#both);)
        });
        let (shared, value, place) =
            (local("shared"), borrowed(written, written), first_and_last_span(written).0);
        let given = Ident::new("given", place);
        let [group, sides] = [quote!(GroupValue::group), quote!(sides)]
            .map(|function| self.call_at((place, place), function, given.to_token_stream()));
        let probes = types_only(&quote! {
            use #runtime::Borrowed;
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
        let (runtime, check, own) =
            (self.runtime, Ident::new("same_variable", first_and_last_span(key).0), borrowed(own, key));
        quote!({ let #first = #runtime::Shadow; #runtime::Check.#check(#own); })
    }
}
