//! The code that collects the arguments of one command.

use std::cell::Cell;

use keyschema_compiler::RedisType;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::Expr;

use super::{Emitter, Place, RUNTIME, call_at, local, repeated, types_only};
use crate::call::{
    layout::{Layout, Step},
    origin::{GroupKey, Origin, choice},
    syntax, tables,
};

impl Emitter<'_> {
    /// Statements that leave the command's `Arguments` in the variable `command`. With `reads`, its keys are also watched there.
    pub(super) fn command(&self, layout: &Layout<'_>, reads: Option<&Ident>) -> TokenStream {
        let (runtime, words, command, arguments) =
            (self.runtime, self.words, local("command"), local("arguments"));
        let (syntax, steps) = (self.syntax(layout), self.steps(layout, reads));
        quote!(let mut #command = #runtime::Arguments::<#words>::new(#syntax); let #arguments = &mut #command; #steps)
    }

    pub(super) fn syntax(&self, layout: &Layout<'_>) -> TokenStream {
        let (runtime, constant) = (self.runtime, tables::constant(layout.command.name));
        quote!(#runtime::commands::#constant)
    }

    /// Statements that write the command through the variable `arguments`.
    pub(super) fn steps(&self, layout: &Layout<'_>, reads: Option<&Ident>) -> TokenStream {
        let (runtime, arguments, tail) = (self.runtime, local("arguments"), local("tail"));
        let (writer, mut code) = (
            CommandWriter {
                emitter: self,
                layout,
                reads,
                branches: Cell::new(0),
                has_first_key: Cell::new(false),
            },
            TokenStream::new(),
        );
        code.extend(layout.too_few_arguments.as_ref().map(|_| quote!(let #tail = #runtime::OnlySingles;)));
        for (index, step) in layout.steps.iter().enumerate() {
            code.extend(match step {
                Step::Tail(value) if layout.too_few_arguments.is_some() => {
                    let bound = local("value");
                    let write = writer.tail(&quote!(#bound), &arguments, Span::mixed_site());
                    let probed = writer.value(value, |value| {
                        quote!(match #value { #bound => {
                            #write;
                            #tail.and((&#arguments.probe(#bound)).keyschema_width())
                        }})
                    });
                    quote!(let #tail = #probed;)
                }
                Step::Key(key, _) if index == 1 && layout.copies_key() => {
                    let (kind, source, step) =
                        (local("kind"), local("source"), writer.step(step, &arguments));
                    let place = Place::of(key);
                    let (check, argument) = (place.name("needs_same_type"), place.borrowed_local("kind"));
                    let check = types_only(&quote!(#kind.given(&#source).#check(#argument);));
                    quote!(let #source = #kind; #step #check)
                }
                step => writer.step(step, &arguments),
            });
        }
        if let Some(error) = &layout.too_few_arguments {
            code.extend(needs_list(runtime, &error.to_string(), &tail, error.span()));
        }
        code
    }
}

pub(super) struct CommandWriter<'e, 'a> {
    pub emitter: &'e Emitter<'a>,
    pub layout: &'e Layout<'a>,
    reads: Option<&'e Ident>,
    /// Among how many families the latest key in scope is chosen, if arguments are checked against it.
    pub branches: Cell<usize>,
    pub has_first_key: Cell<bool>,
}

impl CommandWriter<'_, '_> {
    fn step(&self, step: &Step<'_>, out: &Ident) -> TokenStream {
        let (keys, ids) = (local("keys"), local("ids"));
        let steps = |steps: &[Step<'_>], out: &Ident| {
            steps.iter().map(|step| self.step(step, out)).collect::<TokenStream>()
        };
        let call = |target: &Ident, method: &str, value: &Expr| {
            let method = Place::of(value).name(method);
            let call = self.value(value, |value| quote!(#target.#method(#value)));
            quote!(#call;)
        };
        match step {
            Step::Key(key, types) => {
                let declared = self.declare_held(self.branches_of(key));
                let drops_ttl = self.emitter.dropped_ttls.iter().any(|dropped| std::ptr::eq(*dropped, *key));
                let (key, kept) = (self.key(key, types, out, 0, drops_ttl), self.keep_first_held());
                quote!(#declared #key #kept)
            }
            Step::Single(value) => call(out, "single", value),
            Step::Tail(value) if syntax::is_literal(value) => call(out, "tail", value),
            Step::Tail(value) => {
                let tail = self.value(value, |reference| self.tail(&reference, out, Place::of(value).first));
                quote!(#tail;)
            }
            Step::ExpectList => quote!(#out.expect_list();),
            Step::Id(value) => call(&ids, "single", value),
            Step::For(each, body) => {
                let outside = (self.branches.get(), self.has_first_key.get());
                let (start, turns) = (local("start"), repeated(each, steps(body, out)));
                self.branches.set(outside.0);
                self.has_first_key.set(outside.1);
                quote!(let #start = #out.position(); #turns #out.end_list(#start);)
            }
            Step::Counted(counted) => {
                let counted = steps(counted, &keys);
                quote!(let #keys = &mut #out.part(); #counted #out.counted(#keys);)
            }
            Step::Streams(pairs) => {
                let pairs = steps(pairs, out);
                quote!(let #ids = &mut #out.part(); #pairs #out.append(#ids);)
            }
        }
    }

    /// `write` with a reference to `written` as it is sent: a `Duration` in the place of a time becomes its number.
    fn value(&self, written: &Expr, write: impl Fn(TokenStream) -> TokenStream) -> TokenStream {
        let mut times = self.layout.times.iter().filter(|_| !syntax::is_literal(written));
        let Some((_, unit)) = times.find(|(time, _)| std::ptr::eq(*time, written)) else {
            return self.with_checked(written, write);
        };
        let (unit, place) = (format_ident!("{unit:?}"), Place::of(written));
        let (runtime, method) = (place.name(RUNTIME), place.name("keyschema_in"));
        self.with_checked(written, |value| {
            write(place.borrowed(quote!(#runtime::Time(#value).#method(#runtime::TimeUnit::#unit))))
        })
    }

    /// Writes any number of arguments. Among pairs, the parts of a tuple are written one by one, so that
    /// a `None` in there is noticed.
    fn tail(&self, reference: &TokenStream, out: &Ident, place: Span) -> TokenStream {
        if self.layout.command.needs.tuples.is_none() {
            let tail = Ident::new("tail", place);
            return quote!(#out.#tail(#reference));
        }
        let list = Ident::new("list", place);
        quote!((&#out.#list(#reference)).keyschema_write(#out))
    }

    fn choice<'w>(&self, key: &'w Expr) -> Option<(&'w Expr, &'w Expr, &'w Expr)> {
        choice_of_families(key).filter(|_| !self.layout.copies_key())
    }

    fn branches_of(&self, key: &Expr) -> usize {
        self.choice(key).map_or(1, |(_, one, other)| self.branches_of(one) + self.branches_of(other))
    }

    /// Statements that add the key `written`, whose first branch has the number `branch`.
    fn key(
        &self,
        written: &Expr,
        types: &'static [RedisType],
        out: &Ident,
        branch: usize,
        drops_ttl: bool,
    ) -> TokenStream {
        // Each branch adds its own key, so the two may be of different families.
        if let Some((condition, one, other)) = self.choice(written) {
            let [one, other] = [(one, branch), (other, branch + self.branches_of(one))]
                .map(|(key, branch)| self.key(key, types, out, branch, drops_ttl));
            return quote!(if #condition { #one } else { #other });
        }
        let (runtime, kind, (need, name)) =
            (self.emitter.runtime, local("kind"), tables::Need::of(self.layout.command, types));
        let place = Place::of(written);
        let (method, add) = (place.name(&need.method()), place.name("key"));
        let (before, added) = match (self.reads, self.emitter.origin) {
            (None, Origin::Lone | Origin::Variable(_) | Origin::Group(_)) => {
                let (before, key) = self.emitter.source(written);
                if matches!(written, Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_)) {
                    (before, call_at(place, &["SchemaKey", "move_to"], quote!(#key, #out)))
                } else {
                    let key = place.borrowed(key);
                    (before, quote!(#out.#add(#key)))
                }
            }
            (reads, _) => {
                let (before, key) = self.emitter.checked_source("schema_key", written);
                let key = reads.map_or_else(|| key.clone(), |reads| quote!(#reads.watch(#key)));
                (before, quote!(#out.#add(#key)))
            }
        };
        let argument = place.borrowed_local("kind");
        let check = quote!(#kind.#method::<#runtime::names::#name>(#argument););
        let (held, checks) = self.with_held(check, place, branch, drops_ttl);
        quote!(#before let (#kind, #held) = #added; #checks)
    }
}

/// `if condition { value.one(…) } else { value.other(…) }`. Other branches may need each other's type.
fn choice_of_families(written: &Expr) -> Option<(&Expr, &Expr, &Expr)> {
    let receiver = |key| GroupKey::read(key).map(|key| syntax::spelling(key.receiver));
    choice(written).filter(|&(_, one, other)| {
        receiver(one).is_some() && (receiver(one) == receiver(other) || choice_of_families(other).is_some())
    })
}

/// Fails with `message` at `span`, unless the variable `tail` says that some argument is a list.
fn needs_list(runtime: &Ident, message: &str, tail: &Ident, span: Span) -> TokenStream {
    let place = Place::of_name(&Ident::new("command", span));
    let (tail, check) = (place.borrowed(tail), place.name("check"));
    quote!({
        #[diagnostic::on_unimplemented(message = #message, label = "none of its last arguments is a list")]
        trait Enough {}
        #[diagnostic::do_not_recommend]
        impl Enough for #runtime::SomeList {}
        fn #check(_: &impl Enough) {}
        #check(#tail);
    })
}
