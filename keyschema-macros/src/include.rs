//! `include_schema!`.

use std::path::{Path, PathBuf};

use keyschema_compiler::{
    Diagnostic, Level, Source, Style,
    rust::{self, Target},
    text::show,
};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{LitStr, Token, parse::Parser};

pub fn expand(keyschema: TokenStream, input: TokenStream) -> TokenStream {
    let literal = |input: syn::parse::ParseStream<'_>| {
        Ok((input.parse::<LitStr>()?, input.parse::<Option<Token![,]>>()?))
    };
    let Ok((literal, _)) = literal.parse2(input) else {
        return refusal(
            Span::call_site(),
            ["expected the path of a schema, as in `include_schema!(\"schemas/shop.toml\")`".to_owned()],
        );
    };
    let (name, span) = (literal.value(), literal.span());
    // Read at each expansion, since one macro process may serve many crates.
    let path = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(&name);
    let source = match Source::read(&path, &name) {
        Ok(source) => source,
        Err(error) => {
            return refusal(
                span,
                [format!(
                    "cannot read the schema `{}`: {error}\nthe path is relative to the crate's Cargo.toml",
                    show(&name)
                )],
            );
        }
    };

    let checked = keyschema_compiler::check([source]);
    let target = Target { keyschema, commands: cfg!(feature = "commands"), uuid: cfg!(feature = "uuid") };
    let schema = checked.schemas().and_then(<[_]>::first);
    let missing = schema.map(|schema| rust::missing_features(schema, &target)).unwrap_or_default();
    let (errors, warnings): (Vec<_>, Vec<_>) =
        checked.diagnostics.iter().chain(&missing).partition(|found| found.level == Level::Error);

    let mut code: TokenStream =
        checked.script_paths().chain([path]).filter_map(|path| track(&path)).collect();
    match schema {
        Some(schema) if errors.is_empty() => code.extend(rust::generate(schema, &target)),
        _ => code.extend(refusal(span, errors.iter().map(|error| error.render(Style::Rustc)))),
    }
    code.extend(warnings.into_iter().map(|found| warning(span, found)));
    code
}

/// Makes cargo rebuild the crate when the file changes.
fn track(path: &Path) -> Option<TokenStream> {
    let path = path.to_str().filter(|_| path.is_file())?;
    Some(quote!(
        const _: &[::core::primitive::u8] = ::core::include_bytes!(#path);
    ))
}

/// The errors, in place of the schema's items.
///
/// A glob import that fails tells rustc that any name might have come from it, so uses of the
/// missing items add no errors; and since it fails in a module with an error, it adds none itself.
fn refusal(span: Span, messages: impl IntoIterator<Item = String>) -> TokenStream {
    let errors =
        messages.into_iter().map(|message| quote_spanned!(span=> ::core::compile_error! { #message }));
    quote! {
        mod schema_with_errors { #(#errors)* }
        pub use self::schema_with_errors::its_items::*;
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
