//! Names the types and codecs of a schema, and describes each type.

use std::collections::BTreeMap;

use super::{
    super::{
        names::Scope,
        syntax::{Codec, Encoding, Role, Syntax},
    },
    Definition, Enum, Family, Held, Holder, Placement, Record, View,
};
use crate::{
    analysis::Description,
    api::{self, Action, MemberKind, Param, Scalar, Subject, Type, ValueType, type_name},
    emit::comments::Comments,
    model::{FieldId, FieldKind, Integer},
    text::show,
};

/// What is known while one file is described.
pub(super) struct Writer<'a> {
    pub schema: &'a Description,
    pub syntax: &'a dyn Syntax,
    pub comments: Comments<'a>,
    /// The names at the top of the file.
    globals: Scope,
    /// These two by their names in `crate::api`.
    pub types: BTreeMap<String, String>,
    pub variants: BTreeMap<(String, String), String>,
    codecs: BTreeMap<CodecKey, Codec<'a>>,
    pub records: Vec<Record>,
}

type CodecKey = Result<FieldId, &'static str>;

fn codec_key(scalar: Scalar) -> CodecKey {
    match scalar {
        Scalar::Field(id) => Ok(id),
        Scalar::Plain(plain) => Err(plain.name()),
    }
}

pub fn view(schema: &Description, syntax: &dyn Syntax) -> View {
    let (types, (globals, names, variants, codecs, records)) = (api::types(schema), Default::default());
    let comments = Comments { schema, prose: str::to_owned };
    let mut writer = Writer { schema, syntax, comments, globals, types: names, variants, codecs, records };
    for each in &types {
        let name = writer.global(each.name.text.clone());
        writer.types.insert(each.name.text.clone(), name);
    }
    writer.add_codecs(&types);

    let is_enum = |each: &&Type<'_>| matches!(each.subject, Subject::Enum(_) | Subject::Choice(_));
    let enums = types.iter().filter(is_enum).map(|each| writer.enumeration(each)).collect();
    let (mut families, mut holders) = (Vec::new(), Vec::new());
    for each in &types {
        match each.subject {
            Subject::Family(_) => families.push(writer.family(each)),
            Subject::Prefix | Subject::Group(_) => holders.extend(writer.holders(each, &types)),
            Subject::Enum(_) | Subject::Choice(_) | Subject::Spread(_) => {}
        }
    }
    let definition = |codec: &Codec<'_>| Definition {
        name: codec.name.clone(),
        of_type: syntax.boxed_type(codec),
        value: syntax.codec(codec),
    };
    let file = schema.file().rsplit(['/', '\\']).next().unwrap_or_default();
    View {
        source: writer.doc(file),
        codecs: writer.codecs.values().map(definition).collect(),
        enums,
        families,
        holders,
        records: writer.records,
    }
}

fn functions<'t, 'a>(of: &'t Type<'a>) -> impl Iterator<Item = (&'t api::Name<'a>, &'t api::Function<'a>)> {
    of.members.iter().filter_map(|member| {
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

    fn add_codecs(&mut self, types: &[Type<'_>]) {
        let params = types.iter().flat_map(functions).flat_map(|(_, function)| {
            let parsed = if let Action::Parse { fields, .. } = &function.action { &fields[..] } else { &[] };
            function.params.iter().chain(parsed)
        });
        let (scalars, mut scope): (BTreeMap<_, _>, _) = (
            params.flat_map(Param::scalars).map(|scalar| (codec_key(scalar), scalar)).collect(),
            Scope::default(),
        );
        for (key, scalar) in scalars {
            let label = key.map_or_else(|plain| plain, |id| &self.schema[id].name.value);
            let name = self.local(&mut scope, Role::Codec, label);
            self.codecs.insert(key, Codec { name, label, encoding: self.encoding(scalar) });
        }
    }

    fn encoding(&self, scalar: Scalar) -> Encoding<'a> {
        let kind = codec_key(scalar).ok().map(|id| &self.schema[id].kind);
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
            (ValueType::Float, _) => Encoding::Float,
            (ValueType::Bool, _) => Encoding::Bool,
            (ValueType::Uuid, _) => Encoding::Uuid,
            (ValueType::Ip, _) => Encoding::Ip,
            (ValueType::Text, _) => Encoding::AnyText,
            (ValueType::Bytes, _) => Encoding::Raw,
        }
    }

    /// The name of a member that needs no value of its type.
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

    fn enumeration(&mut self, of: &Type<'_>) -> Enum {
        let (name, mut scope, mut variants) =
            (self.types[&of.name.text].clone(), Scope::default(), Vec::new());
        for member in &of.members {
            let MemberKind::Variant(text) = member.kind else { continue };
            let variant = self.static_member(&mut scope, &name, Role::Variant, &member.name);
            self.variants.insert((of.name.text.clone(), member.name.text.clone()), variant.clone());
            variants.push(Definition {
                name: variant,
                of_type: name.clone(),
                value: self.syntax.literal(text),
            });
        }
        Enum { name, doc: self.doc(&self.comments.of_type(of.subject)), variants }
    }

    fn family(&mut self, of: &Type<'_>) -> Family {
        let (name, mut scope) = (self.types[&of.name.text].clone(), Scope::default());
        let millis = of.members.iter().find_map(|member| {
            if let MemberKind::Ttl(ttl) = member.kind { Some(ttl.as_millis()) } else { None }
        });
        // Go's durations end at 292 years.
        let ttl = millis.map(|millis| {
            (
                self.syntax.hoisted(&name, "TTL").map_or("TTL".to_owned(), |name| self.global(name)),
                millis.min(i64::MAX as u128 / 1_000_000),
            )
        });
        let function = |(member, function)| {
            let member = self.static_member(&mut scope, &name, Role::Method, member);
            self.function(member, function, of)
        };
        let functions = functions(of).filter_map(function).collect();
        Family { name, doc: self.doc(&self.comments.of_type(of.subject)), ttl, functions }
    }

    /// The prefix or a group, and after a hot group its spread type.
    fn holders(&mut self, of: &Type<'_>, types: &[Type<'_>]) -> Vec<Holder> {
        let Some((member, constructor)) = functions(of).next() else { return Vec::new() };
        let (name, is_prefix) = (self.types[&of.name.text].clone(), matches!(of.subject, Subject::Prefix));
        let (values, spread) = match &constructor.action {
            Action::Place { held, spread } => (held, types.iter().find(|each| each.name.text == *spread)),
            Action::Construct(held) => (held, None),
            _ => return Vec::new(),
        };
        let placement = spread.map(|spread| Placement {
            interface: self.global(format!("{name}Placement")),
            spread: self.types[&spread.name.text].clone(),
        });
        let constructor_name = self.static_member(&mut Scope::default(), &name, Role::Method, member);
        let (signature, values) = self.constructor(constructor_name, constructor, values, of);
        let mut key_list = (!is_prefix).then(|| self.global(format!("{name}KeyList")));

        let holder = |of: &Type<'_>| {
            let mut scope = Scope::default();
            let method = |(member, function)| {
                self.function(self.member(&mut scope, Role::Method, member), function, of)
            };
            let methods = functions(of).filter_map(method).collect();
            let held = self.held(&of.held).into_iter().zip(&values).map(|((name, is_binary), value)| Held {
                name,
                is_binary,
                value: value.clone(),
            });
            Holder {
                name: self.types[&of.name.text].clone(),
                doc: self.doc(&self.comments.of_type(of.subject)),
                is_prefix,
                constructor: signature.clone(),
                held: held.collect(),
                methods,
                key_list: key_list.take(),
                placement: placement.clone(),
            }
        };
        [of].into_iter().chain(spread).map(holder).collect()
    }

    /// The name under which each of these fields is held, and whether it is bytes. The prefix's fields come first in
    /// every holder, so they have the same names in all.
    pub fn held(&self, fields: &[FieldId]) -> Vec<(String, bool)> {
        let mut scope = Scope::default();
        let field = |&id: &FieldId| {
            (
                self.local(&mut scope, Role::Parameter, &self.schema[id].name.value),
                self.schema[id].kind == FieldKind::Raw,
            )
        };
        fields.iter().map(field).collect()
    }
}
