//! Changes to a file that settle a finding.

use super::Location;
use crate::words::words;

/// A span and its replacement.
#[derive(Clone, Debug)]
pub struct Fix {
    /// What is replaced. An empty span marks an insertion.
    pub location: Location,
    /// What takes its place.
    pub replacement: String,
    /// What else comes of it.
    pub risk: Risk,
}

words! {
    /// What a fix may cost: nothing, a wrong guess at a misspelt name, values that a field used to
    /// take, or the names of stored keys.
    pub enum Risk {
        None = "none", Guess = "guess", RefusesValues = "refuses-values", RenamesKeys = "renames-keys",
    }
}

impl Fix {
    /// Whether both cannot be made at once. Two that only touch count, since they may add the same property.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.location.span, other.location.span);
        self.location.file() == other.location.file()
            && ours.start <= theirs.end
            && theirs.start <= ours.end
            && (ours, &self.replacement) != (theirs, &other.replacement)
    }

    /// `text` with `fixes`, which are about that text. Of two that overlap, the first in it is made.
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
