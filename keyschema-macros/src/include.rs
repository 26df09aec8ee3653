//! `include_schema!`.

use std::path::{Path, PathBuf};

use keyschema_compiler::{
    Diagnostic, Level, Source, Style,
    emit::rust::{self, Target},
    text::show,
};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{LitStr, Token, parse::Parser};

pub fn expand(keyschema: TokenStream, input: TokenStream) -> TokenStream {
    let literal = |input: syn::parse::ParseStream<'_>| {
        Ok((input.parse::<LitStr>()?, input.parse::<Option<Token![,]>>()?))
    };
    let Ok((literal, _)) = literal.parse2(input) else {
        return errors_with_stubs(
            Span::call_site(),
            ["expected the path of a schema, as in `include_schema!(\"schemas/shop.toml\")`".to_owned()],
            &[],
        );
    };
    let (name, span) = (literal.value(), literal.span());
    // Read at each expansion, since one macro process may serve many crates.
    let path = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(&name);
    let source = match Source::read(&path, &name) {
        Ok(source) => source,
        Err(error) => {
            return errors_with_stubs(
                span,
                [format!(
                    "cannot read the schema `{}`: {error}\nthe path is relative to the crate's Cargo.toml",
                    show(&name)
                )],
                &[],
            );
        }
    };

    let outcome = keyschema_compiler::check([source]);
    let target = Target {
        commands: cfg!(feature = "commands"),
        json: cfg!(feature = "json"),
        uuid: cfg!(feature = "uuid"),
    };
    let schema = outcome.schemas().and_then(<[_]>::first);
    let missing = schema.and_then(|schema| rust::missing_feature(schema, target));
    let (errors, warnings): (Vec<_>, Vec<_>) =
        outcome.diagnostics.iter().chain(&missing).partition(|found| found.level == Level::Error);

    let tracked = outcome.script_paths.iter().chain([&path]).filter_map(|path| track(path));
    let items = match schema {
        Some(schema) if errors.is_empty() => tokens(&keyschema, &rust::generate(schema, target)),
        _ => errors_with_stubs(
            span,
            errors.iter().map(|error| error.render(Style::Rustc)),
            &outcome.declared_types(),
        ),
    };
    let warnings = warnings.into_iter().map(|found| warning(span, found));
    quote!(#(#tracked)* #items #(#warnings)*)
}

fn tokens(keyschema: &TokenStream, items: &str) -> TokenStream {
    // `proc_macro2` would first check the text with a lexer of its own, which is not optimised.
    let items = match items.parse::<proc_macro::TokenStream>() {
        Ok(items) => TokenStream::from(items),
        Err(error) => return syn::Error::new(Span::call_site(), error).into_compile_error(),
    };
    // A glob, since a module that includes several schemas has it several times.
    quote!(use #keyschema::__private::short_name::*; #items)
}

/// Makes cargo rebuild the crate when the file changes.
fn track(path: &Path) -> Option<TokenStream> {
    let path = path.to_str().filter(|_| path.is_file())?;
    Some(quote!(
        const _: &[::core::primitive::u8] = ::core::include_bytes!(#path);
    ))
}

/// The errors, and stand-ins for `types`, so that their uses add no errors.
///
/// rustc is silent about uses of a name whose import failed, and about a failed import from a module
/// that has an error. Where no name is known, a failed glob import stands for all, at the cost of one
/// more error.
fn errors_with_stubs(
    span: Span,
    messages: impl IntoIterator<Item = String>,
    types: &[String],
) -> TokenStream {
    let errors =
        messages.into_iter().map(|message| quote_spanned!(span=> ::core::compile_error! { #message }));
    let types: Vec<_> = types.iter().map(|name| format_ident!("{name}")).collect();
    let Some(first) = types.first() else {
        return quote!(#(#errors)* pub use ::core::the_schema_has_an_error::*;);
    };
    let module = format_ident!("errors_beside_{}", first.to_string().to_lowercase());
    quote! {
        mod #module { #(#errors)* }
        pub use self::#module::{#(#types),*};
    }
}

/// Stable Rust lets a macro warn only by using something deprecated.
fn warning(span: Span, found: &Diagnostic) -> TokenStream {
    let note = found.render(Style::Rustc);
    let used = quote_spanned!(span=> SCHEMA_WARNING);
    quote! {
        const _: () = {
            #[deprecated(note = #note)]
            const SCHEMA_WARNING: () = ();
            #used
        };
    }
}
