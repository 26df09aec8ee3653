//! Works out the API of a schema.

use std::collections::BTreeMap;

use super::{
    Action, Function, Glob, Member, MemberKind, Name, Param, ParamType, Receiver, Scalar, Segment, Subject,
    Template, Type,
    names::{PREFIX, owner_name, spread_name, type_name},
};
use crate::{
    model::{
        Atom, Family, Field, FieldId, FieldKind, Group, GroupId, Pattern, Piece, Schema, Ttl, fields_of,
    },
    text::pascal_case,
};

/// The prefix's type, the enums, the families, the co-located groups, the spread types of hot ones, the
/// choices of scripts, and the owners of keys.
pub(crate) fn types(schema: &Schema) -> Vec<Type<'_>> {
    let in_prefix = Scope::of_prefix(schema);
    let (mut group_scripts, mut family_scripts) =
        (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for script in &schema.scripts {
        match script.group {
            Some(id) => {
                group_scripts.entry(id).or_default().push(Scope::of_group(schema, &schema[id]).script(script))
            }
            None => family_scripts
                .entry(schema.home_of(script).name())
                .or_default()
                .push(in_prefix.script(script)),
        }
    }
    let mut types: Vec<_> =
        prefix(schema).into_iter().chain(schema.fields.iter().filter_map(enumeration)).collect();
    for declared in &schema.families {
        let mut family = family(&in_prefix, declared);
        family.members.extend(family_scripts.remove(declared.name()).unwrap_or_default());
        types.push(family);
    }
    for (id, declared) in (0..).map(GroupId).zip(&schema.groups).filter(|(_, group)| group.colocate) {
        let mut group = group(&in_prefix, declared);
        group.members.extend(group_scripts.remove(&id).unwrap_or_default());
        types.push(group);
    }
    types.extend(schema.groups.iter().filter(|group| group.hot).map(|group| spread(schema, group)));
    types.extend(schema.scripts.iter().flat_map(|script| super::scripts::choices(schema, script)));
    let owners = (0..).map(FieldId).zip(&schema.fields).filter(|(_, field)| field.owns_keys);
    types.extend(owners.map(|(id, _)| owner(&in_prefix, id)));
    types
}

fn owner<'a>(in_prefix: &Scope<'a>, id: FieldId) -> Type<'a> {
    let (schema, field) = (in_prefix.schema, &in_prefix.schema[id]);
    let fields = fields_of(&[&schema.prefix[..], &[Atom::Field(id)]].concat());
    let action = Action::Owned { owner: id, values: in_prefix.values_of(&fields), fields };
    Type {
        name: Name::from(&field.name, owner_name),
        subject: Subject::Owner(field),
        held: Vec::new(),
        members: vec![in_prefix.function(Name::own("of"), &[id], action)],
    }
}

fn prefix(schema: &Schema) -> Option<Type<'_>> {
    let held = fields_of(&schema.prefix);
    let empty_scope = Scope { schema, receiver: Receiver::None, held: Vec::new() };
    (!held.is_empty()).then(|| {
        let new =
            empty_scope.function(Name::own("new"), &held, Action::Construct(empty_scope.values_of(&held)));
        Type { name: Name::own(PREFIX), subject: Subject::Prefix, held, members: vec![new] }
    })
}

fn enumeration(field: &Field) -> Option<Type<'_>> {
    let FieldKind::Enum { values } = &field.kind else { return None };
    let variants = field.value_names.iter().zip(values);
    let members = variants.map(|(name, value)| Member {
        name: Name::from(name, pascal_case),
        kind: MemberKind::Variant(value),
    });
    Some(Type {
        name: Name::from(&field.name, type_name),
        subject: Subject::Enum(field),
        held: Vec::new(),
        members: members.collect(),
    })
}

fn family<'a>(scope: &Scope<'a>, family: &'a Family) -> Type<'a> {
    let (is_hot, mut members) = (scope.schema.is_hot(family), Vec::new());
    if let Some(Ttl::Fixed(ttl)) = family.ttl {
        members.push(Member { name: Name::own("TTL"), kind: MemberKind::Ttl(ttl) });
    }
    // Only a group value knows whether its tenant is hot.
    if !is_hot {
        members.push(scope.key(Name::own("key"), family, family.pattern.clone()));
    }
    let forms = scope.schema.forms(family).iter().map(|form| scope.template(form)).collect();
    let fields = scope.params(&fields_of(&family.pattern));
    members.push(scope.function(Name::own("parse"), &[], Action::Parse { forms, fields }));

    let (pattern, tag) = (&family.pattern, &family.hashed_part.range);
    let glob = match is_hot && family.is_tagged() {
        // A wildcard instead of each brace matches both the tagged and the spread keys.
        true => [&pattern[..tag.start - 1], family.hashed(), &pattern[tag.end + 1..]]
            .map(|part| scope.glob(part))
            .join(&None),
        false => scope.glob(pattern),
    };
    members.push(scope.function(Name::own("scan_pattern"), &[], Action::ScanPattern(glob)));
    Type {
        name: Name::from(&family.name, type_name),
        subject: Subject::Family(family),
        held: Vec::new(),
        members,
    }
}

fn group<'a>(in_prefix: &Scope<'a>, group: &'a Group) -> Type<'a> {
    let scope = Scope::of_group(in_prefix.schema, group);
    let held = in_prefix.values_of(&scope.held);
    let (name, action) = match group.hot {
        true => ("place", Action::Place { held, spread: spread_name(&group.name.value) }),
        false => ("new", Action::Construct(held)),
    };
    let slot = Action::Slot(scope.template(scope.schema.hashed_by(group)));
    let mut members = vec![
        in_prefix.function(Name::own(name), &scope.held, action),
        scope.function(Name::own("slot"), &[], slot),
    ];
    members.extend(scope.key_methods(group, |family| family.pattern.clone()));
    Type {
        name: Name::from(&group.name, type_name),
        subject: Subject::Group(group),
        held: scope.held,
        members,
    }
}

fn spread<'a>(schema: &'a Schema, group: &'a Group) -> Type<'a> {
    let scope = Scope::of_group(schema, group);
    let members = scope.key_methods(group, Family::spread_pattern);
    Type {
        name: Name::from(&group.name, spread_name),
        subject: Subject::Spread(group),
        held: scope.held,
        members,
    }
}

/// The fields whose values a function gets from its receiver (the prefix or a group value), not from parameters.
pub(super) struct Scope<'a> {
    pub schema: &'a Schema,
    pub receiver: Receiver,
    held: Vec<FieldId>,
}

impl<'a> Scope<'a> {
    fn of_prefix(schema: &'a Schema) -> Self {
        let held = fields_of(&schema.prefix);
        Self {
            schema,
            receiver: if held.is_empty() { Receiver::None } else { Receiver::Prefix(held.len()) },
            held,
        }
    }

    fn of_group(schema: &'a Schema, group: &Group) -> Self {
        let held = schema.bound_by(group);
        Self { schema, receiver: Receiver::Value(held.len()), held }
    }

    /// A function with a parameter for each of `fields` that the receiver does not hold.
    fn function(&self, name: Name<'a>, fields: &[FieldId], action: Action<'a>) -> Member<'a> {
        Member {
            name,
            kind: MemberKind::Function(Function {
                receiver: self.receiver,
                params: self.params(fields),
                action,
            }),
        }
    }

    fn params(&self, fields: &[FieldId]) -> Vec<Param> {
        let taken = fields.iter().filter(|id| !self.held.contains(id));
        taken
            .map(|&id| Param {
                name: self.schema[id].name.value.clone(),
                of: ParamType::One(Scalar::Field(id)),
            })
            .collect()
    }

    fn key(&self, name: Name<'a>, family: &'a Family, pattern: Pattern) -> Member<'a> {
        let (fields, template) = (fields_of(&pattern), self.template(&pattern));
        self.function(name, &fields, Action::Key { family, pattern, template })
    }

    fn key_methods(&self, group: &'a Group, pattern_of: impl Fn(&Family) -> Pattern) -> Vec<Member<'a>> {
        let families = self.schema.members(group);
        let globs = families.clone().map(|family| self.glob(&pattern_of(family))).collect();
        let keys = families
            .map(|family| self.key(Name::from(&family.name, str::to_owned), family, pattern_of(family)));
        keys.chain([self.function(Name::own("scan_patterns"), &[], Action::ScanPatterns(globs))]).collect()
    }

    pub fn template(&self, atoms: &[Atom]) -> Template {
        self.template_with(atoms, |id| self.schema[id].name.value.clone())
    }

    /// `name_of` gives the parameter name for each field that the receiver does not hold.
    pub fn template_with(&self, atoms: &[Atom], name_of: impl Fn(FieldId) -> String) -> Template {
        let segment = |piece| match piece {
            // Nothing is lost: a pattern is UTF-8, and is cut only at fields and braces.
            Piece::Text(text) => Segment::Text(String::from_utf8_lossy(&text).into_owned()),
            Piece::Field(id) => self
                .held
                .iter()
                .position(|&held| held == id)
                .map_or_else(|| Segment::Given(name_of(id)), Segment::Held),
        };
        Piece::split(atoms).into_iter().map(segment).collect()
    }

    fn values_of(&self, fields: &[FieldId]) -> Template {
        self.template(&fields.iter().map(|&id| Atom::Field(id)).collect::<Pattern>())
    }

    fn glob(&self, atoms: &[Atom]) -> Glob {
        self.template(atoms)
            .into_iter()
            .map(|segment| Some(segment).filter(|segment| !matches!(segment, Segment::Given(_))))
            .collect()
    }
}
