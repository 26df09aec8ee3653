//! Models strings as keys: what KEYS and ARGV hold, what concatenation makes of them, and whether the result
//! is in the script's slot.

use std::{cell::Cell, rc::Rc};

use keyschema_runtime::slot;

use super::{
    Problem,
    list::List,
    value::{Case, Fragment, MAX_TEXT_LEN, Role, Value},
};
use crate::{
    analysis::{Description, commands::STEERING_WORDS, proof::Instability},
    model::{
        ArgType, ArgValue, Atom, FamilyId, FieldId, FieldKind, KeySource, RedisType, Script, ScriptArg,
        fields_of,
    },
};

/// The slot that a script runs in.
pub(super) struct ScriptSlot<'a> {
    schema: &'a Description,
    script: &'a Script,
    /// The fields that have one value throughout a call.
    bound: Vec<FieldId>,
    /// The part of the slot's keys that Redis hashes. `None` if field values can change which part that is.
    hashed: Option<Vec<Fragment>>,
    /// What KEYS may hold.
    declared: Vec<(Case, Role)>,
    /// Set once the script has made a string of the slot that does not start with an entry of KEYS or ARGV.
    pub spells_key: Cell<bool>,
}

/// The part of a string that Redis hashes.
enum Hashed<'p> {
    Tag(&'p [Fragment]),
    WholeKey,
    Unknown,
}

impl<'a> ScriptSlot<'a> {
    pub fn new(schema: &'a Description, script: &'a Script) -> Self {
        let home_family = schema.home_of(script);
        let bound = script
            .group
            .map_or_else(|| fields_of(&home_family.pattern), |group| schema.bound_by(&schema[group]));
        let mut this =
            Self { schema, script, bound, hashed: None, declared: Vec::new(), spells_key: Cell::new(false) };
        this.hashed =
            Instability::of(schema, home_family).is_none().then(|| this.fragments(home_family.hashed()));
        for (index, key) in script.keys.iter().enumerate() {
            let of_families = key.families().iter().map(|&id| (Some(id), &schema[id].pattern));
            let of_pattern =
                if let KeySource::Pattern(atoms) = &key.source { Some((None, atoms)) } else { None };
            for (family, atoms) in of_families.chain(of_pattern) {
                let role = Role::Declared(index, family);
                let case = if this.hashed.is_some() {
                    this.text(this.fragments(atoms), role)
                } else {
                    Case::OnlyKey
                };
                this.declared.push((case, role));
            }
        }
        this
    }

    fn fragments(&self, atoms: &[Atom]) -> Vec<Fragment> {
        let fragment = |atom: &Atom| match *atom {
            Atom::Byte(byte) => Fragment::Byte(byte),
            Atom::Field(id) => self.field(id, self.bound.contains(&id)),
        };
        atoms.iter().map(fragment).collect()
    }

    fn field(&self, id: FieldId, is_bound: bool) -> Fragment {
        match (self.schema[id].kind.may_hold_braces(), is_bound) {
            (true, _) => Fragment::Any,
            (false, true) => Fragment::Bound(id),
            (false, false) => Fragment::Free(Some(id)),
        }
    }

    pub fn keys(&self) -> List {
        let at = |index| {
            self.declared
                .iter()
                .filter(move |(_, role)| matches!(*role, Role::Declared(declared_index, _) if declared_index == index))
        };
        list(
            self.script
                .keys
                .iter()
                .enumerate()
                .map(|(index, key)| (at(index).map(|(case, _)| case.clone()).collect(), key.many)),
        )
    }

    pub fn args(&self) -> List {
        list(self.script.args.iter().map(|arg| {
            let role =
                if let ArgValue::PrefixOf(family) = arg.value { Role::Prefix(family) } else { Role::Other };
            (self.text(self.argument(arg), role).into(), arg.many)
        }))
    }

    pub fn role_of(&self, case: &Case) -> Role {
        match case {
            Case::Tagged { role, .. } => *role,
            _ => self
                .declared
                .iter()
                .find(|(declared, _)| declared == case)
                .map_or(Role::Other, |&(_, role)| role),
        }
    }

    pub fn type_of(&self, family: FamilyId) -> Option<RedisType> {
        self.schema[family].redis_type
    }

    /// Every string that `value` may be as a command's argument, or `None` if any is unknown.
    pub fn known_strings(&self, value: &Value) -> Option<Vec<Vec<u8>>> {
        let mut strings = Vec::new();
        for case in value.as_arguments() {
            if let [Fragment::Bound(id) | Fragment::Free(Some(id))] = case.fragments()?[..]
                && let FieldKind::Enum { values } = &self.schema[id].kind
            {
                strings.extend(values.iter().map(|value| value.as_bytes().to_vec()));
            } else {
                strings.push(case.bytes()?);
            }
        }
        Some(strings)
    }

    fn argument(&self, arg: &ScriptArg) -> Vec<Fragment> {
        match arg.value {
            ArgValue::Field(id) => {
                let is_param =
                    |key| self.schema.unbound_in(self.script, key).contains(&(id, arg.name.clone()));
                let is_field_of_only_key =
                    self.script.group.is_none() && !arg.many && self.script.keys.iter().any(is_param);
                vec![self.field(id, self.schema.is_supplied(self.script, arg) || is_field_of_only_key)]
            }
            ArgValue::Plain(ArgType::Str | ArgType::Raw) => vec![Fragment::Any],
            ArgValue::Plain(_) | ArgValue::Duration(_) => vec![Fragment::Free(None)],
            ArgValue::PrefixOf(family) => self.fragments(self.schema[family].up_to_last_field()),
            ArgValue::Pattern(ref atoms) => self.fragments(atoms),
        }
    }

    /// Classifies a string as `Tagged` or `Text`, dropping the fragments that cannot affect its slot.
    fn text(&self, mut fragments: Vec<Fragment>, role: Role) -> Case {
        if let Some(end) = fragments
            .iter()
            .position(|&fragment| fragment == Fragment::Any)
            .or((fragments.len() > MAX_TEXT_LEN).then_some(MAX_TEXT_LEN))
        {
            fragments.splice(end.., [Fragment::Any]);
        }
        match self.hashed_in(&fragments) {
            Hashed::Tag(tag) if Some(tag) == self.hashed.as_deref() => {
                let end =
                    fragments.iter().position(|&fragment| fragment == Fragment::Byte(b'{')).unwrap_or(0)
                        + tag.len();
                Case::Tagged {
                    may_steer: self.may_spell_keyword(&fragments),
                    may_hold_nul: self.may_hold_nul(&fragments[..=end]),
                    role,
                }
            }
            _ => Case::Text(fragments.into()),
        }
    }

    pub fn concat(&self, left: &Value, right: &Value) -> Value {
        let join = |left: &Case, right: &Case| {
            let (start, end): (Rc<[Fragment]>, _) = (left.fragments()?, right.fragments()?);
            let cannot_open_tag = !start.contains(&Fragment::Any) && !start.contains(&Fragment::Byte(b'{'));
            let joined = [&start[..], &end[..]].concat();
            let joined = match (left, right) {
                (Case::Tagged { .. } | Case::OnlyKey, _) if end.is_empty() => left.clone(),
                (_, Case::Tagged { .. } | Case::OnlyKey) if start.is_empty() => right.clone(),
                (&Case::Tagged { may_steer, may_hold_nul, role }, _) => {
                    let is_one_value = matches!(right, Case::Unknown | Case::Integer(_))
                        || matches!(end[..], [Fragment::Bound(_) | Fragment::Free(_)]);
                    let role = match role {
                        Role::Prefix(family) if is_one_value => Role::Member(family),
                        _ => Role::Other,
                    };
                    Case::Tagged { may_steer, may_hold_nul, role }
                }
                (_, &Case::Tagged { may_hold_nul, .. }) if cannot_open_tag => Case::Tagged {
                    may_steer: self.may_spell_keyword(&joined),
                    may_hold_nul: may_hold_nul || self.may_hold_nul(&start),
                    role: Role::Other,
                },
                _ => self.text(joined, Role::Other),
            };
            if matches!(joined, Case::Tagged { .. })
                && !matches!(left, Case::Tagged { .. })
                && !start.is_empty()
            {
                self.spells_key.set(true);
            }
            Some(joined)
        };
        left.cases().flat_map(|left| right.cases().filter_map(move |right| join(left, right))).collect()
    }

    /// Whether `%s`, which stops at a NUL byte, may cut off a part of `case` that the proof relies on.
    pub fn is_cut_by_nul(&self, case: &Case) -> bool {
        match case {
            Case::Tagged { may_hold_nul, .. } => *may_hold_nul,
            Case::Text(text) => self.may_hold_nul(text),
            _ => *case == Case::OnlyKey,
        }
    }

    /// Whether `text` may contain a NUL byte, not counting `Fragment::Any`.
    fn may_hold_nul(&self, text: &[Fragment]) -> bool {
        text.iter().any(|fragment| match *fragment {
            Fragment::Byte(byte) => byte == 0,
            Fragment::Bound(id) | Fragment::Free(Some(id)) => self.schema.alphabet(id).contains(0),
            Fragment::Free(None) | Fragment::Any => false,
        })
    }

    /// Whether a server that searches a command for keys could take `case` for a keyword.
    pub fn may_steer(&self, case: &Case) -> bool {
        match case {
            Case::Tagged { may_steer, .. } => *may_steer,
            _ => case.fragments().is_some_and(|text| self.may_spell_keyword(&text)),
        }
    }

    fn may_spell_keyword(&self, text: &[Fragment]) -> bool {
        // The server's comparison ends at a NUL byte, so what follows one does not count.
        let ended = [text, &[Fragment::Byte(0)]].concat();
        STEERING_WORDS.iter().any(|word| self.may_start_with(&ended, &[word.as_bytes(), &[0]].concat()))
    }

    /// Whether `text` may start with `start`, in any letter case.
    fn may_start_with(&self, text: &[Fragment], start: &[u8]) -> bool {
        // Bit `n` is set if the text so far may be the first `n` bytes of `start`.
        let mut matched = 1_u32;
        for fragment in text {
            let mut extended = if matches!(fragment, Fragment::Byte(_)) { 0 } else { matched };
            for (at, &byte) in start.iter().enumerate() {
                let may_be = |byte| match *fragment {
                    Fragment::Byte(literal) => literal == byte,
                    Fragment::Bound(id) | Fragment::Free(Some(id)) => self.schema.alphabet(id).contains(byte),
                    // No number, address or UUID holds a keyword or a part that could complete one.
                    Fragment::Free(None) => false,
                    Fragment::Any => true,
                };
                let before = if matches!(fragment, Fragment::Byte(_)) { matched } else { extended };
                extended |=
                    u32::from(before >> at & 1 == 1 && (may_be(byte) || may_be(byte.to_ascii_lowercase())))
                        << (at + 1);
            }
            matched = extended;
            if matched == 0 || matched >> start.len() == 1 {
                break;
            }
        }
        matched >> start.len() == 1
    }

    fn hashed_in<'p>(&self, fragments: &'p [Fragment]) -> Hashed<'p> {
        let known = &fragments
            [..fragments.iter().position(|&fragment| fragment == Fragment::Any).unwrap_or(fragments.len())];
        let tag = known.iter().position(|&fragment| fragment == Fragment::Byte(b'{')).and_then(|open| {
            let rest = &known[open + 1..];
            Some(&rest[..rest.iter().position(|&fragment| fragment == Fragment::Byte(b'}'))?])
        });
        let may_be_empty = |fragment: &Fragment| match *fragment {
            Fragment::Bound(id) | Fragment::Free(Some(id)) => self.schema[id].kind.may_be_empty(),
            _ => false,
        };
        match tag {
            Some(tag) if !tag.iter().all(may_be_empty) => Hashed::Tag(tag),
            None | Some([]) if known.len() == fragments.len() => Hashed::WholeKey,
            _ => Hashed::Unknown,
        }
    }

    /// The problem with using `value` as a key. `None` if it is proven to be in the slot.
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
        if matches!(case, Case::Tagged { .. } | Case::OnlyKey) {
            return None;
        }
        let (Some(key), Some(expected)) = (case.fragments(), &self.hashed) else {
            return Some(Problem::UnknownKey);
        };
        let home_family = self.schema.home_of(self.script);
        // If a free value could equal what the slot hashes, the key is unknown rather than provably wrong.
        let (hashed, may_match_slot) = match self.hashed_in(&key) {
            Hashed::Tag(tag) => (tag, true),
            Hashed::WholeKey => (&key[..], key.len() == 1 || !home_family.is_tagged()),
            Hashed::Unknown => return Some(Problem::UnknownKey),
        };
        if hashed == expected {
            if self.role_of(case) == Role::Other {
                self.spells_key.set(true);
            }
            return None;
        }
        if may_match_slot && hashed.iter().any(|fragment| matches!(fragment, Fragment::Free(_))) {
            return Some(Problem::UnknownKey);
        }
        let other_values = self.schema.other_values(&self.bound);
        let atoms: Vec<_> = key
            .iter()
            .map(|fragment| match *fragment {
                Fragment::Byte(byte) => Atom::Byte(byte),
                Fragment::Bound(id) | Fragment::Free(Some(id)) => Atom::Field(id),
                Fragment::Free(None) | Fragment::Any => Atom::Byte(b'1'),
            })
            .collect();
        let mut examples = [&[][..], &other_values]
            .into_iter()
            .map(|values| [&home_family.pattern, &atoms].map(|atoms| self.schema.fill(atoms, values)));
        Some(
            examples
                .find(|[in_slot, used]| slot(in_slot) != slot(used))
                .map_or(Problem::UnknownKey, Problem::OtherSlot),
        )
    }
}

/// Builds KEYS or ARGV from `(value, is_many)` pairs. Only the last may be `many`, and repeats any number of
/// times.
fn list(items: impl Iterator<Item = (Value, bool)>) -> List {
    let (single, many): (Vec<_>, Vec<_>) = items.partition(|(_, many)| !many);
    let more = many.into_iter().map(|(value, _)| value).next().unwrap_or_default();
    List::any_number_of(more).after(single.into_iter().map(|(value, _)| value))
}
