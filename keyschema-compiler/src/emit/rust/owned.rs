//! The body of the function that gives all keys of one owner.

use super::{Writer, byte_string, list, optional};
use crate::{
    api::type_name,
    diagnostic::{Level, RuleId},
    model::{Atom, Family, FieldId, Piece, fields_of},
};

impl Writer<'_> {
    /// The variable `_values` has the encoded values of `fields`, among which is `owner`.
    pub(super) fn owned_keys(&self, owner: FieldId, fields: &[FieldId]) -> String {
        let schema = self.schema;
        let place = |all: &[FieldId], id| all.iter().position(|&field| field == id);
        let start = self.common_start(owner);
        let mut pieces = Vec::from_iter(Piece::split(&start).into_iter().map(Some));
        if !start.contains(&Atom::Field(owner)) {
            pieces.extend([None, Some(Piece::Field(owner))]);
        }
        let glob = pieces.into_iter().map(|piece| match piece? {
            Piece::Text(text) => Some(byte_string(&text)),
            Piece::Field(id) => place(fields, id).map(|index| format!("&_values[{index}]")),
        });
        let glob = list(glob.chain([None]).map(optional));

        // Where families may collide, a key of the owner's could also be one of any other family.
        let may_collide = schema.level(RuleId::KeyCollision) != Level::Error
            || schema.families.iter().any(|family| !schema.applies(RuleId::KeyCollision, family));
        let families: Vec<&Family> = match may_collide {
            true => schema.families.iter().filter(|family| !family.is_channel()).collect(),
            false => schema.owned_by(owner).collect(),
        };
        let forms = families.into_iter().flat_map(|family| {
            schema.forms(family).into_iter().map(move |form| {
                let (name, parts, in_form) = (type_name(family.name()), self.parts(&form), fields_of(&form));
                let places: Option<Vec<_>> = fields.iter().map(|&id| place(&in_form, id)).collect();
                let places = optional(places.map(|places| format!("&{places:?}")));
                format!("__keyschema::Form {{ family: {name:?}, parts: {parts}, places: {places} }}")
            })
        });
        format!(
            "__keyschema::owned_keys(__keyschema::glob(&[{glob}]), &_values, const {{ &[{}] }})",
            list(forms)
        )
    }

    /// What every pattern with `owner` starts with. SCAN walks the whole keyspace for each glob, so one loose glob
    /// is cheaper than one for each family.
    fn common_start(&self, owner: FieldId) -> Vec<Atom> {
        let forms = self.schema.owned_by(owner).flat_map(|family| self.schema.forms(family));
        let common = |one: Vec<Atom>, other: Vec<Atom>| {
            one.into_iter().zip(other).take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
        };
        forms.reduce(common).unwrap_or_default()
    }
}
