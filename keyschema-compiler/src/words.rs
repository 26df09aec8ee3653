//! Enums that a schema writes as one of a few words.

/// Implemented by `words!`, so that one TOML reader serves all these enums.
pub(crate) trait Word: Copy + 'static {
    const WORDS: &[(&str, Self)];
}

/// Declares an enum whose variants each have a name in the schema, as in `Error = "error"`.
macro_rules! words {
    ($(#[$meta:meta])* $visibility:vis enum $enum:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility enum $enum {
            $(#[doc = concat!("`", $word, "`")] $variant,)*
        }

        #[allow(dead_code, reason = "not every enum needs all of these")]
        impl $enum {
            /// Every variant.
            $visibility const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word that stands for it in a schema.
            $visibility fn name(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            /// What `word` stands for.
            $visibility fn from_name(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.name() == word)
            }
        }

        impl $crate::words::Word for $enum {
            const WORDS: &[(&str, Self)] = &[$(($word, Self::$variant)),*];
        }
    };
}
pub(crate) use words;
