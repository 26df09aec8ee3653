//! The shapes of Rust expression that the macros give a meaning.

use proc_macro2::Ident;
use quote::ToTokens;
use syn::{Error, Expr, ExprForLoop, ExprLit, Lit, Stmt};

/// `NAME(arguments…)`, perhaps with `.ignore()`.
pub struct Call<'a> {
    pub name: &'a Ident,
    pub arguments: Vec<&'a Expr>,
    pub ignore: Option<&'a Ident>,
}

impl<'a> Call<'a> {
    pub fn read(written: &'a Expr) -> syn::Result<Self> {
        let (call, ignore) = match bare(written) {
            Expr::MethodCall(call) if call.method == "ignore" && call.args.is_empty() => {
                (bare(&call.receiver), Some(&call.method))
            }
            other => (other, None),
        };
        if let Expr::Call(call) = call
            && let Expr::Path(function) = bare(&call.func)
            && let Some(name) = function.path.get_ident()
        {
            return Ok(Self { name, arguments: call.args.iter().collect(), ignore });
        }
        Err(Error::new_spanned(
            written,
            "expected a command with its arguments, as in `HGET(key, \"field\")`",
        ))
    }
}

/// `expr` without parentheses, visible or put there by a macro.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(paren) => bare(&paren.expr),
        other => other,
    }
}

pub fn string_literal(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}

pub fn is_literal(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Lit(_))
}

pub fn pair(expr: &Expr) -> Option<(&Expr, &Expr)> {
    match bare(expr) {
        Expr::Tuple(tuple) if tuple.elems.len() == 2 => Some((&tuple.elems[0], &tuple.elems[1])),
        _ => None,
    }
}

/// A `for` and the one expression in its body, if `expr` is a `for`.
pub fn for_loop(expr: &Expr) -> syn::Result<Option<(&ExprForLoop, &Expr)>> {
    let Expr::ForLoop(each) = bare(expr) else { return Ok(None) };
    match &each.body.stmts[..] {
        [Stmt::Expr(body, None)] => Ok(Some((each, body))),
        _ => Err(Error::new_spanned(
            &each.body,
            "the body of this `for` must be one expression, without a `;`",
        )),
    }
}

/// `expr` as a message quotes it.
pub fn spelling(expr: &impl ToTokens) -> String {
    expr.to_token_stream().to_string().replace(' ', "")
}
