//! A schema's API in Java, Go, TypeScript and Python.
//!
//! `view` translates `crate::api` into a language through that language's `Syntax`. Each language's folder has
//! its `Syntax`, a template for the file, and the support code that every generated file carries.

mod go;
mod hand_written;
mod java;
mod names;
mod python;
mod syntax;
mod typescript;
mod view;

pub use self::hand_written::{HandWritten, Match, Symbol};
use self::view::{View, view};
use crate::{analysis::Description, rules::Checked};

/// A language, with the names that its file needs.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Language<'a> {
    Java { package: Option<&'a str>, class: &'a str },
    Go { package: &'a str },
    TypeScript,
    Python,
}

/// What a field's value is in the generated code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ids {
    /// The language's own number or string.
    #[default]
    Plain,
    /// A type of its own.
    Typed,
}

impl Language<'_> {
    /// The package or class name that the language does not allow, if there is one.
    pub fn invalid_name(&self) -> Option<&str> {
        let is_word = |name: &str, keywords: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
                && !names::has(keywords, name)
        };
        match *self {
            Self::Java { package, class } => {
                let package =
                    package.filter(|package| !package.split('.').all(|part| is_word(part, java::KEYWORDS)));
                let is_class = is_word(class, java::KEYWORDS) && !java::uses_type(class);
                package.or((!is_class).then_some(class))
            }
            Self::Go { package } => (!is_word(package, go::KEYWORDS)).then_some(package),
            Self::TypeScript | Self::Python => None,
        }
    }

    /// One source file that needs only the language's standard library.
    pub fn generate(self, schema: &Checked, ids: Ids) -> String {
        let view = self.view(schema, ids);
        let text = match self {
            Self::Java { package, class } => java::file(view, package, class),
            Self::Go { package } => go::file(view, package),
            Self::TypeScript => typescript::file(view),
            Self::Python => python::file(view),
        };
        text.trim_end().to_owned() + "\n"
    }

    fn view(self, schema: &Description, ids: Ids) -> View {
        match self {
            Self::Java { class, .. } => view(schema, &java::Java { class }, ids),
            Self::Go { .. } => view(schema, &go::Go, ids),
            Self::TypeScript => view(schema, &typescript::TypeScript, ids),
            Self::Python => view(schema, &python::Python, ids),
        }
    }
}
