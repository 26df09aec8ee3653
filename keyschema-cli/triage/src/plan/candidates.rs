//! The tags that a plan may try: on an id that families share, or a constant one on fixed keys.

use std::collections::{BTreeMap, BTreeSet};

use keyschema_runtime::__private::tag;
use petgraph::unionfind::UnionFind;

use crate::{
    layout::{Family, FamilyId, Id, IdIndex, Layout, Source},
    operation::Substitute,
    shapes::{Kind, mask::is_separator},
    source::without_braces,
};

/// Bounds the candidates for one id that copy a tag already in use, since each is replayed.
const MAX_EXISTING_TAGS: usize = 4;

/// A family's literal texts, with the braces in.
pub type Texts = Vec<Vec<u8>>;

/// One hash tag, and the new texts of the families that get it.
#[derive(Clone)]
pub struct Tagging {
    /// The id that becomes the tag. `None` for a constant.
    pub id: Option<IdIndex>,
    pub families: BTreeMap<FamilyId, Texts>,
}

/// The candidates for each id that makes a good tag.
pub fn by_ids(layout: &Layout<'_>) -> Vec<Tagging> {
    let usable = layout.ids.iter_enumerated().filter(|(_, id)| makes_a_tag(id, layout));
    usable.flat_map(|(index, id)| tags_by(index, id, layout)).collect()
}

/// One candidate for each set of fixed keys that must change together.
pub fn by_constants(layout: &Layout<'_>) -> Vec<Tagging> {
    let is_fixed = |family: &Family| {
        is_renamable(family) && family.pattern.fields.len() == usize::from(family.is_serialized())
    };
    let (mut sets, mut members) = (UnionFind::new(layout.families.len()), BTreeSet::<FamilyId>::new());
    for op in layout.ops.iter().filter(|op| {
        op.is_about_slots() && (op.failure.is_none() || op.substitute() != Some(Substitute::Batch))
    }) {
        let families = || op.keys.iter().map(|&key| layout.keys[key].family);
        if families().all(|family| is_fixed(&layout.families[family])) {
            members.extend(families());
            for (one, next) in families().zip(families().skip(1)) {
                sets.union(one.index(), next.index());
            }
        }
    }
    let mut by_set = BTreeMap::<_, Vec<_>>::new();
    for family in members {
        by_set.entry(sets.find(family.index())).or_default().push(family);
    }
    by_set.into_values().map(|families| constant_tag(&families, layout)).collect()
}

pub fn is_renamable(family: &Family) -> bool {
    family.pattern.owner.is_none() && family.pattern.source != Source::Value && family.pattern.texts != [b""]
}

fn makes_a_tag(id: &Id, layout: &Layout<'_>) -> bool {
    let is_poor =
        id.fields.iter().any(|&(family, field)| layout.families[family].pattern.fields[field].makes_poor_tag);
    id.is_shared && !id.is_constant && !id.follows_clock && !is_poor && id.kind < Kind::Bytes
}

/// The candidate tags for `id`: those that a family already has, its whole segment (`{u<id>}`), and `{<id>}`.
fn tags_by(index: IdIndex, id: &Id, layout: &Layout<'_>) -> Vec<Tagging> {
    let around = |is_bound: fn(u8) -> bool| {
        id.fields.iter().map(move |&(family, field)| {
            let texts = &layout.families[family].pattern.texts;
            (
                texts[field].rsplit(|&byte| is_bound(byte)).next().unwrap_or_default(),
                texts[field + 1].split(|&byte| is_bound(byte)).next().unwrap_or_default(),
            )
        })
    };
    let has_tag = id
        .fields
        .iter()
        .map(|&(family, field)| &layout.families[family].pattern.texts[field..])
        .map(|texts| texts[0].contains(&b'{') && texts[1].contains(&b'}'));
    let present = around(|byte| b"{}".contains(&byte))
        .zip(has_tag)
        .filter_map(|(margins, has_tag)| has_tag.then_some(margins));
    let segments: BTreeSet<_> = around(is_separator).collect();
    let mut margins: Vec<_> = present.collect::<BTreeSet<_>>().into_iter().take(MAX_EXISTING_TAGS).collect();
    margins.extend(segments.first().filter(|_| segments.len() == 1));
    margins.push((b"", b""));
    margins.dedup();

    let tagged = |(before, after): (&[u8], &[u8]), family: &Family, field: usize| {
        let mut texts: Texts = family.pattern.texts.iter().map(|text| without_braces(text)).collect();
        texts[field] = [texts[field].strip_suffix(before)?, b"{", before].concat();
        texts[field + 1] = [after, b"}", texts[field + 1].strip_prefix(after)?].concat();
        // A binary value before the tag could hold a brace.
        let is_stable = family.ids[..field].iter().all(|&earlier| layout.ids[earlier].kind != Kind::Bytes);
        (is_renamable(family) && is_stable).then_some(texts)
    };
    let tagging = |margins| {
        let families = id
            .fields
            .iter()
            .filter_map(|&(family, field)| Some((family, tagged(margins, &layout.families[family], field)?)));
        Tagging { id: Some(index), families: families.collect() }
    };
    margins.into_iter().map(tagging).collect()
}

/// A tag that one of the fixed keys has, or else the last word that they all start with. That is never a first word
/// which other keys have too, as an application's prefix is. It is also offered to the other families under that word.
fn constant_tag(families: &[FamilyId], layout: &Layout<'_>) -> Tagging {
    let text = |family: FamilyId| {
        let family = &layout.families[family];
        &family.pattern.texts[usize::from(family.is_serialized())][..]
    };
    let bare = BTreeMap::from_iter(families.iter().map(|&family| (family, without_braces(text(family)))));
    let first = &bare[&families[0]];
    let ends = Vec::from_iter((1..=first.len()).filter(|&end| {
        !is_separator(first[end - 1]) && first.get(end).is_none_or(|&byte| is_separator(byte))
    }));
    let is_under = |text: &[u8], end: usize| {
        text.starts_with(&first[..end]) && text.get(end).is_none_or(|&byte| is_separator(byte))
    };
    let mut common = ends.iter().take_while(|&&end| bare.values().all(|text| is_under(text, end))).count();
    let others = || {
        layout
            .families
            .indices()
            .filter(|family| !bare.contains_key(family) && is_renamable(&layout.families[*family]))
    };
    let is_shared_prefix =
        common == 1 && ends.len() > 1 && others().any(|other| is_under(text(other), ends[0]));
    common += usize::from(is_shared_prefix);
    let end = ends.get(common.max(1) - 1).copied().unwrap_or(0);
    let start = first[..end].iter().rposition(|&byte| is_separator(byte)).map_or(0, |at| at + 1);
    let (before, word) = match families.iter().find_map(|&family| tag(text(family))) {
        Some(word) => (&[][..], word),
        None => (&first[..start], if end > 0 { &first[start..end] } else { b"shared" }),
    };

    let tagged = |family: FamilyId| {
        let (mut texts, bare) = (layout.families[family].pattern.texts.clone(), without_braces(text(family)));
        if tag(text(family)) != Some(word) {
            let rest = bare.strip_prefix(before).unwrap_or(&bare);
            let own =
                rest.strip_prefix(word).filter(|rest| rest.first().is_none_or(|&byte| is_separator(byte)));
            let rest = own.map_or_else(|| [b":", rest].concat(), <[u8]>::to_vec);
            texts[usize::from(layout.families[family].is_serialized())] =
                [before, b"{", word, b"}", &rest].concat();
        }
        (family, texts)
    };
    let siblings = others()
        .filter(|&other| !before.is_empty() && is_under(text(other), end) && !text(other).contains(&b'{'));
    Tagging { id: None, families: families.iter().copied().chain(siblings).map(tagged).collect() }
}
