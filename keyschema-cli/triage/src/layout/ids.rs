//! Finds the fields of different families that hold the same id.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;

use super::{Family, FamilyId, IdIndex, Key, KeyId, SampledOp, Source};
use crate::shapes::{Kind, mask};

/// An id with fewer values than this would put its keys in only a few slots.
const MIN_FINE_VALUES: usize = 16;
/// A single value is taken for a constant once it is in this many keys of a family, or in this many fields.
const MIN_CONSTANT_KEYS: usize = 4;
const MIN_CONSTANT_FIELDS: usize = 9;
/// Unix times from September 2020 to May 2033.
const PLAUSIBLE_UNIX_SECONDS: std::ops::Range<f64> = 1.6e9..2.0e9;
/// Timestamps in one capture lie close together, unlike other large ids.
const MAX_TIME_SPAN_SECONDS: f64 = 2.0 * 86400.0;
/// Bounds the pairs of fields that one value in one operation gives.
const MAX_FIELDS_PER_VALUE: usize = 8;
/// Numbers with a smaller mean gap are a counter, and unrelated counters overlap.
const MAX_COUNTER_GAP: u64 = 4;
/// Shorter values are often equal by chance.
const MIN_DISTINCTIVE_LEN: usize = 3;

/// One id, in all the fields that hold it.
pub struct Id {
    pub fields: Vec<FieldRef>,
    /// The narrowest kind that covers its values.
    pub kind: Kind,
    /// The number of distinct values among the sampled keys.
    pub values: usize,
    /// Some operation uses two keys with the same value of it.
    pub is_shared: bool,
    /// It has few values, each in several keys, as a region has.
    pub is_coarse: bool,
    /// It has one value in many keys, as a version has.
    pub is_constant: bool,
    /// Its values are dates or timestamps.
    pub follows_clock: bool,
    /// Every value is written as a field of its kind would write it.
    pub is_canonical: bool,
    /// A bit set of the ASCII bytes that occur in its values.
    pub alphabet: u128,
}

/// A field, as its family and its position among that family's fields.
pub type FieldRef = (FamilyId, usize);

type Families = IndexVec<FamilyId, Family>;
type Keys<'k> = IndexVec<KeyId, Key<'k>>;

/// Finds the ids, and notes in `families` which one each field holds. Below, a field is an index into `fields`.
pub fn unify(families: &mut Families, keys: &Keys<'_>, ops: &[SampledOp<'_>]) -> IndexVec<IdIndex, Id> {
    let fields: Vec<FieldRef> = (families.iter_enumerated())
        .flat_map(|(id, family)| (0..family.pattern.fields.len()).map(move |field| (id, field)))
        .collect();
    let together = equal_in_operations(families, keys, ops, &fields);
    let mut classes = UnionFind::new(fields.len());
    let mut holders: Vec<BTreeSet<FamilyId>> = fields.iter().map(|&(family, _)| [family].into()).collect();
    let links = named_alike(families, &fields)
        .into_iter()
        .chain(together.iter().copied())
        .chain(overlapping(families, keys, &fields));
    for (one, other) in links {
        let (one, other) = (classes.find_mut(one), classes.find_mut(other));
        // In `follows:<a>:<b>` both are users, but two fields.
        if holders[one].is_disjoint(&holders[other]) && classes.union(one, other) {
            let root = classes.find_mut(one);
            let joined = std::mem::take(&mut holders[if root == one { other } else { one }]);
            holders[root].extend(joined);
        }
    }

    let mut members = BTreeMap::<_, Vec<_>>::new();
    for (index, &field) in fields.iter().enumerate() {
        members.entry(classes.find_mut(index)).or_default().push(field);
    }
    let shared: HashSet<_> =
        together.iter().flat_map(|&(one, other)| [one, other]).map(|field| classes.find(field)).collect();
    for family in families.iter_mut() {
        family.ids = vec![IdIndex::new(0); family.pattern.fields.len()];
    }
    for (id, holders) in members.values().enumerate() {
        for &(family, field) in holders {
            families[family].ids[field] = IdIndex::new(id);
        }
    }
    members
        .into_iter()
        .map(|(root, fields)| describe(fields, shared.contains(&root), families, keys))
        .collect()
}

pub fn values<'k>(family: &Family, field: usize, keys: &Keys<'k>) -> HashSet<&'k [u8]> {
    family.keys.iter().map(|&key| keys[key].value(field)).collect()
}

fn describe(fields: Vec<FieldRef>, is_shared: bool, families: &Families, keys: &Keys<'_>) -> Id {
    let all: HashSet<_> =
        fields.iter().flat_map(|&(family, field)| values(&families[family], field, keys)).collect();
    // `None` if a schema or a library names one of the fields, whose kind must then come from the values.
    let learnt_kinds: Option<Vec<Kind>> = fields
        .iter()
        .map(|&(family, field)| &families[family].pattern.fields[field])
        .map(|field| field.name.is_none().then_some(field.kind))
        .collect();
    let of_value = |value: &&[u8]| match str::from_utf8(value) {
        Ok(text) if !text.is_empty() && !text.contains(['{', '}']) => {
            Kind::of_whole(value).unwrap_or(Kind::Name)
        }
        _ => Kind::Bytes,
    };
    let kind = match learnt_kinds {
        Some(kinds) => kinds.into_iter().reduce(Kind::with),
        None => all.iter().map(of_value).collect::<BTreeSet<_>>().into_iter().reduce(Kind::with),
    };
    let kind = kind.unwrap_or(Kind::Name);
    let most_keys = fields.iter().map(|&(family, _)| families[family].keys.len()).max().unwrap_or(0);
    Id {
        kind,
        values: all.len(),
        is_shared,
        is_coarse: all.len() < MIN_FINE_VALUES && most_keys >= 2 * all.len(),
        is_constant: all.len() == 1
            && (most_keys >= MIN_CONSTANT_KEYS || fields.len() >= MIN_CONSTANT_FIELDS),
        follows_clock: kind == Kind::Date
            || (kind == Kind::Id && (are_times(&all) || all.iter().all(|value| is_compact_date(value)))),
        is_canonical: all.iter().all(|value| mask::is_canonical(kind, value)),
        alphabet: all
            .iter()
            .flat_map(|value| value.iter())
            .filter(|byte| byte.is_ascii())
            .fold(0, |bits, &byte| bits | 1 << byte),
        fields,
    }
}

/// As `20261210`, with or without the hour, the minute and the second.
fn is_compact_date(digits: &[u8]) -> bool {
    let limits = [20..=20, 0..=99, 1..=12, 1..=31, 0..=23, 0..=59, 0..=59];
    let is_within = |(pair, limit): (&[u8], std::ops::RangeInclusive<u8>)| {
        crate::capture::number(pair).is_some_and(|number| limit.contains(&number))
    };
    matches!(digits.len(), 8 | 10 | 12 | 14) && digits.chunks(2).zip(limits).all(is_within)
}

/// Whether all are Unix times within two days, in seconds, milliseconds or minutes.
fn are_times(values: &HashSet<&[u8]>) -> bool {
    let numbers: Option<BTreeSet<u64>> = values.iter().map(|value| crate::capture::number(value)).collect();
    let Some((&first, &last)) = numbers.as_ref().and_then(|numbers| numbers.first().zip(numbers.last()))
    else {
        return false;
    };
    [1.0, 1e-3, 60.0].iter().any(|seconds| {
        PLAUSIBLE_UNIX_SECONDS.contains(&(first as f64 * seconds))
            && (last - first) as f64 * seconds < MAX_TIME_SPAN_SECONDS
    })
}

/// Pairs of fields that have the same name in a schema, or in one library.
fn named_alike(families: &Families, fields: &[FieldRef]) -> Vec<(usize, usize)> {
    let mut first = HashMap::default();
    let link = |(index, &(family, field)): (usize, &FieldRef)| {
        let pattern = &families[family].pattern;
        let owner = pattern.owner.filter(|_| !matches!(pattern.source, Source::Schema(_)));
        Some((*first.entry((owner, pattern.fields[field].name.as_ref()?)).or_insert(index), index))
    };
    fields.iter().enumerate().filter_map(link).collect()
}

/// Pairs of fields that are equal in at least half of the operations with both their families, the most frequent first.
fn equal_in_operations(
    families: &Families,
    keys: &Keys<'_>,
    ops: &[SampledOp<'_>],
    fields: &[FieldRef],
) -> Vec<(usize, usize)> {
    let (mut equal, mut ops_of) = (BTreeMap::<_, usize>::new(), index_vec![Vec::new(); families.len()]);
    for (number, op) in ops.iter().enumerate().filter(|(_, op)| op.keys.len() > 1) {
        let (mut by_value, mut pairs) =
            (HashMap::<_, Vec<(KeyId, usize)>>::default(), HashMap::<_, HashSet<_>>::default());
        let mut values_of = HashMap::<_, HashSet<_>>::default();
        for &key in &op.keys {
            ops_of[keys[key].family].push(number);
            let first_field = fields.partition_point(|&(family, _)| family < keys[key].family);
            for (field, id) in (0..keys[key].values.len()).zip(first_field..) {
                let earlier = by_value.entry(keys[key].value(field)).or_default();
                values_of.entry(id).or_default().insert(keys[key].value(field));
                for &(_, other) in earlier.iter().filter(|&&(other_key, _)| other_key != key) {
                    pairs.entry((other.min(id), other.max(id))).or_default().insert(keys[key].value(field));
                }
                if earlier.len() < MAX_FIELDS_PER_VALUE && earlier.iter().all(|&(_, other)| other != id) {
                    earlier.push((key, id));
                }
            }
        }
        // Among many values of one field, one is soon equal to another field's by chance.
        for ((one, other), common) in pairs {
            let is_telling = 2 * common.len() >= values_of[&one].len().max(values_of[&other].len());
            *equal.entry((one, other)).or_default() += usize::from(is_telling);
        }
    }
    let with_both = |one: FamilyId, other: FamilyId| {
        let runs = ops_of[one].chunk_by(usize::eq);
        runs.filter(
            |run| if one == other { run.len() > 1 } else { ops_of[other].binary_search(&run[0]).is_ok() },
        )
        .count()
    };
    let mut links: Vec<_> = equal
        .into_iter()
        .filter(|&((one, other), count)| count > 0 && 2 * count >= with_both(fields[one].0, fields[other].0))
        .collect();
    links.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    links.into_iter().map(|(pair, _)| pair).collect()
}

/// Pairs of learnt fields of which one has most values of the other. Short values and counters are equal by chance.
fn overlapping(families: &Families, keys: &Keys<'_>, fields: &[FieldRef]) -> Vec<(usize, usize)> {
    let (mut first, mut common, mut sizes) =
        (HashMap::default(), BTreeMap::<_, usize>::new(), vec![0; fields.len()]);
    for (index, &(family, field)) in fields
        .iter()
        .enumerate()
        .filter(|&(_, &(family, field))| families[family].pattern.fields[field].name.is_none())
    {
        let own = values(&families[family], field, keys);
        let numbers: BTreeSet<u64> = own.iter().filter_map(|value| crate::capture::number(value)).collect();
        if numbers
            .first()
            .zip(numbers.last())
            .is_some_and(|(least, most)| most - least < MAX_COUNTER_GAP * numbers.len() as u64)
        {
            continue;
        }
        sizes[index] = own.len();
        for value in own.into_iter().filter(|value| value.len() >= MIN_DISTINCTIVE_LEN) {
            *common.entry((*first.entry(value).or_insert(index), index)).or_default() += 1;
        }
    }
    let is_link = |&((one, other), count): &((usize, usize), usize)| {
        one != other && count >= 2 && 2 * count >= sizes[one].min(sizes[other])
    };
    common.into_iter().filter(is_link).map(|(pair, _)| pair).collect()
}
