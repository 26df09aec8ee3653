//! Finds two concrete keys that belong to one value of a group but hash to different slots.

use keyschema_runtime::slot;

use crate::{
    analysis::Description,
    model::{Atom, FieldId, fields_of},
};

/// One key for each pattern, in different slots. The fields in `bound` have the same value in both keys.
/// Other fields differ only if no counterexample is found with equal values.
pub(crate) fn counterexample(
    schema: &Description,
    patterns: [&[Atom]; 2],
    bound: &[FieldId],
) -> Option<[Vec<u8>; 2]> {
    // Keeps the search small for patterns with hundreds of fields.
    const MAX_CHANGES: usize = 64;

    let if_cross_slot = |keys: [Vec<u8>; 2]| (slot(&keys[0]) != slot(&keys[1])).then_some(keys);
    if let Some(keys) = if_cross_slot(patterns.map(|pattern| schema.example(pattern))) {
        return Some(keys);
    }
    let mut fields = fields_of(&patterns.concat());
    fields.sort_by_key(|&id| !schema[id].kind.may_be_empty());
    let with_values = |&id: &FieldId| trial_values(schema, id).into_iter().map(move |value| (id, value));
    let changes: Vec<_> = fields.iter().flat_map(with_values).take(MAX_CHANGES).collect();

    // A tag of several fields is empty only when all of them are.
    let emptied = |ids: Vec<FieldId>| {
        ids.into_iter().filter(|&id| schema[id].kind.may_be_empty()).map(|id| (id, Vec::new())).collect()
    };
    let baselines: [Vec<_>; 3] = [Vec::new(), emptied(bound.to_vec()), emptied(fields)];
    let changed = baselines.iter().flat_map(|baseline| {
        changes.iter().map(|change| [baseline.as_slice(), std::slice::from_ref(change)].concat())
    });
    let assignments: Vec<Vec<_>> = baselines.iter().cloned().chain(changed).collect();

    let with_equal_values = assignments
        .iter()
        .find_map(|values| if_cross_slot(patterns.map(|pattern| schema.fill(pattern, values))));
    with_equal_values.or_else(|| {
        let mut attempts = assignments.iter().flat_map(|values| {
            changes.iter().filter(|(id, _)| !bound.contains(id)).map(move |free| (values, free))
        });
        attempts.find_map(|(values, free)| {
            let varied = [values.as_slice(), std::slice::from_ref(free)].concat();
            if_cross_slot([schema.fill(patterns[0], values), schema.fill(patterns[1], &varied)]).or_else(
                || if_cross_slot([schema.fill(patterns[0], &varied), schema.fill(patterns[1], values)]),
            )
        })
    })
}

/// Values to try: ordinary ones, then those that can change which part of a key is hashed.
fn trial_values(schema: &Description, id: FieldId) -> Vec<Vec<u8>> {
    let awkward = ["", "}", "{a}", "{b}", "{}", "a}"]
        .into_iter()
        .filter(|value| schema[id].kind.format().accepts(value.as_bytes()));
    schema.plain_values(id, 3).into_iter().chain(awkward.map(Vec::from)).collect()
}
