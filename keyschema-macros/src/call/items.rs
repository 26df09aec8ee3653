//! The shape of a transaction: calls, and `let`, `if` and `for` around them.

use keyschema_compiler::analysis::commands::Command;
use quote::ToTokens;
use syn::{Error, Expr, Local, Pat, Result, Stmt, Token, braced, parse::ParseStream};

pub enum Item {
    /// A command or a script call.
    Call(Expr),
    Let(Box<Local>),
    If {
        condition: Expr,
        then: Vec<Item>,
        otherwise: Vec<Item>,
    },
    For {
        pattern: Box<Pat>,
        over: Expr,
        body: Vec<Item>,
    },
}

impl Item {
    pub fn error(&self, message: &str) -> Error {
        let place: &dyn ToTokens = match self {
            Self::Call(call) => call,
            Self::Let(local) => local,
            Self::If { condition, .. } => condition,
            Self::For { over, .. } => over,
        };
        Error::new_spanned(place, message)
    }
}

/// Items up to the end of `input`. A call ends in `,` or `;`, which the last one and the others may leave out.
pub fn list(input: ParseStream<'_>) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        let item = item(input)?;
        let is_ended =
            input.parse::<Option<Token![,]>>()?.is_some() || input.parse::<Option<Token![;]>>()?.is_some();
        if matches!(item, Item::Call(_)) && !is_ended && !input.is_empty() {
            return Err(input.error("expected `,` between two commands"));
        }
        items.push(item);
    }
    Ok(items)
}

fn item(input: ParseStream<'_>) -> Result<Item> {
    if input.peek(Token![let]) {
        let start = input.span();
        match input.parse() {
            Ok(Stmt::Local(local)) => Ok(Item::Let(Box::new(local))),
            Err(error) if !error.to_string().contains("`;`") => Err(error),
            _ => Err(Error::new(start, "this `let` must end in `;`")),
        }
    } else if input.parse::<Option<Token![if]>>()?.is_some() {
        let (condition, then) = (Expr::parse_without_eager_brace(input)?, block(input)?);
        let otherwise = match input.parse::<Option<Token![else]>>()? {
            None => Vec::new(),
            Some(_) if input.peek(Token![if]) => vec![item(input)?],
            Some(_) => block(input)?,
        };
        Ok(Item::If { condition, then, otherwise })
    } else if input.parse::<Option<Token![for]>>()?.is_some() {
        let pattern = Box::new(Pat::parse_multi_with_leading_vert(input)?);
        input.parse::<Token![in]>()?;
        Ok(Item::For { pattern, over: Expr::parse_without_eager_brace(input)?, body: block(input)? })
    } else if input.peek(Token![match]) {
        Err(input.error("a `match` cannot stand among the commands of a transaction\nhelp: write its arms as `if let … else if let … else`"))
    } else if input.peek(Token![while]) || input.peek(Token![loop]) {
        Err(input.error("a transaction is built before any of it runs, so its only loop is `for`\nhelp: to repeat by what Redis answers, use a declared script"))
    } else if input.peek(syn::token::Brace) {
        Err(input.error("a transaction cannot have a bare block\nhelp: leave the braces out; a `let` may stand among the commands"))
    } else if input.peek(syn::LitStr) || starts_with_bare_command(input) {
        Err(input.error(
            "write a command as a call, with its arguments in parentheses, as in `SET(key, value, \"NX\")`",
        ))
    } else {
        input.parse().map(Item::Call)
    }
}

/// As in `GET key` or `GET, key`.
fn starts_with_bare_command(input: ParseStream<'_>) -> bool {
    let Some((name, rest)) = input.cursor().ident() else { return false };
    let name = name.to_string();
    name == name.to_uppercase()
        && Command::named(name.as_bytes()).is_some()
        && rest.any_group().is_none()
        && rest.punct().is_none_or(|(next, _)| next.as_char() == ',')
}

fn block(input: ParseStream<'_>) -> Result<Vec<Item>> {
    let inner;
    braced!(inner in input);
    list(&inner)
}
