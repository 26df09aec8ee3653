//! Tells which words of a key are values, such as a queue's name, and which belong to its family's name.
//!
//! Keys are compared segment by segment. Words that follow the same beginning are values if there are very many, if
//! each gives just one key, if the same named parts follow them all, or if one operation is run for each of them.

use std::{collections::BTreeMap, ops::Range};

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use crate::inventory::{KeyId, Types};
use crate::shapes::{Kind, mask};

/// Where a variable part of a key stands.
pub type Variable = (Range<usize>, Kind);

/// The keys that are equal once their ids are masked.
struct Form {
    masked: Vec<u8>,
    /// Each segment's place in `masked`, and its length in one of the keys.
    segments: Vec<(Range<usize>, usize)>,
    keys: usize,
    types: Types,
    /// For each segment, what it has turned out to be.
    widened: Vec<Option<Widening>>,
}

/// A segment is one variable, after so many bytes of a label.
type Widening = (usize, Kind);

/// Keys that one operation uses.
pub struct UsedTogether<'a> {
    pub keys: &'a [KeyId],
    /// Equal for the same commands and script.
    pub code: u64,
    pub is_batch: bool,
}

/// The variable parts of each of `keys`.
pub fn variables<'a>(
    keys: &IndexVec<KeyId, (&[u8], Types)>,
    operations: impl Iterator<Item = UsedTogether<'a>>,
) -> Vec<Vec<Variable>> {
    let (mut forms, mut places) = (Vec::<Form>::new(), HashMap::default());
    let mut form_of = IndexVec::with_capacity(keys.len());
    for &(key, types) in keys {
        let mut masked = Vec::new();
        mask::mask_key(key, &mut masked);
        let place = *places.entry(masked).or_insert_with_key(|masked: &Vec<u8>| {
            let lengths = segments(key, &scanned(key)).into_iter().map(|range| range.len());
            let segments: Vec<_> = segments(masked, &[]).into_iter().zip(lengths).collect();
            forms.push(Form {
                masked: masked.clone(),
                widened: vec![None; segments.len()],
                segments,
                keys: 0,
                types,
            });
            forms.len() - 1
        });
        (forms[place].keys, forms[place].types) = (forms[place].keys + 1, forms[place].types.and(types));
        form_of.push(place);
    }
    drop(places);
    let mut learner =
        Learner { parameters: parameters(&forms, &form_of, operations), recurring: recurring(&forms), forms };
    learner.learn((0..learner.forms.len()).collect(), 0, Before::Nothing);
    keys.iter().zip(form_of).map(|(&(key, _), form)| widened(key, &learner.forms[form])).collect()
}

fn scanned(key: &[u8]) -> Vec<Variable> {
    let mut variables = Vec::new();
    mask::scan_key(key, |range, kind| variables.push((range, kind)));
    variables
}

/// A separator inside a variable, as in an IPv6 address, ends no segment.
fn segments(key: &[u8], variables: &[Variable]) -> Vec<Range<usize>> {
    let is_end =
        |&at: &usize| mask::is_separator(key[at]) && !variables.iter().any(|(range, _)| range.contains(&at));
    let mut start = 0;
    (0..key.len())
        .filter(is_end)
        .chain([key.len()])
        .map(|end| std::mem::replace(&mut start, end + 1)..end)
        .collect()
}

fn widened(key: &[u8], form: &Form) -> Vec<Variable> {
    let mut variables = scanned(key);
    for (segment, kind) in segments(key, &variables).into_iter().zip(&form.widened) {
        if let &Some((label, kind)) = kind {
            variables.retain(|(range, _)| !segment.contains(&range.start));
            variables.push((segment.start + label..segment.end, kind));
        }
    }
    variables.sort_by_key(|(range, _)| range.start);
    variables.shrink_to_fit();
    variables
}

impl Form {
    fn segment(&self, depth: usize) -> &[u8] {
        &self.masked[self.segments[depth].0.clone()]
    }

    fn through(&self, depth: usize) -> &[u8] {
        &self.masked[..self.segments[depth].0.end]
    }

    fn after(&self, depth: usize) -> &[u8] {
        &self.masked[self.segments[depth].0.end..]
    }
}

fn has_variable(masked: &[u8]) -> bool {
    masked.iter().any(|&byte| Kind::of_marker(byte).is_some())
}

/// Prefixes whose last segment varies between runs of one operation, like `wait:mail` and `wait:billing`.
fn parameters<'a>(
    forms: &[Form],
    form_of: &IndexVec<KeyId, usize>,
    operations: impl Iterator<Item = UsedTogether<'a>>,
) -> HashSet<Vec<u8>> {
    let operations = operations.filter(|operation| (2..=32).contains(&operation.keys.len()));
    let distinct: HashSet<(u64, bool, Vec<usize>)> = operations
        .map(|each| (each.code, each.is_batch, each.keys.iter().map(|&key| form_of[key]).collect()))
        .collect();
    let mut by_template = HashMap::<_, (usize, HashMap<&[u8], Vec<&[u8]>>)>::default();
    for (code, is_batch, members) in &distinct {
        if *is_batch && members.iter().all(|&member| member == members[0]) {
            continue;
        }
        let first = &forms[members[0]];
        for word in (0..first.segments.len())
            .map(|depth| first.segment(depth))
            .filter(|word| !word.is_empty() && !has_variable(word))
        {
            let depth_in = |form: &Form| (0..form.segments.len()).find(|&depth| form.segment(depth) == word);
            let holders: Vec<_> = members
                .iter()
                .filter_map(|&member| Some((&forms[member], depth_in(&forms[member])?)))
                .collect();
            if holders.len() < if *is_batch { members.len() } else { 2 } {
                continue;
            }
            let without_word = |&(form, depth): &(&Form, usize)| {
                [&form.masked[..form.segments[depth].0.start], b"\0", form.after(depth)].concat()
            };
            let template = (*code, members.len(), holders.iter().map(without_word).collect::<Vec<_>>());
            // The first word mostly names the entity, and batches look alike for any entity.
            let least = if *is_batch || holders.iter().all(|&(_, depth)| depth == 0) { 4 } else { 2 };
            let (_, words) = by_template.entry(template).or_insert((least, HashMap::default()));
            words.entry(word).or_default().extend(holders.iter().map(|(form, depth)| form.through(*depth)));
        }
    }
    let recurring = by_template.into_values().filter(|(least, words)| words.len() >= *least);
    recurring.flat_map(|(_, words)| words.into_values().flatten()).map(<[u8]>::to_vec).collect()
}

/// Last words that stand after three or more fixed beginnings, as a queue's name does after `wait:`, `done:` and `dead:`.
fn recurring(forms: &[Form]) -> HashSet<Vec<u8>> {
    let mut counts = HashMap::<&[u8], usize>::default();
    for form in forms.iter().filter(|form| form.segments.len() > 1 && !has_variable(&form.masked)) {
        *counts.entry(form.segment(form.segments.len() - 1)).or_default() += 1;
    }
    counts.into_iter().filter(|&(_, count)| count >= 3).map(|(word, _)| word.to_vec()).collect()
}

/// What comes before a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Before {
    Nothing,
    Word,
    Variable,
}

/// How many different words after one prefix make them values. Families differ in their first word, so that takes
/// the most evidence. So do the words after a variable, which mostly name the parts of one entity.
pub struct Thresholds {
    /// More than this are values whatever they look like.
    pub always: usize,
    /// If each is in only one key, as user names are.
    with_one_key: usize,
    /// If the same word follows them all, as in `ann:inbox` and `bob:inbox`.
    before_a_word: usize,
    /// If they look random.
    random: usize,
    /// If several of the same words follow them all, as `:wait`, `:active` and `:done` follow a queue's name.
    with_same_parts: usize,
}

/// No program spells out more words than this after one prefix, whatever follows each.
const MAX_FIXED_WORDS: usize = 1000;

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

struct Learner {
    forms: Vec<Form>,
    parameters: HashSet<Vec<u8>>,
    recurring: HashSet<Vec<u8>>,
}

/// The forms that have the same segment in one place.
struct Sibling<'a> {
    text: &'a [u8],
    forms: Vec<&'a Form>,
}

impl Sibling<'_> {
    fn kind(&self) -> Option<Kind> {
        if let &[marker] = self.text { Kind::of_marker(marker) } else { None }
    }

    fn is_id(&self) -> bool {
        self.kind().is_some_and(|kind| kind <= Kind::Uuid)
    }

    /// Like `a8Xk` or `ab-1234-xl`.
    fn looks_random(&self) -> bool {
        let has = |class: fn(&u8) -> bool| self.text.iter().skip(1).any(class);
        let is_terse = self.text.split(|byte| !byte.is_ascii_alphabetic()).all(|word| word.len() <= 3);
        let is_jumbled = self.text.split(|byte| !byte.is_ascii_lowercase()).all(|word| word.len() <= 3)
            && has(u8::is_ascii_lowercase);
        (is_terse && has_variable(self.text))
            || (is_jumbled && (has(u8::is_ascii_uppercase) || has(u8::is_ascii_digit)))
    }
}

impl Learner {
    /// `members` agree up to the segment at `depth`.
    fn learn(&mut self, members: Vec<usize>, depth: usize, before: Before) {
        let mut by_text = BTreeMap::<_, Vec<_>>::new();
        members.iter().for_each(|&member| {
            by_text.entry(self.forms[member].segment(depth)).or_default().push(&self.forms[member])
        });
        let siblings: Vec<_> = by_text.into_iter().map(|(text, forms)| Sibling { text, forms }).collect();
        let kinds: HashMap<_, _> = self
            .kinds(&siblings, depth, before)
            .into_iter()
            .map(|(text, kind)| (text.to_vec(), kind))
            .collect();

        let mut branches = BTreeMap::<_, Vec<_>>::new();
        for member in members {
            let form = &mut self.forms[member];
            form.widened[depth] = kinds.get(form.segment(depth)).copied();
            if let Some(&separator) = form.after(depth).first() {
                let text = form.widened[depth].map_or_else(
                    || form.segment(depth).to_vec(),
                    |(label, kind)| [&form.segment(depth)[..label], &[kind as u8]].concat(),
                );
                branches.entry((text, separator)).or_default().push(member);
            }
        }
        for ((text, _), members) in branches.into_iter().filter(|(_, members)| members.len() > 1) {
            let next = if text.is_empty() {
                before
            } else if has_variable(&text) {
                Before::Variable
            } else {
                Before::Word
            };
            self.learn(members, depth + 1, next);
        }
    }

    /// The siblings that become one field, each with its kind.
    fn kinds<'a>(&self, siblings: &[Sibling<'a>], depth: usize, before: Before) -> Vec<(&'a [u8], Widening)> {
        let is_word = |sibling: &&Sibling<'_>| {
            !sibling.text.is_empty()
                && sibling.kind().is_none()
                && !sibling.text.iter().any(|&byte| byte >= Kind::Bytes as u8)
        };
        let (ids, words): (Vec<_>, Vec<_>) = (
            siblings.iter().filter(|each| each.is_id()).collect(),
            siblings.iter().filter(is_word).collect(),
        );
        let tails = |siblings: &[&Sibling<'a>]| -> HashSet<&'a [u8]> {
            siblings.iter().flat_map(|each| &each.forms).map(|form| form.after(depth)).collect()
        };
        let goes_on_as = |sibling: &Sibling<'_>, tails: &HashSet<&[u8]>| {
            sibling.forms.iter().any(|form| tails.contains(form.after(depth)))
        };
        let tokens = strays(siblings, depth);
        let words: Vec<_> = words.into_iter().filter(|word| !tokens.contains_key(word.text)).collect();

        let values = self.values(&words, depth, before);
        let value_tails = tails(&values);
        let kind_of = |id: &&Sibling<'_>| tokens.get(id.text).map(|&(_, kind)| kind).or(id.kind());
        let id_kind = match ids.iter().any(|id| goes_on_as(id, &value_tails)) {
            true => Some(Kind::Name),
            false => ids.iter().filter_map(kind_of).reduce(Kind::with),
        };
        let tokens = tokens
            .iter()
            .map(|(&text, &(label, kind))| (text, (label, id_kind.filter(|_| label == 0).unwrap_or(kind))));
        let ids = ids.iter().filter_map(|id| Some((id.text, (0, id_kind?))));
        values.iter().map(|value| (value.text, (0, Kind::Name))).chain(ids).chain(tokens).collect()
    }

    fn values<'s, 'a>(
        &self,
        words: &[&'s Sibling<'a>],
        depth: usize,
        before: Before,
    ) -> Vec<&'s Sibling<'a>> {
        // For each way that keys go on, the words that they go on from.
        let mut by_tail = HashMap::<_, Vec<Use<'_>>>::default();
        for (word, form) in words.iter().flat_map(|&word| word.forms.iter().map(move |&form| (word, form))) {
            let uses = by_tail.entry(form.after(depth)).or_default();
            let is_parameter = self.parameters.contains(form.through(depth));
            match uses.last_mut().filter(|last| last.word.text == word.text) {
                Some(last) => {
                    (last.keys, last.is_parameter) =
                        (last.keys + form.keys, last.is_parameter || is_parameter)
                }
                None => uses.push(Use { word, keys: form.keys, types: form.types, is_parameter }),
            }
        }
        by_tail.retain(|_, uses| uses.len() > 1 && agree_in_type(uses.iter().map(|each| each.types)));
        let mut shared_names = HashMap::<_, usize>::default();
        for each in by_tail.iter().filter(|(tail, _)| starts_with_a_word(tail)).flat_map(|(_, uses)| uses) {
            *shared_names.entry(each.word.text).or_default() += 1;
        }

        let limits = before.thresholds();
        let is_common = |tail: &[u8], uses: &[Use<'_>]| {
            let count = |test: &dyn Fn(&Use<'_>) -> bool| uses.iter().filter(|each| test(each)).count();
            let leads_to_an_id = has_variable(tail) && !starts_with_a_word(tail);
            uses.len() > limits.always
                || (!leads_to_an_id
                    && count(&|each| each.keys == 1) >= limits.with_one_key.max(uses.len() / 2))
                || (starts_with_a_word(tail) && uses.len() >= limits.before_a_word)
                || count(&|each| each.word.looks_random()) >= limits.random.max(uses.len() / 2)
                || count(&|each| shared_names.get(each.word.text).is_some_and(|&names| names >= 3))
                    >= limits.with_same_parts
                || count(&|each| each.is_parameter) >= 2
                || (before == Before::Word
                    && count(&|each| self.recurring.contains(each.word.text))
                        >= 2.max(uses.len().div_ceil(2)))
        };
        let common: HashSet<_> =
            by_tail.iter().filter(|(tail, uses)| is_common(tail, uses)).map(|(tail, _)| *tail).collect();
        let is_value = |word: &&Sibling<'_>| {
            // `page-<id>` is one slug among others, but `cache.<hash>` has many keys of its own.
            let has_many_keys =
                word.forms.iter().any(|form| form.keys > 2 && !has_variable(form.after(depth)));
            let has_own_ids = has_variable(word.text) && !word.looks_random() && has_many_keys;
            let fitting = word.forms.iter().filter(|form| common.contains(form.after(depth))).count();
            words.len() > MAX_FIXED_WORDS
                || (!has_own_ids && 2 * fitting >= word.forms.len())
                || word.forms.iter().any(|form| self.parameters.contains(form.through(depth)))
        };
        words.iter().copied().filter(is_value).collect()
    }
}

/// The keys that go on in one way after one word.
struct Use<'a> {
    word: &'a Sibling<'a>,
    keys: usize,
    types: Types,
    is_parameter: bool,
}

fn starts_with_a_word(tail: &[u8]) -> bool {
    tail.iter().find(|&&byte| !mask::is_separator(byte)).is_some_and(|&byte| Kind::of_marker(byte).is_none())
}

/// By chance, a token may look like words. It still has the label and the length of the others.
fn strays<'a>(siblings: &[Sibling<'a>], depth: usize) -> HashMap<&'a [u8], Widening> {
    let (keys, length) = (
        |each: &Sibling<'_>| each.forms.iter().map(|form| form.keys).sum::<usize>(),
        |each: &Sibling<'_>| each.forms[0].segments[depth].1,
    );
    let mut found = HashMap::default();
    for usual in siblings.iter().filter(|each| keys(each) >= 3) {
        let Some(label) = usual.text.strip_suffix(&[Kind::Token as u8]).filter(|label| !has_variable(label))
        else {
            continue;
        };
        let is_stray = |other: &&Sibling<'_>| {
            let rest = other.text.strip_prefix(label).filter(|rest| !rest.contains(&b'.'));
            rest.is_some()
                && length(other) == length(usual)
                && keys(other) < keys(usual)
                && other.forms.iter().all(|form| form.keys <= 2)
        };
        found.extend(siblings.iter().filter(is_stray).map(|stray| (stray.text, (label.len(), Kind::Token))));
    }
    found
}

fn agree_in_type(types: impl Iterator<Item = Types>) -> bool {
    let mut counts = HashMap::<_, usize>::default();
    types.filter(|types| types.only().is_some()).for_each(|types| *counts.entry(types).or_default() += 1);
    5 * counts.values().max().unwrap_or(&0) >= 4 * counts.values().sum::<usize>()
}
