//! The closure of an `optimistic!`, and which error type it gives.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::{Block, Expr, Lifetime, Pat, parse_quote, visit_mut::VisitMut};

use super::{Emitter, Place, local};

impl Emitter<'_> {
    /// A closure that binds `patterns` to the reads' replies, and gives the queue that `transaction` fills.
    pub(super) fn decision(&self, patterns: &[&Pat], transaction: &TokenStream) -> TokenStream {
        let (runtime, replies, queue) = (self.runtime, local("replies"), local("queue"));
        let bindings = patterns.iter().map(
            |pattern| quote_spanned!(Place::of_tokens(pattern).first=> let #pattern = #replies.take()?.0;),
        );
        let body = quote!({ #(#bindings)* #transaction ::core::result::Result::Ok(#queue) });
        let closure = |error, body| quote!(|#replies| -> ::core::result::Result<_, #error> #body);
        let mut exits = Exits { runtime, tries: 0, has_return: false };
        let parsed = may_exit(transaction.clone()).then(|| syn::parse2::<Block>(body.clone()).ok()).flatten();
        let Some(mut rewritten) = parsed else { return closure(quote!(#runtime::ClientError), body) };
        exits.visit_block_mut(&mut rewritten);
        // A `return` says the type, and then each `?` converts to it as in any function.
        if exits.has_return {
            return closure(quote!(_), body);
        }
        let sites =
            (0..exits.tries).fold(quote!(#runtime::NoSite), |later, _| quote!(#runtime::Site<_, #later>));
        let label = label();
        closure(quote!(_), quote!({ #runtime::with_one_error::<#sites>(#label: #rewritten) }))
    }
}

fn label() -> Lifetime {
    Lifetime::new("'decision", Span::mixed_site())
}

fn may_exit(code: TokenStream) -> bool {
    code.into_iter().any(|token| match token {
        TokenTree::Group(group) => may_exit(group.stream()),
        TokenTree::Ident(word) => word == "return",
        TokenTree::Punct(mark) => mark.as_char() == '?',
        TokenTree::Literal(_) => false,
    })
}

/// Gives each `?` that leaves the closure its place among the `Site`s of `src/redis/give_up.rs`.
struct Exits<'a> {
    runtime: &'a Ident,
    tries: usize,
    has_return: bool,
}

impl VisitMut for Exits<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
            return;
        }
        syn::visit_mut::visit_expr_mut(self, expr);
        self.has_return |= matches!(expr, Expr::Return(_));
        let Expr::Try(syn::ExprTry { expr: tried, .. }) = expr else { return };
        let (runtime, value, error) = (self.runtime, local("value"), local("error"));
        let classified =
            quote!(#runtime::Site::This((&&&#runtime::Raised(&#error)).keyschema_class()(#error)));
        let placed = (0..self.tries).fold(classified, |inner, _| quote!(#runtime::Site::Later(#inner)));
        let label = label();
        self.tries += 1;
        *expr = parse_quote!((match #tried {
            ::core::result::Result::Ok(#value) => #value,
            ::core::result::Result::Err(#error) => {
                break #label ::core::result::Result::Err(#placed);
            }
        }));
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
