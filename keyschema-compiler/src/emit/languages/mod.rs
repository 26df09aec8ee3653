//! A schema's API in Java, Go, TypeScript and Python.
//!
//! `view` translates `crate::api` into a language through that language's `Syntax`. Each language's folder has
//! its `Syntax`, a template for the file, and the support code that every generated file carries.

mod go;
mod java;
mod names;
mod python;
mod syntax;
mod typescript;
mod view;

use crate::rules::Checked;

/// A language, with the names that its file needs.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Language<'a> {
    Java { package: Option<&'a str>, class: &'a str },
    Go { package: &'a str },
    TypeScript,
    Python,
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
    pub fn generate(self, schema: &Checked) -> String {
        let text = match self {
            Self::Java { package, class } => java::file(schema, package, class),
            Self::Go { package } => go::file(schema, package),
            Self::TypeScript => typescript::file(schema),
            Self::Python => python::file(schema),
        };
        text.trim_end().to_owned() + "\n"
    }
}
