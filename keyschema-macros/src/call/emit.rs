//! The code for a checked operation. What only types can tell is left to trait bounds, placed so
//! that rustc points at the argument.

use keyschema_compiler::{RedisType, rust::method_id};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprForLoop, ext::IdentExt};

use super::{
    Macro,
    layout::{Layout, Step},
    origin::{GroupKey, Origin, root, unborrowed},
    syntax, type_bounds,
};

pub struct Emitter<'a> {
    pub runtime: &'a TokenStream,
    pub origin: Origin<'a>,
}

/// A variable that the caller's expressions cannot see.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The places of the first and last token of `expr`. Code with these spans is reported at `expr`,
/// but is not linted as if the caller had written it.
fn ends(expr: &impl ToTokens) -> (Span, Span) {
    let mut spans =
        expr.to_token_stream().into_iter().map(|token| Span::mixed_site().located_at(token.span()));
    let first = spans.next().unwrap_or_else(Span::mixed_site);
    (first, spans.last().unwrap_or(first))
}

/// `&(value)`, reported at `place`.
fn borrowed(value: impl ToTokens, place: &impl ToTokens) -> TokenStream {
    let (first, last) = ends(place);
    let mut parentheses = Group::new(Delimiter::Parenthesis, value.into_token_stream());
    parentheses.set_span(last);
    quote_spanned!(first=> &#parentheses)
}

/// A statement that uses `argument` and asks nothing of it.
pub fn mention(argument: &Expr) -> TokenStream {
    match syntax::for_loop(argument) {
        Ok(Some((each, body))) => repeated(each, mention(body)),
        Ok(None) => {
            let argument = borrowed(argument, argument);
            quote!(let _ = #argument;)
        }
        Err(_) => quote!(),
    }
}

fn repeated(ExprForLoop { pat, expr, .. }: &ExprForLoop, body: TokenStream) -> TokenStream {
    quote!(for #pat in #expr { #body })
}

impl Emitter<'_> {
    pub fn operation(&self, which: Macro, layouts: &[Layout<'_>]) -> TokenStream {
        let (runtime, shared, transaction) = (self.runtime, local("shared"), local("transaction"));
        let borrow = match self.origin {
            Origin::Lone => quote!(),
            Origin::Variable(key) => {
                let key = self.checked("schema_key", key, key);
                quote!(let #shared = #key;)
            }
            Origin::Group(group) => {
                let group = self.checked("group", group, group);
                quote!(let #shared = #group;)
            }
        };
        let commands = layouts.iter().map(|layout| self.command(layout));
        let ignored = layouts.iter().map(|layout| layout.ignored);
        match which {
            Macro::Command => quote!({ #borrow #runtime::Arguments::finish(#(#commands)*) }),
            Macro::Atomic => quote!({
                #borrow
                let mut #transaction = #runtime::TransactionBuilder::default();
                #(#transaction.push(#commands, #ignored);)*
                #transaction.finish()
            }),
        }
    }

    /// A call of a method of the runtime's `Check`. With a method, all that rustc marks is at `place`.
    fn checked(&self, method: &str, value: impl ToTokens, place: &Expr) -> TokenStream {
        let (runtime, method, value) =
            (self.runtime, Ident::new(method, ends(place).0), borrowed(value, place));
        quote!(#runtime::Check.#method(#value))
    }

    fn command(&self, layout: &Layout<'_>) -> TokenStream {
        let (runtime, arguments, tail) = (self.runtime, local("arguments"), local("tail"));
        let name = layout.command.name.split(' ').next();
        let mut code = quote!(let mut #arguments = #runtime::Arguments::new(#name););
        code.extend(layout.shortage.as_ref().map(|_| quote!(let #tail = #runtime::OnlySingles;)));
        for (index, step) in layout.steps.iter().enumerate() {
            code.extend(match step {
                Step::Tail(value) if layout.shortage.is_some() => {
                    let (value, held) = (borrowed(value, value), local("value"));
                    quote!(let #tail = match #value { #held => {
                        use #runtime::{ProbeAny as _, ProbeSingle as _};
                        #arguments.tail(#held);
                        #tail.and((&#runtime::Probe(#held)).keyschema_width())
                    }};)
                }
                // The first key's type is what RENAME and COPY give the second.
                Step::Key(key, _)
                    if index == 1 && matches!(layout.command.name, "RENAME" | "RENAMENX" | "COPY") =>
                {
                    let (kind, source) = (local("kind"), local("source"));
                    let step = self.step(layout, step, &arguments);
                    let need = quote!(#runtime::need::SameType(#source.kind(), #kind.kind()));
                    let check = self.check_type(quote!(#source.once_known(#kind.once_known(#need))), key);
                    quote!(let #source = #kind; #step #check)
                }
                step => self.step(layout, step, &arguments),
            });
        }
        if let Some((message, span)) = &layout.shortage {
            code.extend(needs_list(runtime, message, &tail, *span));
        }
        quote!({ #code #arguments })
    }

    fn step(&self, layout: &Layout<'_>, step: &Step<'_>, out: &Ident) -> TokenStream {
        let (runtime, keys, ids) = (self.runtime, local("keys"), local("ids"));
        let steps = |steps: &[Step<'_>], out: &Ident| {
            steps.iter().map(|step| self.step(layout, step, out)).collect::<TokenStream>()
        };
        let call = |target: &Ident, method: &str, value: &Expr| {
            let (method, value) = (Ident::new(method, ends(value).0), borrowed(value, value));
            quote!(#target.#method(#value);)
        };
        match step {
            Step::Key(key, types) => self.key(layout.command.name, key, types, out),
            Step::Single(value) => call(out, "single", value),
            Step::Tail(value) => call(out, "tail", value),
            Step::Id(value) => call(&ids, "single", value),
            Step::For(each, body) => repeated(each, steps(body, out)),
            Step::Counted(counted) => {
                let counted = steps(counted, &keys);
                quote!(let mut #keys = #runtime::Arguments::default(); #counted #out.counted(&#keys);)
            }
            Step::Streams(pairs) => {
                let pairs = steps(pairs, out);
                quote!(let mut #ids = #runtime::Arguments::default(); #pairs #out.append(&#ids);)
            }
        }
    }

    /// Inside a `macro_rules!`, one name can stand for two variables. If it may, this shadows the
    /// shared one, and has rustc confirm that the name in `key` then means the shadow.
    fn same_variable(&self, key: &Expr) -> Option<TokenStream> {
        let (Origin::Variable(shared) | Origin::Group(shared)) = self.origin else { return None };
        let (shared, own) =
            (root(shared)?, root(GroupKey::read(key).map_or(unborrowed(key), |key| key.receiver))?);
        let scope = |name: &Ident| format!("{:?}", name.span().located_at(Span::call_site()));
        let is_local =
            shared != "self" && shared.to_string().starts_with(|first: char| !first.is_uppercase());
        (is_local && scope(shared) != scope(own)).then(|| {
            let (runtime, check) = (self.runtime, self.checked("same_variable", own, key));
            quote!({ let #shared = #runtime::Shadow; #check; })
        })
    }

    fn key(&self, command: &str, written: &Expr, types: &[RedisType], out: &Ident) -> TokenStream {
        let (runtime, shared, kind) = (self.runtime, local("shared"), local("kind"));
        let mut is_generated = quote!();
        let key = match (&self.origin, GroupKey::read(written)) {
            (Origin::Variable(_), _) => quote!(#shared),
            (Origin::Group(_), Some(GroupKey { call, unwrapping, .. })) => {
                let receiver = Ident::new("shared", ends(&call.receiver).0);
                // If the schema has the method, the call below is of it, since an inherent one comes first.
                let id = method_id(&call.method.unraw().to_string());
                let named = borrowed(quote!(#runtime::Call::<#id, _>(#shared)), &call.method);
                let check = Ident::new("is_generated", ends(&call.method).0);
                // rustc reports a method that does not exist, and `once_known` then adds nothing.
                is_generated = quote!(#kind.once_known(#runtime::Check).#check(#named););
                let mut call = call.clone();
                *call.receiver = Expr::Verbatim(receiver.into_token_stream());
                let key = match unwrapping {
                    Some(Expr::Try(syn::ExprTry { question_token, .. })) => quote!(#call #question_token),
                    // By its path, or a method of the caller's own could swap the key.
                    Some(Expr::MethodCall(syn::ExprMethodCall { method, args, .. })) => {
                        quote!(::core::result::Result::#method(#call, #args))
                    }
                    _ => quote!(#call),
                };
                self.checked("schema_key", key, written)
            }
            _ => self.checked("schema_key", written, written),
        };
        let need = type_bounds::need(command, types);
        let check = self.check_type(quote!(#kind.once_known(#runtime::need::#need(#kind.kind()))), written);
        let same = self.same_variable(written);
        quote!(#same let #kind = #out.key(#key); #is_generated #check)
    }

    /// Holds the type of the key that was added last against `need`, and reports at `key`.
    fn check_type(&self, need: TokenStream, key: &Expr) -> TokenStream {
        let (runtime, kind) = (self.runtime, borrowed(local("kind"), key));
        let check = Ident::new("check_type", ends(key).0);
        quote!({ use #runtime::AnyType as _; #need.#check(#kind); })
    }
}

/// Fails with `message` at `span`, unless the variable `tail` says that some argument is a list.
fn needs_list(runtime: &TokenStream, message: &str, tail: &Ident, span: Span) -> TokenStream {
    let name = Ident::new("command", span);
    let (tail, check) = (borrowed(tail, &name), Ident::new("check", ends(&name).0));
    quote!({
        #[diagnostic::on_unimplemented(message = #message, label = "none of its last arguments is a list")]
        trait Enough {}
        #[diagnostic::do_not_recommend]
        impl Enough for #runtime::SomeList {}
        fn #check(_: &impl Enough) {}
        #check(#tail);
    })
}
