//! Names the types and codecs of a schema, and describes each type.

use std::collections::BTreeMap;

use super::{
    super::{
        Ids,
        names::Scope,
        syntax::{Codec, Encoding, Role, Syntax},
    },
    Definition, Enum, FUNCTION_CALL, Family, Held, Holder, Id, Library, Placement, Record, View,
};
use crate::{
    analysis::Description,
    api::{self, Action, MemberKind, Param, Scalar, Subject, Type, ValueType, type_name},
    emit::comments::Comments,
    model::{FieldId, FieldKind, Integer},
    text::show,
};

/// The names and codecs assigned so far in one generated file.
pub(super) struct Writer<'a> {
    pub schema: &'a Description,
    pub syntax: &'a dyn Syntax,
    pub comments: Comments<'a>,
    /// The names at the top of the file.
    globals: Scope,
    /// Each type's name in this language, by its name in `crate::api`.
    pub types: BTreeMap<String, String>,
    /// Each variant's name in this language, by the names of its type and itself in `crate::api`.
    pub variants: BTreeMap<(String, String), String>,
    codecs: BTreeMap<CodecKey, Codec<'a>>,
    pub records: Vec<Record>,
    pub libraries: Vec<Library>,
}

/// Identifies a codec. The generated file lists codecs in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CodecKey {
    Field(FieldId),
    /// The name of a script argument's type, as in `f64`.
    Plain(&'static str),
}

/// What Python makes typed ids with.
const NEW_TYPE: &str = "NewType";

/// Go's `time.Duration` counts nanoseconds in an `int64`, which ends at 292 years.
const MAX_TTL_MILLIS: u128 = i64::MAX as u128 / 1_000_000;

fn codec_key(scalar: Scalar) -> CodecKey {
    match scalar {
        Scalar::Field(id) => CodecKey::Field(id),
        Scalar::Duration(unit) => CodecKey::Plain(unit.type_name()),
        Scalar::Plain(plain) => CodecKey::Plain(plain.name()),
    }
}

pub fn view(schema: &Description, syntax: &dyn Syntax, ids: Ids) -> View {
    let mut types = api::types(schema);
    types.retain(|api_type| !matches!(api_type.subject, Subject::Owner(_)));
    let comments = Comments { schema, prose: str::to_owned };
    let mut writer = Writer {
        schema,
        syntax,
        comments,
        globals: Scope::default(),
        types: BTreeMap::new(),
        variants: BTreeMap::new(),
        codecs: BTreeMap::new(),
        records: Vec::new(),
        libraries: Vec::new(),
    };
    if ids == Ids::Typed {
        writer.global(NEW_TYPE.to_owned());
    }
    // Only then, so that a family of this name keeps it in other schemas.
    if schema.scripts.iter().any(|script| script.function.is_some()) {
        writer.global(FUNCTION_CALL.to_owned());
    }
    for api_type in &types {
        let name = writer.global(api_type.name.text.clone());
        writer.types.insert(api_type.name.text.clone(), name);
    }
    writer.add_codecs(&types, ids);

    let is_enum = |api_type: &&Type<'_>| matches!(api_type.subject, Subject::Enum(_) | Subject::Choice(_));
    let enums = types.iter().filter(is_enum).map(|api_type| writer.enumeration(api_type)).collect();
    let (mut families, mut holders) = (Vec::new(), Vec::new());
    for api_type in &types {
        match api_type.subject {
            Subject::Family(_) => families.push(writer.family(api_type)),
            Subject::Prefix | Subject::Group(_) => holders.extend(writer.holders(api_type, &types)),
            Subject::Enum(_) | Subject::Choice(_) | Subject::Spread(_) | Subject::Owner(_) => {}
        }
    }
    let definition = |codec: &Codec<'_>| Definition {
        name: codec.name.clone(),
        of_type: syntax.plain_boxed_type(codec),
        value: syntax.codec(codec),
    };
    let id = |codec: &Codec<'_>| {
        Some(Id {
            name: codec.id.clone()?,
            field: codec.label.to_owned(),
            plain_type: syntax.plain_type(codec),
            is_u64: codec.is_u64(),
        })
    };
    let file = schema.file().rsplit(['/', '\\']).next().unwrap_or_default();
    View {
        source: writer.doc(file),
        codecs: writer.codecs.values().map(definition).collect(),
        ids: writer.codecs.values().filter_map(id).collect(),
        enums,
        families,
        holders,
        takes_duration: writer.codecs.values().any(|codec| matches!(codec.encoding, Encoding::Duration(_))),
        records: writer.records,
        libraries: writer.libraries,
    }
}

fn functions<'t, 'a>(
    api_type: &'t Type<'a>,
) -> impl Iterator<Item = (&'t api::Name<'a>, &'t api::Function<'a>)> {
    api_type.members.iter().filter_map(|member| {
        if let MemberKind::Function(function) = &member.kind { Some((&member.name, function)) } else { None }
    })
}

impl<'a> Writer<'a> {
    pub fn global(&mut self, name: String) -> String {
        self.globals.take(name, |name| self.syntax.is_reserved(Role::Type, name))
    }

    pub fn local(&self, scope: &mut Scope, role: Role, name: &str) -> String {
        scope.take(self.syntax.spell(role, name), |name| self.syntax.is_reserved(role, name))
    }

    pub fn doc(&self, text: &str) -> String {
        self.syntax.comment(&show(Vec::from_iter(text.split_whitespace()).join(" ")))
    }

    pub fn codec(&self, scalar: Scalar) -> &Codec<'a> {
        &self.codecs[&codec_key(scalar)]
    }

    fn add_codecs(&mut self, types: &[Type<'_>], ids: Ids) {
        let params = types.iter().flat_map(functions).flat_map(|(_, function)| {
            let parsed = if let Action::Parse { fields, .. } = &function.action { &fields[..] } else { &[] };
            function.params.iter().chain(parsed)
        });
        let scalars: BTreeMap<_, _> =
            params.flat_map(Param::scalars).map(|scalar| (codec_key(scalar), scalar)).collect();
        let mut scope = Scope::default();
        for (key, scalar) in scalars {
            let label = match key {
                CodecKey::Field(id) => &self.schema[id].name.value,
                CodecKey::Plain(type_name) => type_name,
            };
            let name = self.local(&mut scope, Role::Codec, label);
            let encoding = self.encoding(scalar);
            // An enum has a type already, and the others are no ids.
            let is_id = matches!(key, CodecKey::Field(_))
                && !matches!(encoding, Encoding::Enum(_) | Encoding::Ip | Encoding::Raw);
            let id = (ids == Ids::Typed && is_id).then(|| self.global(type_name(label)));
            self.codecs.insert(key, Codec { name, label, encoding, id });
        }
    }

    fn encoding(&self, scalar: Scalar) -> Encoding<'a> {
        let kind = if let Scalar::Field(id) = scalar { Some(&self.schema[id].kind) } else { None };
        match (scalar.value_type(self.schema), kind) {
            (_, Some(&FieldKind::Integer(integer))) => Encoding::Integer(integer),
            (_, Some(FieldKind::Str(field))) => Encoding::Str(field),
            (_, Some(&FieldKind::Escaped { separator })) => Encoding::Escaped(separator.into()),
            (ValueType::Integer(name), _) => {
                let (signed, bits) = (name.starts_with('i'), name[1..].parse().unwrap_or(128));
                Encoding::Integer(Integer {
                    max: u128::MAX >> (128 - bits + u32::from(signed)),
                    signed,
                    pad: 0,
                })
            }
            (ValueType::Enum(id), _) => {
                Encoding::Enum(self.types[&type_name(&self.schema[id].name.value)].clone())
            }
            (ValueType::Duration(unit), _) => Encoding::Duration(unit.millis()),
            (ValueType::Float, _) => Encoding::Float,
            (ValueType::Bool, _) => Encoding::Bool,
            (ValueType::Uuid, _) => Encoding::Uuid,
            (ValueType::Ip, _) => Encoding::Ip,
            (ValueType::Text, _) => Encoding::AnyText,
            (ValueType::Bytes, _) => Encoding::Raw,
        }
    }

    /// Names a static member, at package level if the language has no static members.
    fn static_member(
        &mut self,
        scope: &mut Scope,
        owner: &str,
        role: Role,
        member: &api::Name<'_>,
    ) -> String {
        match self.syntax.hoisted(owner, &member.text) {
            Some(name) => self.global(name),
            None => self.member(scope, role, member),
        }
    }

    fn member(&self, scope: &mut Scope, role: Role, member: &api::Name<'_>) -> String {
        match member.declared {
            Some(_) => self.local(scope, role, &member.text),
            None => self.syntax.spell(role, &member.text),
        }
    }

    fn enumeration(&mut self, api_type: &Type<'_>) -> Enum {
        let (name, mut scope, mut variants) =
            (self.types[&api_type.name.text].clone(), Scope::default(), Vec::new());
        for member in &api_type.members {
            let MemberKind::Variant(text) = member.kind else { continue };
            let variant = self.static_member(&mut scope, &name, Role::Variant, &member.name);
            self.variants.insert((api_type.name.text.clone(), member.name.text.clone()), variant.clone());
            variants.push(Definition {
                name: variant,
                of_type: name.clone(),
                value: self.syntax.literal(text),
            });
        }
        Enum { name, doc: self.doc(&self.comments.of_type(api_type.subject)), variants }
    }

    fn family(&mut self, api_type: &Type<'_>) -> Family {
        let (name, mut scope) = (self.types[&api_type.name.text].clone(), Scope::default());
        let millis = api_type.members.iter().find_map(|member| {
            if let MemberKind::Ttl(ttl) = member.kind { Some(ttl.as_millis()) } else { None }
        });
        let ttl = millis.map(|millis| {
            (
                self.syntax.hoisted(&name, "TTL").map_or("TTL".to_owned(), |name| self.global(name)),
                millis.min(MAX_TTL_MILLIS),
            )
        });
        let function = |(member, function)| {
            let member = self.static_member(&mut scope, &name, Role::Method, member);
            self.function(member, function, api_type)
        };
        let functions = functions(api_type).filter_map(function).collect();
        Family { name, doc: self.doc(&self.comments.of_type(api_type.subject)), ttl, functions }
    }

    /// The prefix or a group, and after a hot group its spread type.
    fn holders(&mut self, api_type: &Type<'_>, types: &[Type<'_>]) -> Vec<Holder> {
        let Some((member, constructor)) = functions(api_type).next() else { return Vec::new() };
        let (name, is_prefix) =
            (self.types[&api_type.name.text].clone(), matches!(api_type.subject, Subject::Prefix));
        let (values, spread) = match &constructor.action {
            Action::Place { held, spread } => {
                (held, types.iter().find(|api_type| api_type.name.text == *spread))
            }
            Action::Construct(held) => (held, None),
            _ => return Vec::new(),
        };
        let placement = spread.map(|spread| Placement {
            interface: self.global(format!("{name}Placement")),
            spread: self.types[&spread.name.text].clone(),
        });
        let constructor_name = self.static_member(&mut Scope::default(), &name, Role::Method, member);
        let (signature, values) = self.constructor(constructor_name, constructor, values, api_type);
        let mut key_list = (!is_prefix).then(|| self.global(format!("{name}KeyList")));

        let holder = |api_type: &Type<'_>| {
            let mut scope = Scope::default();
            let method = |(member, function)| {
                self.function(self.member(&mut scope, Role::Method, member), function, api_type)
            };
            let methods = functions(api_type).filter_map(method).collect();
            let held = self.held(&api_type.held, |index, _| values[index].clone());
            Holder {
                name: self.types[&api_type.name.text].clone(),
                doc: self.doc(&self.comments.of_type(api_type.subject)),
                is_prefix,
                constructor: signature.clone(),
                held,
                methods,
                key_list: key_list.take(),
                placement: placement.clone(),
            }
        };
        [api_type].into_iter().chain(spread).map(holder).collect()
    }

    /// How `fields` are stored. `value_of` gives each one's expression from its index and name. The prefix's
    /// fields come first in every holder, so they have the same names in all.
    pub fn held(&self, fields: &[FieldId], value_of: impl Fn(usize, &str) -> String) -> Vec<Held> {
        let mut scope = Scope::default();
        let field = |(index, &id): (usize, &FieldId)| {
            let name = self.local(&mut scope, Role::Parameter, &self.schema[id].name.value);
            Held { value: value_of(index, &name), name, is_binary: self.schema[id].kind == FieldKind::Raw }
        };
        fields.iter().enumerate().map(field).collect()
    }
}
