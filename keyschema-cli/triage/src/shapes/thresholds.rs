//! How much evidence the learner needs to take a word of a key for a value.

/// Operations with more keys are not searched for parameters, which bounds the work for each.
pub const MAX_OPERATION_KEYS: usize = 32;
/// How many different words one operation must be run with, for them to be values of a parameter.
pub const MIN_PARAMETER_VALUES: usize = 2;
/// The same for a key's first word, which usually names the entity, and for batches, which look alike for any entity.
pub const MIN_WEAK_PARAMETER_VALUES: usize = 4;
/// A last word that follows this many literal prefixes is likely a value, such as a queue's name.
pub const MIN_RECURRING_PREFIXES: usize = 3;
/// How many suffixes, like `:wait` and `:done`, a word must share with others to count for `with_same_parts`.
pub const MIN_SHARED_TAILS: usize = 3;
/// A longer run of letters suggests a real word.
pub const MAX_RANDOM_LETTER_RUN: usize = 3;
/// Up to this many keys may have the same masked text by chance. More make a pattern of their own.
pub const MAX_CHANCE_KEYS: usize = 2;
/// The keys of one family have one Redis type, so words whose keys differ in type are not values of one field.
pub const MIN_SAME_TYPE_PERCENT: usize = 80;

/// What comes before a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Before {
    Nothing,
    Word,
    Variable,
}

/// How many different words after one prefix make them values. Families differ in their first word, so that needs
/// the most evidence. Words after a variable also need more, since they mostly name the parts of one entity.
pub struct Thresholds {
    /// More than this are values whatever they look like.
    pub always: usize,
    /// If each is in only one key, as user names are.
    pub with_one_key: usize,
    /// If the same word follows them all, as in `ann:inbox` and `bob:inbox`.
    pub before_a_word: usize,
    /// If they look random.
    pub random: usize,
    /// If several of the same words follow them all, as `:wait`, `:active` and `:done` follow a queue's name.
    pub with_same_parts: usize,
}

/// No program spells out more words than this after one prefix, whatever follows each.
pub const MAX_FIXED_WORDS: usize = 1000;

impl Before {
    pub fn thresholds(self) -> Thresholds {
        match self {
            Self::Nothing => {
                Thresholds { always: 500, with_one_key: 50, before_a_word: 8, random: 8, with_same_parts: 3 }
            }
            Self::Word => {
                Thresholds { always: 100, with_one_key: 6, before_a_word: 4, random: 3, with_same_parts: 2 }
            }
            Self::Variable => {
                Thresholds { always: 40, with_one_key: 16, before_a_word: 12, random: 4, with_same_parts: 3 }
            }
        }
    }
}
