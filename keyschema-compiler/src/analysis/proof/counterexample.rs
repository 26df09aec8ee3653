//! Two concrete keys of one group value in different slots.

use keyschema_runtime::slot;

use crate::{
    analysis::Description,
    model::{Atom, FieldId, fields_of},
};

/// A key of each pattern, in different slots. The fields in `bound` have one value in both, and so
/// have all others if that is enough.
pub(crate) fn counterexample(
    schema: &Description,
    patterns: [&[Atom]; 2],
    bound: &[FieldId],
) -> Option<[Vec<u8>; 2]> {
    // Keeps the search small for patterns with hundreds of fields.
    const MAX_CHANGES: usize = 64;

    let apart = |keys: [Vec<u8>; 2]| (slot(&keys[0]) != slot(&keys[1])).then_some(keys);
    if let Some(keys) = apart(patterns.map(|pattern| schema.example(pattern))) {
        return Some(keys);
    }
    let mut fields = fields_of(&patterns.concat());
    fields.sort_by_key(|&id| !schema[id].kind.may_be_empty());
    let with_values = |&id: &FieldId| trial_values(schema, id).into_iter().map(move |value| (id, value));
    let changes: Vec<_> = fields.iter().flat_map(with_values).take(MAX_CHANGES).collect();

    // A tag of several fields vanishes only when all of them do.
    let emptied = |ids: Vec<FieldId>| {
        ids.into_iter().filter(|&id| schema[id].kind.may_be_empty()).map(|id| (id, Vec::new())).collect()
    };
    let starts: [Vec<_>; 3] = [Vec::new(), emptied(bound.to_vec()), emptied(fields)];
    let changed = starts.iter().flat_map(|start| {
        changes.iter().map(|change| [start.as_slice(), std::slice::from_ref(change)].concat())
    });
    let shared: Vec<Vec<_>> = starts.iter().cloned().chain(changed).collect();

    let with_equal_values =
        shared.iter().find_map(|values| apart(patterns.map(|pattern| schema.fill(pattern, values))));
    with_equal_values.or_else(|| {
        let mut attempts = shared.iter().flat_map(|values| {
            changes.iter().filter(|(id, _)| !bound.contains(id)).map(move |free| (values, free))
        });
        attempts.find_map(|(values, free)| {
            let own = [values.as_slice(), std::slice::from_ref(free)].concat();
            apart([schema.fill(patterns[0], values), schema.fill(patterns[1], &own)])
                .or_else(|| apart([schema.fill(patterns[0], &own), schema.fill(patterns[1], values)]))
        })
    })
}

/// Values to try: plain ones, then those that upset tags.
fn trial_values(schema: &Description, id: FieldId) -> Vec<Vec<u8>> {
    let awkward = ["", "}", "{a}", "{b}", "{}", "a}"]
        .into_iter()
        .filter(|value| schema[id].kind.format().accepts(value.as_bytes()));
    schema.plain_values(id, 3).into_iter().chain(awkward.map(Vec::from)).collect()
}
