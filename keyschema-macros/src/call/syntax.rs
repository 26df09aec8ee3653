//! The shapes of Rust expression that the macros give a meaning.

use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::{Error, Expr, ExprForLoop, ExprLit, Lit, Stmt, ext::IdentExt, visit::Visit};

/// A command as it is written: `NAME(arguments…)`, or for a module `PREFIX.NAME(arguments…)`.
pub struct Call<'a> {
    pub name: String,
    pub span: Span,
    pub arguments: Vec<&'a Expr>,
}

impl<'a> Call<'a> {
    pub fn read(written: &'a Expr) -> Option<Self> {
        let is_upper_case = |name: &Ident| !name.to_string().contains(char::is_lowercase);
        let (name, span, arguments) = match bare(written) {
            Expr::Call(call) => {
                name_in(&call.func).map(|name| (name.to_string(), name.span(), &call.args))?
            }
            Expr::MethodCall(call) => {
                let prefix = name_in(&call.receiver)
                    .filter(|prefix| is_upper_case(prefix) && is_upper_case(&call.method))?;
                (format!("{prefix}.{}", call.method), call.method.span(), &call.args)
            }
            _ => return None,
        };
        Some(Self { name: name.to_uppercase(), span, arguments: arguments.iter().collect() })
    }
}

/// `written` without a trailing `.ignore()`, and the `ignore` identifier if there was one.
pub fn without_ignore(written: &Expr) -> (&Expr, Option<&Ident>) {
    match bare(written) {
        Expr::MethodCall(call) if call.method == "ignore" && call.args.is_empty() => {
            (bare(&call.receiver), Some(&call.method))
        }
        other => (other, None),
    }
}

/// The identifier, if `expr` is a single one.
pub fn name_in(expr: &Expr) -> Option<&Ident> {
    if let Expr::Path(path) = bare(expr) { path.path.get_ident() } else { None }
}

/// The expression in `block`, if that holds nothing else.
pub fn only_expression(block: &syn::Block) -> Option<&Expr> {
    if let [Stmt::Expr(body, None)] = &block.stmts[..] { Some(body) } else { None }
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

/// Whether `expr` assigns, with `=` or an operator such as `+=`.
pub fn is_assignment(expr: &Expr) -> bool {
    let assigns =
        |operator: String| operator.ends_with('=') && !matches!(&*operator, "==" | "!=" | "<=" | ">=");
    matches!(expr, Expr::Assign(_)) || matches!(expr, Expr::Binary(binary) if assigns(spelling(&binary.op)))
}

pub fn tuple(expr: &Expr) -> Option<Vec<&Expr>> {
    if let Expr::Tuple(tuple) = bare(expr) { Some(tuple.elems.iter().collect()) } else { None }
}

/// A `for` and the one expression in its body, if `expr` is a `for`.
pub fn for_loop(expr: &Expr) -> syn::Result<Option<(&ExprForLoop, &Expr)>> {
    let Expr::ForLoop(for_loop) = bare(expr) else { return Ok(None) };
    let message = "the body of this `for` must be one expression, without a `;`\nhelp: to leave items out, `filter` what it goes over; in `atomic!`, a `for` around whole commands can have `let` and `if`";
    let body = only_expression(&for_loop.body)
        .filter(|body| !matches!(body, Expr::If(branch) if branch.else_branch.is_none()));
    Ok(Some((for_loop, body.ok_or_else(|| Error::new_spanned(&for_loop.body, message))?)))
}

/// `expr` as a message quotes it.
pub fn spelling(expr: &impl ToTokens) -> String {
    expr.to_token_stream().to_string().replace(' ', "")
}

/// Whether `pattern` may bind `name`.
pub fn may_bind(pattern: &syn::Pat, name: &Ident) -> bool {
    struct Search {
        name: Ident,
        is_bound: bool,
    }
    impl Visit<'_> for Search {
        fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
            self.is_bound |= self.name == pattern.ident.unraw();
            syn::visit::visit_pat_ident(self, pattern);
        }

        // A macro in a pattern could bind any name.
        fn visit_macro(&mut self, _: &syn::Macro) {
            self.is_bound = true;
        }

        fn visit_type(&mut self, _: &syn::Type) {}
    }
    let mut search = Search { name: name.unraw(), is_bound: false };
    search.visit_pat(pattern);
    search.is_bound
}

/// The patterns of the `let`s in a condition.
pub fn patterns_in(condition: &Expr) -> Vec<&syn::Pat> {
    match bare(condition) {
        Expr::Let(binding) => vec![&binding.pat],
        Expr::Binary(both) => [patterns_in(&both.left), patterns_in(&both.right)].concat(),
        _ => Vec::new(),
    }
}

/// The variables that `expr` names, outside macros.
pub fn names_used(expr: &Expr) -> Vec<&Ident> {
    struct Search<'a>(Vec<&'a Ident>);
    impl<'a> Visit<'a> for Search<'a> {
        fn visit_expr_path(&mut self, path: &'a syn::ExprPath) {
            self.0.extend(path.path.get_ident());
        }
    }
    let mut search = Search(Vec::new());
    search.visit_expr(expr);
    search.0
}
