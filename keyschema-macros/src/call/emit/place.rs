//! Where rustc reports an error in generated code.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;

/// The first and last token of something that the caller wrote. Code with these spans is reported there, but is not
/// linted as if the caller had written it, and its variables are the macro's own.
#[derive(Clone, Copy)]
pub struct Place {
    pub first: Span,
    pub last: Span,
}

impl Place {
    fn between(first: Span, last: Span) -> Self {
        let [first, last] = [first, last].map(|span| Span::mixed_site().located_at(span));
        Self { first, last }
    }

    pub fn of_name(name: &Ident) -> Self {
        let span = Span::mixed_site().located_at(name.span());
        Self { first: span, last: span }
    }

    pub fn of_tokens(written: &impl ToTokens) -> Self {
        let (first, last) = ends_of_tokens(written);
        Self::between(first, last)
    }

    pub fn of(written: &Expr) -> Self {
        let (first, last) = ends(written);
        Self::between(first, last)
    }

    /// A method's name.
    pub fn name(self, name: &str) -> Ident {
        Ident::new(name, self.first)
    }

    /// `&(value)`.
    pub fn borrowed(self, value: impl ToTokens) -> TokenStream {
        let mut parentheses = Group::new(Delimiter::Parenthesis, value.into_token_stream());
        parentheses.set_span(self.last);
        self.reference_to(parentheses.into())
    }

    /// `&name`, for a variable of the macro's own.
    pub fn borrowed_local(self, name: &str) -> TokenStream {
        self.reference_to(Ident::new(name, self.last).into())
    }

    fn reference_to(self, value: TokenTree) -> TokenStream {
        let mut ampersand = Punct::new('&', Spacing::Alone);
        ampersand.set_span(self.first);
        TokenStream::from_iter([ampersand.into(), value])
    }
}

/// The usual forms of a key or a value are not turned into tokens, which takes many calls into rustc.
fn ends(written: &Expr) -> (Span, Span) {
    match written {
        Expr::MethodCall(call) => (ends(&call.receiver).0, call.paren_token.span.join()),
        Expr::Call(call) => (ends(&call.func).0, call.paren_token.span.join()),
        Expr::Try(tried) => (ends(&tried.expr).0, tried.question_token.span),
        Expr::Lit(literal) => (literal.lit.span(), literal.lit.span()),
        Expr::Path(path) => {
            path.path.get_ident().map_or_else(|| ends_of_tokens(path), |name| (name.span(), name.span()))
        }
        _ => ends_of_tokens(written),
    }
}

fn ends_of_tokens(written: &impl ToTokens) -> (Span, Span) {
    let mut spans = written.to_token_stream().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::mixed_site);
    (first, spans.last().unwrap_or(first))
}
