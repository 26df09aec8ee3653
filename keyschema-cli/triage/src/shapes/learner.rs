//! Tells which words of a key are values, such as a queue's name, and which belong to its family's name.
//!
//! Keys are compared segment by segment. Words after the same prefix are values if there are very many, if each
//! occurs in just one key, if the same suffixes follow them all, or if the same operation is run for each of them.

use std::{collections::BTreeMap, ops::Range};

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use crate::inventory::{KeyId, Types};
use crate::shapes::{Kind, mask, thresholds::*};

/// The byte range and kind of a variable part of a key.
pub type Variable = (Range<usize>, Kind);

/// The keys that are equal once their ids are masked.
struct KeyGroup {
    masked: Vec<u8>,
    /// Each segment's range in `masked`, and its unmasked length in the first key.
    segments: Vec<(Range<usize>, usize)>,
    keys: usize,
    types: Types,
    /// For each segment, `Some` if it was found to be a variable.
    widened: Vec<Option<Widening>>,
}

/// The length of a segment's literal prefix (5 in `sess_<token>`), and the kind of the variable that fills the rest.
type Widening = (usize, Kind);

/// Keys that one operation uses.
pub struct UsedTogether<'a> {
    pub keys: &'a [KeyId],
    /// A hash of the command names and the script.
    pub code_hash: u64,
    pub is_batch: bool,
}

/// The variable parts of each of `keys`.
pub fn variables<'a>(
    keys: &IndexVec<KeyId, (&[u8], Types)>,
    operations: impl Iterator<Item = UsedTogether<'a>>,
) -> Vec<Vec<Variable>> {
    let (mut groups, mut index_of) = (Vec::<KeyGroup>::new(), HashMap::default());
    let mut group_of = IndexVec::with_capacity(keys.len());
    for &(key, types) in keys {
        let mut masked = Vec::new();
        mask::mask_key(key, &mut masked);
        let index = *index_of.entry(masked).or_insert_with_key(|masked: &Vec<u8>| {
            let lengths = segments(key, &scanned(key)).into_iter().map(|range| range.len());
            let segments: Vec<_> = segments(masked, &[]).into_iter().zip(lengths).collect();
            groups.push(KeyGroup {
                masked: masked.clone(),
                widened: vec![None; segments.len()],
                segments,
                keys: 0,
                types,
            });
            groups.len() - 1
        });
        (groups[index].keys, groups[index].types) = (groups[index].keys + 1, groups[index].types.and(types));
        group_of.push(index);
    }
    drop(index_of);
    let mut learner = Learner {
        parameters: parameters(&groups, &group_of, operations),
        recurring: recurring(&groups),
        groups,
    };
    learner.learn((0..learner.groups.len()).collect(), 0, Before::Nothing);
    keys.iter().zip(group_of).map(|(&(key, _), group)| widened(key, &learner.groups[group])).collect()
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

fn widened(key: &[u8], group: &KeyGroup) -> Vec<Variable> {
    let mut variables = scanned(key);
    for (segment, kind) in segments(key, &variables).into_iter().zip(&group.widened) {
        if let &Some((label, kind)) = kind {
            variables.retain(|(range, _)| !segment.contains(&range.start));
            variables.push((segment.start + label..segment.end, kind));
        }
    }
    variables.sort_by_key(|(range, _)| range.start);
    variables.shrink_to_fit();
    variables
}

impl KeyGroup {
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
    groups: &[KeyGroup],
    group_of: &IndexVec<KeyId, usize>,
    operations: impl Iterator<Item = UsedTogether<'a>>,
) -> HashSet<Vec<u8>> {
    let operations = operations.filter(|operation| (2..=MAX_OPERATION_KEYS).contains(&operation.keys.len()));
    let distinct: HashSet<(u64, bool, Vec<usize>)> = operations
        .map(|each| (each.code_hash, each.is_batch, each.keys.iter().map(|&key| group_of[key]).collect()))
        .collect();
    let mut by_template = HashMap::<_, (usize, HashMap<&[u8], Vec<&[u8]>>)>::default();
    for (code_hash, is_batch, members) in &distinct {
        if *is_batch && members.iter().all(|&member| member == members[0]) {
            continue;
        }
        let first = &groups[members[0]];
        for word in (0..first.segments.len())
            .map(|depth| first.segment(depth))
            .filter(|word| !word.is_empty() && !has_variable(word))
        {
            let depth_in =
                |group: &KeyGroup| (0..group.segments.len()).find(|&depth| group.segment(depth) == word);
            let holders: Vec<_> = members
                .iter()
                .filter_map(|&member| Some((&groups[member], depth_in(&groups[member])?)))
                .collect();
            if holders.len() < if *is_batch { members.len() } else { 2 } {
                continue;
            }
            let without_word = |&(group, depth): &(&KeyGroup, usize)| {
                [&group.masked[..group.segments[depth].0.start], b"\0", group.after(depth)].concat()
            };
            let template = (*code_hash, members.len(), holders.iter().map(without_word).collect::<Vec<_>>());
            let is_weak_evidence = *is_batch || holders.iter().all(|&(_, depth)| depth == 0);
            let min_words = if is_weak_evidence { MIN_WEAK_PARAMETER_VALUES } else { MIN_PARAMETER_VALUES };
            let (_, words) = by_template.entry(template).or_insert((min_words, HashMap::default()));
            words.entry(word).or_default().extend(holders.iter().map(|(group, depth)| group.through(*depth)));
        }
    }
    let recurring = by_template.into_values().filter(|(min_words, words)| words.len() >= *min_words);
    recurring.flat_map(|(_, words)| words.into_values().flatten()).map(<[u8]>::to_vec).collect()
}

/// Last segments that follow several literal prefixes, like `mail` in `wait:mail`, `done:mail` and `dead:mail`.
fn recurring(groups: &[KeyGroup]) -> HashSet<Vec<u8>> {
    let mut counts = HashMap::<&[u8], usize>::default();
    for group in groups.iter().filter(|group| group.segments.len() > 1 && !has_variable(&group.masked)) {
        *counts.entry(group.segment(group.segments.len() - 1)).or_default() += 1;
    }
    counts
        .into_iter()
        .filter(|&(_, count)| count >= MIN_RECURRING_PREFIXES)
        .map(|(word, _)| word.to_vec())
        .collect()
}

struct Learner {
    groups: Vec<KeyGroup>,
    parameters: HashSet<Vec<u8>>,
    recurring: HashSet<Vec<u8>>,
}

/// One of the distinct segments that follow a prefix, with the groups that have it.
struct Sibling<'a> {
    text: &'a [u8],
    groups: Vec<&'a KeyGroup>,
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
        let is_terse = self
            .text
            .split(|byte| !byte.is_ascii_alphabetic())
            .all(|word| word.len() <= MAX_RANDOM_LETTER_RUN);
        let is_jumbled = self
            .text
            .split(|byte| !byte.is_ascii_lowercase())
            .all(|word| word.len() <= MAX_RANDOM_LETTER_RUN)
            && has(u8::is_ascii_lowercase);
        (is_terse && has_variable(self.text))
            || (is_jumbled && (has(u8::is_ascii_uppercase) || has(u8::is_ascii_digit)))
    }
}

impl Learner {
    /// Finds the variables from segment `depth` on. `members` are indexes of groups that share all earlier segments.
    fn learn(&mut self, members: Vec<usize>, depth: usize, before: Before) {
        let mut by_text = BTreeMap::<_, Vec<_>>::new();
        for &member in &members {
            by_text.entry(self.groups[member].segment(depth)).or_default().push(&self.groups[member]);
        }
        let siblings: Vec<_> = by_text.into_iter().map(|(text, groups)| Sibling { text, groups }).collect();
        let kinds: HashMap<_, _> = self
            .kinds(&siblings, depth, before)
            .into_iter()
            .map(|(text, kind)| (text.to_vec(), kind))
            .collect();

        let mut branches = BTreeMap::<_, Vec<_>>::new();
        for member in members {
            let group = &mut self.groups[member];
            group.widened[depth] = kinds.get(group.segment(depth)).copied();
            if let Some(&separator) = group.after(depth).first() {
                let text = group.widened[depth].map_or_else(
                    || group.segment(depth).to_vec(),
                    |(label, kind)| [&group.segment(depth)[..label], &[kind as u8]].concat(),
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
            siblings.iter().flat_map(|each| &each.groups).map(|group| group.after(depth)).collect()
        };
        let has_tail_in = |sibling: &Sibling<'_>, tails: &HashSet<&[u8]>| {
            sibling.groups.iter().any(|group| tails.contains(group.after(depth)))
        };
        let tokens = missed_tokens(siblings, depth);
        let words: Vec<_> = words.into_iter().filter(|word| !tokens.contains_key(word.text)).collect();

        let values = self.values(&words, depth, before);
        let value_tails = tails(&values);
        let kind_of = |id: &&Sibling<'_>| tokens.get(id.text).map(|&(_, kind)| kind).or(id.kind());
        let id_kind = match ids.iter().any(|id| has_tail_in(id, &value_tails)) {
            true => Some(Kind::Name),
            false => ids.iter().filter_map(kind_of).reduce(Kind::with),
        };
        let tokens = tokens
            .iter()
            .map(|(&text, &(label, kind))| (text, (label, id_kind.filter(|_| label == 0).unwrap_or(kind))));
        let ids = ids.iter().filter_map(|id| Some((id.text, (0, id_kind?))));
        values.iter().map(|value| (value.text, (0, Kind::Name))).chain(ids).chain(tokens).collect()
    }

    /// Those of `words` that are values of a field, and not literal text.
    fn values<'s, 'a>(
        &self,
        words: &[&'s Sibling<'a>],
        depth: usize,
        before: Before,
    ) -> Vec<&'s Sibling<'a>> {
        // For each tail (the rest of the key after this segment), the words that precede it.
        let mut by_tail = HashMap::<_, Vec<WordUse<'_>>>::default();
        for (word, group) in
            words.iter().flat_map(|&word| word.groups.iter().map(move |&group| (word, group)))
        {
            let uses = by_tail.entry(group.after(depth)).or_default();
            let is_parameter = self.parameters.contains(group.through(depth));
            match uses.last_mut().filter(|last| last.word.text == word.text) {
                Some(last) => {
                    (last.keys, last.is_parameter) =
                        (last.keys + group.keys, last.is_parameter || is_parameter)
                }
                None => uses.push(WordUse { word, keys: group.keys, types: group.types, is_parameter }),
            }
        }
        by_tail.retain(|_, uses| uses.len() > 1 && agree_in_type(uses.iter().map(|each| each.types)));
        let mut shared_names = HashMap::<_, usize>::default();
        for each in by_tail.iter().filter(|(tail, _)| starts_with_a_word(tail)).flat_map(|(_, uses)| uses) {
            *shared_names.entry(each.word.text).or_default() += 1;
        }

        let limits = before.thresholds();
        let is_common = |tail: &[u8], uses: &[WordUse<'_>]| {
            let count = |test: &dyn Fn(&WordUse<'_>) -> bool| uses.iter().filter(|each| test(each)).count();
            let leads_to_an_id = has_variable(tail) && !starts_with_a_word(tail);
            uses.len() > limits.always
                || (!leads_to_an_id
                    && count(&|each| each.keys == 1) >= limits.with_one_key.max(uses.len() / 2))
                || (starts_with_a_word(tail) && uses.len() >= limits.before_a_word)
                || count(&|each| each.word.looks_random()) >= limits.random.max(uses.len() / 2)
                || count(&|each| {
                    shared_names.get(each.word.text).is_some_and(|&names| names >= MIN_SHARED_TAILS)
                }) >= limits.with_same_parts
                || count(&|each| each.is_parameter) >= MIN_PARAMETER_VALUES
                || (before == Before::Word
                    && count(&|each| self.recurring.contains(each.word.text))
                        >= 2.max(uses.len().div_ceil(2)))
        };
        let common: HashSet<_> =
            by_tail.iter().filter(|(tail, uses)| is_common(tail, uses)).map(|(tail, _)| *tail).collect();
        let is_value = |word: &&Sibling<'_>| {
            // `page-<id>` is one slug among others, but `cache.<hash>` has many keys of its own.
            let has_many_keys = word
                .groups
                .iter()
                .any(|group| group.keys > MAX_CHANCE_KEYS && !has_variable(group.after(depth)));
            let has_own_ids = has_variable(word.text) && !word.looks_random() && has_many_keys;
            let fitting = word.groups.iter().filter(|group| common.contains(group.after(depth))).count();
            words.len() > MAX_FIXED_WORDS
                || (!has_own_ids && 2 * fitting >= word.groups.len())
                || word.groups.iter().any(|group| self.parameters.contains(group.through(depth)))
        };
        words.iter().copied().filter(is_value).collect()
    }
}

/// The keys that have one word followed by one tail.
struct WordUse<'a> {
    word: &'a Sibling<'a>,
    keys: usize,
    types: Types,
    is_parameter: bool,
}

fn starts_with_a_word(tail: &[u8]) -> bool {
    tail.iter().find(|&&byte| !mask::is_separator(byte)).is_some_and(|&byte| Kind::of_marker(byte).is_none())
}

/// Random tokens that masking missed because they happen to look like words. They are recognised by having the
/// literal prefix and the length of a sibling that was masked as a token.
fn missed_tokens<'a>(siblings: &[Sibling<'a>], depth: usize) -> HashMap<&'a [u8], Widening> {
    let (keys, length) = (
        |each: &Sibling<'_>| each.groups.iter().map(|group| group.keys).sum::<usize>(),
        |each: &Sibling<'_>| each.groups[0].segments[depth].1,
    );
    let mut found = HashMap::default();
    for token in siblings.iter().filter(|each| keys(each) > MAX_CHANCE_KEYS) {
        let Some(label) = token.text.strip_suffix(&[Kind::Token as u8]).filter(|label| !has_variable(label))
        else {
            continue;
        };
        let is_missed = |other: &&Sibling<'_>| {
            let rest = other.text.strip_prefix(label).filter(|rest| !rest.contains(&b'.'));
            rest.is_some()
                && length(other) == length(token)
                && keys(other) < keys(token)
                && other.groups.iter().all(|group| group.keys <= MAX_CHANCE_KEYS)
        };
        found.extend(
            siblings.iter().filter(is_missed).map(|missed| (missed.text, (label.len(), Kind::Token))),
        );
    }
    found
}

/// Whether most of those with a known Redis type have the same one.
fn agree_in_type(types: impl Iterator<Item = Types>) -> bool {
    let mut counts = HashMap::<_, usize>::default();
    for types in types.filter(|types| types.only().is_some()) {
        *counts.entry(types).or_default() += 1;
    }
    100 * counts.values().max().unwrap_or(&0) >= MIN_SAME_TYPE_PERCENT * counts.values().sum::<usize>()
}
