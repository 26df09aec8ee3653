//! The code for a checked operation. What only types can tell is left to trait bounds, placed so
//! that rustc points at the argument.

mod command;
mod held;
mod keys;
mod optimistic;
mod place;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprForLoop};

use self::place::Place;
use super::{
    Builds, Macro,
    items::Item,
    layout::{Node, command_in_let},
    origin::{Origin, Sources},
    syntax::{self, Call},
};

/// What the expansion calls `keyschema::__private`, once it has imported `call_site::*` from there. The macro is not
/// optimised, so its time goes with the number of tokens.
pub const RUNTIME: &str = "__keyschema";

pub struct Emitter<'a> {
    /// The path of `keyschema::__private`.
    pub private: &'a TokenStream,
    /// Its short name.
    pub runtime: &'a Ident,
    /// The client's type that collects a command's name and arguments.
    pub words: &'a TokenStream,
    /// The variable or group value that all keys come from.
    pub origin: Origin<'a>,
    /// The expressions that make the keys.
    pub sources: &'a Sources<'a>,
    /// The keys that are replaced, and left without a TTL.
    pub dropped_ttls: &'a [&'a Expr],
}

/// A variable that the caller's expressions cannot see.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Wraps `checks` in `if false`, so that rustc checks their types and generates no code, even in a debug build.
fn types_only(checks: &TokenStream) -> TokenStream {
    quote!(if false { #checks })
}

fn repeated(ExprForLoop { pat, expr, .. }: &ExprForLoop, body: TokenStream) -> TokenStream {
    quote!(for #pat in #expr { #body })
}

/// A call of the runtime's `function`, reported at `place`. The parentheses around its path keep rustc from
/// marking the whole macro.
fn call_at(Place { first, last }: Place, function: &[&str], arguments: TokenStream) -> TokenStream {
    let (root, rest) = (Ident::new(RUNTIME, first), function.iter().map(|name| Ident::new(name, first)));
    let mut call = quote_spanned!(first=> (#root #(::#rest)*));
    call.extend(quote_spanned!(last=> (#arguments)));
    call
}

impl Emitter<'_> {
    pub fn operation(&self, which: Macro, nodes: &[Node<'_>]) -> TokenStream {
        let (runtime, words, queue) = (self.runtime, self.words, local("queue"));
        let queued = |nodes: &[Node<'_>]| {
            let code = self.block(nodes);
            quote!(let mut #queue = #runtime::Queue::<#words>::default(); #code)
        };
        let (code, built) = match (which.builds, nodes) {
            (Builds::Command, [Node::Command { layout, .. }]) => {
                (self.command(layout, None), local("command"))
            }
            (Builds::Command | Builds::Transaction, _) => (queued(nodes), queue.clone()),
            (Builds::Optimistic, _) => {
                let (reads, read) = (local("reads"), local("command"));
                let read_commands = nodes.iter().map_while(|node| {
                    if let Node::Read(pattern, layout) = node {
                        Some((*pattern, self.command(layout, Some(&reads))))
                    } else {
                        None
                    }
                });
                let (patterns, commands): (Vec<_>, Vec<_>) = read_commands.unzip();
                let (start, decision) =
                    (self.start(), self.decision(&patterns, &queued(&nodes[patterns.len()..])));
                return quote!({
                    #start
                    let mut #reads = #runtime::Reads::default();
                    #({ #commands #reads.push(#read); })*
                    #reads.then(#decision)
                });
            }
        };
        let (start, slots) = (self.start(), local("slots"));
        match which.compares_slots {
            true => quote!({ #start #code #slots.finish(#built.finish()) }),
            false => quote!({ #start #code #built.finish() }),
        }
    }

    fn block(&self, nodes: &[Node<'_>]) -> TokenStream {
        let queue = local("queue");
        let node = |node: &Node<'_>| match node {
            Node::Command { layout, ignored } => {
                let (arguments, syntax, steps) =
                    (local("arguments"), self.syntax(layout), self.steps(layout, None));
                quote!({ let #arguments = #queue.start(#syntax); #steps } #queue.end(#ignored);)
            }
            Node::Script { call, ignored } => {
                let (before, call) = self.checked_source("script", call);
                quote!(#before #queue.script(#call, #ignored);)
            }
            Node::Let(local) => self.binding(local),
            Node::If { condition, then, otherwise } => {
                let (then, otherwise) =
                    (self.block(then), (!otherwise.is_empty()).then(|| self.block(otherwise)).into_iter());
                quote!(if #condition { #then } #(else { #otherwise })*)
            }
            Node::For { pattern, over, body } => {
                let body = self.block(body);
                quote!(for #pattern in #over { #body })
            }
            Node::GiveUp(exit @ Expr::Return(_)) => quote!(#exit;),
            Node::GiveUp(exit) => quote!(let () = #exit;),
            Node::Read(..) => quote!(),
        };
        nodes.iter().map(node).collect()
    }
}

/// Statements that refer to each argument in `items`, whatever its type. After an error in a macro, they keep the
/// caller's variables from being reported as unused.
pub fn mention(runtime: &TokenStream, items: &[Item]) -> TokenStream {
    let of_call = |call: Call<'_>| call.arguments.into_iter().map(mention_argument).collect::<TokenStream>();
    let item = |item: &Item| match item {
        Item::Call(written) => {
            let mut chain = std::iter::successors(Some(written), |outer| match outer {
                Expr::MethodCall(call) => Some(&*call.receiver),
                Expr::Try(tried) => Some(&tried.expr),
                _ => None,
            });
            chain.find_map(Call::read).map(of_call).unwrap_or_default()
        }
        Item::Let(local) => command_in_let(item).map_or_else(
            || local.to_token_stream(),
            |(local, call)| {
                let (pattern, arguments) = (&local.pat, of_call(call));
                quote!(#arguments let #pattern = #runtime::any();)
            },
        ),
        Item::If { condition, then, otherwise } => {
            let (then, otherwise) = (mention(runtime, then), mention(runtime, otherwise));
            quote!(if #condition { #then } else { #otherwise })
        }
        Item::For { pattern, over, body } => {
            let body = mention(runtime, body);
            quote!(for #pattern in #over { #body })
        }
    };
    items.iter().map(item).collect()
}

/// A statement that refers to `argument`, whatever its type.
fn mention_argument(argument: &Expr) -> TokenStream {
    match syntax::for_loop(argument) {
        Ok(Some((each, body))) => repeated(each, mention_argument(body)),
        // Probably a keyword without quotes. Leave it out, to avoid a second error.
        Ok(None)
            if syntax::name_in(argument)
                .is_some_and(|name| !name.to_string().contains(char::is_lowercase)) =>
        {
            quote!()
        }
        Ok(None) => {
            let argument = Place::of(argument).borrowed(argument);
            quote!(let _ = #argument;)
        }
        Err(_) => quote!(),
    }
}

/// A value of the type that the macro would have given, so that its uses add no errors.
pub fn stand_in(which: Macro, runtime: &TokenStream, words: &TokenStream) -> TokenStream {
    let queue = quote!(#runtime::Queue::<#words>::default());
    let built = match which.builds {
        Builds::Command => quote!(#runtime::Arguments::<#words>::new(#runtime::commands::GET).finish()),
        Builds::Transaction => quote!(#queue.finish()),
        Builds::Optimistic => {
            quote!(#runtime::Reads::default().then(|_| ::core::result::Result::<_, #runtime::ClientError>::Ok(#queue)))
        }
    };
    if which.compares_slots { quote!(#runtime::Slots::default().finish(#built)) } else { built }
}
