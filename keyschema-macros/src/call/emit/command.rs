//! The code that collects the arguments of one command.

use keyschema_compiler::RedisType;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::Expr;

use super::{Emitter, borrowed, first_and_last_span, local, repeated, types_only};
use crate::call::{
    layout::{Layout, Step},
    origin::{GroupKey, Origin, choice},
    syntax, tables,
};

impl Emitter<'_> {
    /// An expression for the command's `Arguments`. With `reads`, its keys are also watched there.
    pub(super) fn command(&self, layout: &Layout<'_>, reads: Option<&Ident>) -> TokenStream {
        let (runtime, words, command, arguments) =
            (self.runtime, self.words, local("command"), local("arguments"));
        let (syntax, steps) = (self.syntax(layout), self.steps(layout, reads));
        quote!({ let mut #command = #runtime::Arguments::<#words>::new(#syntax); let #arguments = &mut #command; #steps #command })
    }

    pub(super) fn syntax(&self, layout: &Layout<'_>) -> TokenStream {
        let (runtime, constant) = (self.runtime, tables::constant(layout.command.name));
        quote!(#runtime::commands::#constant)
    }

    /// Statements that write the command through the variable `arguments`.
    pub(super) fn steps(&self, layout: &Layout<'_>, reads: Option<&Ident>) -> TokenStream {
        let (runtime, arguments, tail) = (self.runtime, local("arguments"), local("tail"));
        let (writer, mut code) = (CommandWriter { emitter: self, layout, reads }, TokenStream::new());
        if layout.times.iter().any(|(time, _)| !syntax::is_literal(time)) {
            code.extend(quote!(use #runtime::NoDuration as _;));
        }
        code.extend(layout.too_few_arguments.as_ref().map(|_| quote!(let #tail = #runtime::OnlySingles;)));
        for (index, step) in layout.steps.iter().enumerate() {
            code.extend(match step {
                Step::Tail(value) if layout.too_few_arguments.is_some() => {
                    let (value, held) = (writer.value(value), local("value"));
                    let write = writer.tail(&quote!(#held), &arguments, Span::mixed_site());
                    quote!(let #tail = match #value { #held => {
                        use #runtime::{ProbeAny as _, ProbeSingle as _};
                        #write
                        #tail.and((&#arguments.probe(#held)).keyschema_width())
                    }};)
                }
                Step::Key(key, _) if index == 1 && copies_type(layout) => {
                    let (family, source, step) =
                        (local("family"), local("source"), writer.step(step, &arguments));
                    let check = Ident::new("needs_same_type", first_and_last_span(key).0);
                    let check = self.check_type(&quote!(given(&#runtime::Check.typed(&#source)).#check), key);
                    quote!(let #source = #family; #step #check)
                }
                step => writer.step(step, &arguments),
            });
        }
        if let Some(error) = &layout.too_few_arguments {
            code.extend(needs_list(runtime, &error.to_string(), &tail, error.span()));
        }
        code
    }

    /// Hands the key that was added last to `method`, which reports at `key`.
    fn check_type(&self, method: &TokenStream, key: &Expr) -> TokenStream {
        let (runtime, kind, typed) =
            (self.runtime, local("kind"), Ident::new("typed", first_and_last_span(key).0));
        let (family, argument) = (borrowed(local("family"), key), borrowed(&kind, key));
        types_only(
            &quote!(use #runtime::AnyType as _; let #kind = #runtime::Check.#typed(#family); #kind.#method(#argument);),
        )
    }
}

struct CommandWriter<'e, 'a> {
    emitter: &'e Emitter<'a>,
    layout: &'e Layout<'a>,
    reads: Option<&'e Ident>,
}

impl CommandWriter<'_, '_> {
    fn step(&self, step: &Step<'_>, out: &Ident) -> TokenStream {
        let (keys, ids) = (local("keys"), local("ids"));
        let steps = |steps: &[Step<'_>], out: &Ident| {
            steps.iter().map(|step| self.step(step, out)).collect::<TokenStream>()
        };
        let call = |target: &Ident, method: &str, value: &Expr| {
            let (method, value) = (Ident::new(method, first_and_last_span(value).0), self.value(value));
            quote!(#target.#method(#value);)
        };
        match step {
            Step::Key(key, types) => self.key(key, types, out),
            Step::Single(value) => call(out, "single", value),
            Step::Tail(value) if syntax::is_literal(value) => call(out, "tail", value),
            Step::Tail(value) => self.tail(&self.value(value), out, first_and_last_span(value).0),
            Step::ExpectList => quote!(#out.expect_list();),
            Step::Id(value) => call(&ids, "single", value),
            Step::For(each, body) => {
                let (start, turns) = (local("start"), repeated(each, steps(body, out)));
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

    /// A reference to `written`, or to its number if it is a `Duration` in the place of a time.
    fn value(&self, written: &Expr) -> TokenStream {
        let (runtime, value) = (self.emitter.runtime, borrowed(written, written));
        match self
            .layout
            .times
            .iter()
            .find(|(time, _)| std::ptr::eq(*time, written) && !syntax::is_literal(written))
        {
            None => value,
            Some((_, unit)) => {
                let (unit, method) =
                    (format_ident!("{unit:?}"), Ident::new("keyschema_in", first_and_last_span(written).0));
                borrowed(quote!(#runtime::Time(#value).#method(#runtime::TimeUnit::#unit)), written)
            }
        }
    }

    /// Writes any number of arguments. Among pairs, the parts of a tuple are written one by one, so that
    /// a `None` in there is noticed.
    fn tail(&self, reference: &TokenStream, out: &Ident, place: Span) -> TokenStream {
        let runtime = self.emitter.runtime;
        if self.layout.command.needs.tuples.is_none() {
            let tail = Ident::new("tail", place);
            return quote!(#out.#tail(#reference););
        }
        let list = Ident::new("list", place);
        quote!({
            use #runtime::{WriteParts as _, WriteWhole as _};
            (&#out.#list(#reference)).keyschema_write(#out);
        })
    }

    fn key(&self, written: &Expr, types: &'static [RedisType], out: &Ident) -> TokenStream {
        // Each branch adds its own key, so the two may be of different families.
        if let Some((condition, one, other)) =
            choice_of_families(written).filter(|_| !copies_type(self.layout))
        {
            let [one, other] = [one, other].map(|key| self.key(key, types, out));
            return quote!(if #condition { #one } else { #other });
        }
        let (runtime, family, (need, name)) =
            (self.emitter.runtime, local("family"), tables::Need::of(self.layout.command, types));
        let place = first_and_last_span(written);
        let (method, add) = (Ident::new(&need.method(), place.0), Ident::new("key", place.0));
        let (before, added) = match (self.reads, self.emitter.origin) {
            (None, Origin::Lone | Origin::Variable(_) | Origin::Group(_)) => {
                let (before, key) = self.emitter.source(written);
                if matches!(written, Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_)) {
                    (before, self.emitter.call_at(place, quote!(SchemaKey::move_to), quote!(#key, #out)))
                } else {
                    let key = borrowed(key, written);
                    (before, quote!(#out.#add(#key)))
                }
            }
            (reads, _) => {
                let (before, key) = self.emitter.checked_source("schema_key", written);
                let key = reads.map_or_else(|| key.clone(), |reads| quote!(#reads.watch(#key)));
                (before, quote!(#out.#add(#key)))
            }
        };
        let check = self.emitter.check_type(&quote!(#method::<#runtime::names::#name>), written);
        quote!(#before let #family = #added; #check)
    }
}

/// Whether the command gives its second key the type of the first.
fn copies_type(layout: &Layout<'_>) -> bool {
    matches!(layout.command.name, "RENAME" | "RENAMENX" | "COPY")
}

/// `if condition { value.one(…) } else { value.other(…) }`. Other branches may need each other's type.
fn choice_of_families(written: &Expr) -> Option<(&Expr, &Expr, &Expr)> {
    let receiver = |key| GroupKey::read(key).map(|key| syntax::spelling(key.receiver));
    choice(written).filter(|&(_, one, other)| {
        receiver(one).is_some() && (receiver(one) == receiver(other) || choice_of_families(other).is_some())
    })
}

/// Fails with `message` at `span`, unless the variable `tail` says that some argument is a list.
fn needs_list(runtime: &TokenStream, message: &str, tail: &Ident, span: Span) -> TokenStream {
    let name = Ident::new("command", span);
    let (tail, check) = (borrowed(tail, &name), Ident::new("check", first_and_last_span(&name).0));
    quote!({
        #[diagnostic::on_unimplemented(message = #message, label = "none of its last arguments is a list")]
        trait Enough {}
        #[diagnostic::do_not_recommend]
        impl Enough for #runtime::SomeList {}
        fn #check(_: &impl Enough) {}
        #check(#tail);
    })
}
