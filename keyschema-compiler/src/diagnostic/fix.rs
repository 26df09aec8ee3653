//! Edits that resolve a diagnostic.

use super::Location;
use crate::words::words;

/// A span and its replacement.
#[derive(Clone, Debug)]
pub struct Fix {
    /// The text to replace. An empty span marks an insertion.
    pub location: Location,
    /// The new text.
    pub replacement: String,
    /// The side effect that the edit may have.
    pub risk: Risk,
}

words! {
    /// The possible side effect of a fix: none, a wrong guess at a misspelt name, a field that refuses values it
    /// used to accept, or renamed keys.
    pub enum Risk {
        None = "none", Guess = "guess", RefusesValues = "refuses-values", RenamesKeys = "renames-keys",
    }
}

impl Fix {
    /// Whether the two fixes cannot both be applied. Adjacent spans conflict too, since they may add the same
    /// property.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.location.span, other.location.span);
        self.location.file() == other.location.file()
            && ours.start <= theirs.end
            && theirs.start <= ours.end
            && (ours, &self.replacement) != (theirs, &other.replacement)
    }

    /// Applies `fixes` to `text`, which their spans refer to. Of two that overlap, only the earlier is applied.
    pub fn apply<'a>(fixes: impl IntoIterator<Item = &'a Self>, text: &str) -> String {
        let mut fixes: Vec<_> = fixes.into_iter().map(|fix| (fix.location.span, &fix.replacement)).collect();
        fixes.sort();
        fixes.dedup();
        let (mut fixed, mut copied) = (String::new(), 0);
        for (span, replacement) in fixes {
            if span.start >= copied {
                fixed.extend([&text[copied..span.start], replacement]);
                copied = span.end;
            }
        }
        fixed + &text[copied..]
    }
}
