//! Strings as keys: what KEYS and ARGV hold, what concatenation makes of it, and the verdict.

use std::rc::Rc;

use keyschema_runtime::slot;

use super::{
    Problem,
    value::{Case, Piece, Value, Values},
};
use crate::{
    Schema, limits,
    model::{ArgValue, Atom, FamilyId, FieldId, Script, ScriptArg, fields_of},
    syntax::ArgType,
};

/// The slot that a script runs in.
pub(super) struct Slot<'a> {
    schema: &'a Schema,
    script: &'a Script,
    /// The fields that have one value throughout a call.
    bound: Vec<FieldId>,
    /// What the slot's keys hash, unless values can change that.
    hashed: Option<Vec<Piece>>,
}

enum Hashed<'p> {
    Tag(&'p [Piece]),
    WholeKey,
    Unknown,
}

impl<'a> Slot<'a> {
    pub fn new(schema: &'a Schema, script: &'a Script) -> Self {
        let first = &schema[script.keys[0].family];
        let bound =
            script.group.map_or_else(|| fields_of(&first.pattern), |group| schema.bound_by(&schema[group]));
        let mut this = Self { schema, script, bound, hashed: None };
        this.hashed = first.hashing.instability.is_none().then(|| this.pieces(first.hashed()));
        this
    }

    fn pieces(&self, atoms: &[Atom]) -> Vec<Piece> {
        let piece = |atom: &Atom| match *atom {
            Atom::Byte(byte) => Piece::Byte(byte),
            Atom::Field(id) => self.field(id, self.bound.contains(&id)),
        };
        atoms.iter().map(piece).collect()
    }

    fn field(&self, id: FieldId, is_bound: bool) -> Piece {
        match (self.schema[id].is_raw(), is_bound) {
            (true, _) => Piece::Any,
            (false, true) => Piece::Bound(id),
            (false, false) => Piece::Free(Some(id)),
        }
    }

    pub fn keys(&self) -> Values {
        let key = |family: FamilyId| {
            if self.hashed.is_some() {
                self.text(self.pieces(&self.schema[family].pattern))
            } else {
                Case::OnlyKey
            }
        };
        list(self.script.keys.iter().map(|each| (key(each.family), each.many)))
    }

    pub fn args(&self) -> Values {
        list(self.script.args.iter().map(|arg| (self.text(self.argument(arg)), arg.many)))
    }

    fn argument(&self, arg: &ScriptArg) -> Vec<Piece> {
        match arg.value {
            ArgValue::Field(id) => {
                let is_param =
                    |key| self.schema.unbound_in(self.script, key).contains(&(id, arg.name.clone()));
                let is_only_keys =
                    self.script.group.is_none() && !arg.many && self.script.keys.iter().any(is_param);
                vec![self.field(id, self.schema.is_supplied(self.script, arg) || is_only_keys)]
            }
            ArgValue::Plain(ArgType::Str | ArgType::Raw) => vec![Piece::Any],
            ArgValue::Plain(_) => vec![Piece::Free(None)],
            ArgValue::PrefixOf(family) => self.schema[family]
                .pattern
                .split_last()
                .map(|(_, prefix)| self.pieces(prefix))
                .unwrap_or_default(),
        }
    }

    /// The case for a string, without what cannot matter to its slot.
    fn text(&self, mut pieces: Vec<Piece>) -> Case {
        let longest = 2 * limits::PATTERN_BYTES;
        if let Some(end) = pieces
            .iter()
            .position(|&piece| piece == Piece::Any)
            .or((pieces.len() > longest).then_some(longest))
        {
            pieces.splice(end.., [Piece::Any]);
        }
        match self.hashed_in(&pieces) {
            Hashed::Tag(tag) if Some(tag) == self.hashed.as_deref() => Case::Tagged,
            _ => Case::Text(pieces.into()),
        }
    }

    pub fn concat(&self, left: &Value, right: &Value) -> Value {
        let join = |left: &Case, right: &Case| {
            let (start, end): (Rc<[Piece]>, _) = (left.pieces()?, right.pieces()?);
            let is_neutral = !start.contains(&Piece::Any) && !start.contains(&Piece::Byte(b'{'));
            let keeps_tag = *left == Case::Tagged || (*right == Case::Tagged && is_neutral);
            Some(if keeps_tag { Case::Tagged } else { self.text([&start[..], &end[..]].concat()) })
        };
        left.cases().flat_map(|left| right.cases().filter_map(move |right| join(left, right))).collect()
    }

    fn hashed_in<'p>(&self, pieces: &'p [Piece]) -> Hashed<'p> {
        let known = &pieces[..pieces.iter().position(|&piece| piece == Piece::Any).unwrap_or(pieces.len())];
        let tag = known.iter().position(|&piece| piece == Piece::Byte(b'{')).and_then(|open| {
            let rest = &known[open + 1..];
            Some(&rest[..rest.iter().position(|&piece| piece == Piece::Byte(b'}'))?])
        });
        let may_vanish = |piece: &Piece| match *piece {
            Piece::Bound(id) | Piece::Free(Some(id)) => self.schema[id].kind.may_be_empty(),
            _ => false,
        };
        match tag {
            Some(tag) if !tag.iter().all(may_vanish) => Hashed::Tag(tag),
            None | Some([]) if known.len() == pieces.len() => Hashed::WholeKey,
            _ => Hashed::Unknown,
        }
    }

    /// What is wrong with using `value` as a key, unless it is proven to be in the slot.
    pub fn problem_with(&self, value: &Value) -> Option<Problem> {
        let verdicts: Vec<_> = value.as_arguments().map(|case| self.problem_with_case(case)).collect();
        let first = verdicts.iter().flatten().next()?.clone();
        Some(if verdicts.contains(&None) {
            Problem::MixedKey
        } else if verdicts.contains(&Some(Problem::UnknownKey)) {
            Problem::UnknownKey
        } else {
            first
        })
    }

    fn problem_with_case(&self, case: &Case) -> Option<Problem> {
        if matches!(case, Case::Tagged | Case::OnlyKey) {
            return None;
        }
        let (Some(key), Some(expected)) = (case.pieces(), &self.hashed) else {
            return Some(Problem::UnknownKey);
        };
        let first = &self.schema[self.script.keys[0].family];
        // A caller who passes the right value could make these equal, so they are not shown wrong.
        let (hashed, could_be_meant) = match self.hashed_in(&key) {
            Hashed::Tag(tag) => (tag, true),
            Hashed::WholeKey => (&key[..], key.len() == 1 || !first.hashing.tagged),
            Hashed::Unknown => return Some(Problem::UnknownKey),
        };
        if hashed == expected {
            return None;
        }
        if could_be_meant && hashed.iter().any(|piece| matches!(piece, Piece::Free(_))) {
            return Some(Problem::UnknownKey);
        }
        let other_values: Vec<_> =
            self.bound.iter().filter_map(|&id| Some((id, self.schema[id].plain_values(2).pop()?))).collect();
        let atoms: Vec<_> = key
            .iter()
            .map(|piece| match *piece {
                Piece::Byte(byte) => Atom::Byte(byte),
                Piece::Bound(id) | Piece::Free(Some(id)) => Atom::Field(id),
                Piece::Free(None) | Piece::Any => Atom::Byte(b'1'),
            })
            .collect();
        let mut examples = [&[][..], &other_values]
            .into_iter()
            .map(|values| [&first.pattern, &atoms].map(|atoms| self.schema.fill(atoms, values)));
        Some(
            examples
                .find(|[ours, theirs]| slot(ours) != slot(theirs))
                .map_or(Problem::UnknownKey, Problem::OtherSlot),
        )
    }
}

/// The list of `items`, of which the last may be `many`.
fn list(items: impl Iterator<Item = (Case, bool)>) -> Values {
    let mut values = Values::default();
    for (case, many) in items {
        if many { values.rest = case.into() } else { values.fixed.push(case.into()) }
    }
    values
}
