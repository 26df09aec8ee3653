//! Tells whether a string of the code can be a key. Braces are left out of both, since in code they may be a tag or a
//! placeholder.

use super::literal::Part;

/// A string with more values than this is not searched, which bounds the backtracking.
const MAX_VALUES: usize = 8;
/// How many segments a value at the start can stand for, if the code does not show it.
const MAX_UNSEEN_PREFIX_SEGMENTS: usize = 2;

pub fn without_braces(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|byte| !b"{}".contains(byte)).collect()
}

pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

/// Literal texts, with a value between each two. The first or the last is empty if a value stands there.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Template(Vec<Vec<u8>>);

impl Template {
    /// `None` without a word.
    pub fn new(parts: &[Part]) -> Option<Self> {
        let mut texts = vec![Vec::new()];
        for part in parts {
            match part {
                Part::Text(text) => texts.last_mut()?.extend(without_braces(text)),
                Part::Value(_) if texts.len() > 1 && texts.last()?.is_empty() => {}
                Part::Value(_) => texts.push(Vec::new()),
            }
        }
        let template = Self(texts);
        (template.words().next().is_some() && template.0.len() <= MAX_VALUES).then_some(template)
    }

    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().flat_map(|text| words(text))
    }

    /// How much of a key it spells out.
    pub fn len(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// One word alone is in any program, for any purpose.
    pub fn is_bare_word(&self) -> bool {
        matches!(&self.0[..], [text] if !text.contains(&b':'))
    }

    /// The same, with a value after it.
    pub fn continued(mut self) -> Self {
        self.0.push(Vec::new());
        self
    }

    /// Where it ends, if it is the start of `key` up to the end of a word.
    pub fn as_prefix_of(&self, key: &[u8]) -> Option<usize> {
        let is_between_words =
            |at: usize| !(key[at - 1].is_ascii_alphanumeric() && key[at].is_ascii_alphanumeric());
        let end = (1..key.len()).find(|&end| is_between_words(end) && fits(&self.0, &key[..end]))?;
        Some(end + usize::from(key[end] == b':'))
    }

    /// It may be the start of longer keys, as what a helper such as `userKey(id)` gives is.
    pub fn is_stem(&self) -> bool {
        matches!(&self.0[..], [first, .., last] if !first.is_empty() && last.is_empty())
    }

    /// The length of what stands before it in `key`: nothing, one of the `prefixes` that the code configures, or one of
    /// the `stems` that it builds.
    pub fn find_in(&self, key: &[u8], prefixes: &[usize], stems: &[usize]) -> Option<usize> {
        let mut starts = [0].into_iter().chain(prefixes.iter().copied());
        let [first, second, rest @ ..] = &self.0[..] else {
            return starts.find(|&start| {
                key[start..] == self.0[0] && (start == 0 || !self.is_bare_word() || key[start - 1] == b':')
            });
        };
        // A prefix may come from the environment. That could be anything, so it must stand before much text.
        let (values, has_two_words) =
            (self.0.len() - 1 - usize::from(first.is_empty()), self.words().nth(1).is_some());
        let is_telling = if first.is_empty() { values > 0 || has_two_words } else { has_two_words };
        let is_id = |text: &[u8]| {
            first.is_empty() && text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
        };
        let colons = memchr::memchr_iter(b':', key).take(MAX_UNSEEN_PREFIX_SEGMENTS);
        let unseen = colons.filter(|&colon| is_telling || is_id(&key[..colon])).map(|colon| colon + 1);
        let tail = Vec::from_iter(
            [second.strip_prefix(b":").unwrap_or(second).to_vec()].into_iter().chain(rest.iter().cloned()),
        );
        let texts = if first.is_empty() { &tail } else { &self.0 };
        starts.chain(stems.iter().copied()).chain(unseen).find(|&start| fits(texts, &key[start..]))
    }
}

/// A value is within one segment. Right after a letter it is a number.
fn fits(texts: &[Vec<u8>], key: &[u8]) -> bool {
    let Some(rest) = key.strip_prefix(&texts[0][..]) else { return false };
    match (&texts[1..], texts[0].last()) {
        ([], _) => rest.is_empty(),
        (_, Some(last)) if last.is_ascii_alphabetic() && !rest.first().is_some_and(u8::is_ascii_digit) => {
            false
        }
        (later, _) => {
            (1..=memchr::memchr(b':', rest).unwrap_or(rest.len())).any(|len| fits(later, &rest[len..]))
        }
    }
}
