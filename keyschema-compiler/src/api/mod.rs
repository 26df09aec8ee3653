//! The types, functions and parameters that a schema gives, in no particular language.
//!
//! Emitters write this down, `diff` compares it, and `clashes` makes sure that its names differ. Types
//! are named in PascalCase and functions in snake_case; an emitter may spell them its own way.

mod build;
mod clashes;
mod names;
#[cfg(feature = "lua")]
mod prefix_guard;
mod scripts;

use std::time::Duration;

pub(crate) use build::types;
pub use clashes::KEPT_IN_GROUPS;
pub(crate) use clashes::name_clashes;
pub(crate) use names::{PREFIX, type_name, type_names};
pub(crate) use scripts::Code;

use crate::{
    diagnostic::At,
    model::{
        ArgType, Content, DurationUnit, Family, Field, FieldId, FieldKind, FieldType, Group, Pattern, Schema,
        Script,
    },
};

pub(crate) struct Type<'a> {
    pub name: Name<'a>,
    pub subject: Subject<'a>,
    /// The fields that a value of this type stores, already encoded: a group's tag fields, for example.
    pub held: Vec<FieldId>,
    pub members: Vec<Member<'a>>,
}

pub(crate) struct Name<'a> {
    pub text: String,
    /// The name in the schema that it is made from. `None` for a name that keyschema chooses.
    pub declared: Option<&'a At<String>>,
}

/// What a type stands for.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    /// The values of the prefix's fields.
    Prefix,
    Enum(&'a Field),
    /// A namespace for a family's functions. The type has no values.
    Family(&'a Family),
    /// A group value, whose methods give keys that share a slot.
    Group(&'a Group),
    /// A hot tenant of this group, whose keys share no slot.
    Spread(&'a Group),
    /// The families among which a caller picks for a `one_of` of this script.
    Choice(&'a Script),
    /// A namespace for the function that gives all keys with one value of this field. Only Rust has it.
    Owner(&'a Field),
}

pub(crate) struct Member<'a> {
    pub name: Name<'a>,
    pub kind: MemberKind<'a>,
}

pub(crate) enum MemberKind<'a> {
    /// An enum value's text in a key, or the name of a `one_of` family.
    Variant(&'a str),
    Ttl(Duration),
    Function(Function<'a>),
}

pub(crate) struct Function<'a> {
    pub receiver: Receiver,
    pub params: Vec<Param>,
    pub action: Action<'a>,
}

/// Where a function finds the values of `Segment::Held`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Receiver {
    None,
    /// In a first parameter of type `Prefix`, which holds this many values.
    Prefix(usize),
    /// In `self`, which holds this many values.
    Value(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Param {
    pub name: String,
    pub of: ParamType,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ParamType {
    One(Scalar),
    /// A list, whose items each have these named parts.
    Many(Vec<(String, Scalar)>),
    /// A variant of the `Subject::Choice` type of this name.
    Choice(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    /// Checked and written as in a key.
    Field(FieldId),
    /// A script's argument that is no field.
    Plain(ArgType),
    Duration(DurationUnit),
}

/// What a function returns.
pub(crate) enum Action<'a> {
    /// A value of the function's type, holding one encoded value for each segment.
    Construct(Template),
    /// Like `Construct`, with an `is_hot` parameter. If that is true, the result has the type `spread`.
    Place {
        held: Template,
        spread: String,
    },
    Key {
        family: &'a Family,
        pattern: Pattern,
        template: Template,
    },
    /// Takes a key, and returns its `fields` if it matches one of the `forms`.
    Parse {
        forms: Vec<Template>,
        fields: Vec<Param>,
    },
    ScanPattern(Glob),
    ScanPatterns(Vec<Glob>),
    /// The slot of these hashed bytes.
    Slot(Template),
    /// All keys whose `fields` have `values`: those of the prefix, and the `owner`.
    Owned {
        owner: FieldId,
        fields: Vec<FieldId>,
        values: Template,
    },
    Script {
        script: &'a Script,
        keys: Vec<ScriptInput>,
        args: Vec<ScriptInput>,
    },
}

/// Bytes, put together at run time.
pub(crate) type Template = Vec<Segment>;

/// A template in which `None` matches anything.
pub(crate) type Glob = Vec<Option<Segment>>;

#[derive(Clone, Debug)]
pub(crate) enum Segment {
    Text(String),
    /// The receiver's encoded value at this index.
    Held(usize),
    /// The encoded value of this parameter, or of this part of an item.
    Given(String),
}

/// An entry of KEYS or ARGV.
pub(crate) struct ScriptInput {
    /// The index of a `Many` parameter, if this entry is repeated for each of its items.
    pub for_each: Option<usize>,
    pub text: InputText,
}

pub(crate) enum InputText {
    Fixed(Template),
    /// The index of a `Choice` parameter, and each variant's name with the key that it selects.
    Chosen(usize, Vec<(String, Template)>),
}

impl Function<'_> {
    /// Whether the schema can refuse one of its arguments.
    pub fn can_fail(&self, schema: &Schema) -> bool {
        self.params.iter().flat_map(Param::scalars).any(|scalar| scalar.is_checked(schema))
    }
}

impl Param {
    /// Its type, or the types of an item's parts.
    pub fn scalars(&self) -> Vec<Scalar> {
        match &self.of {
            ParamType::One(scalar) => vec![*scalar],
            ParamType::Many(parts) => parts.iter().map(|&(_, scalar)| scalar).collect(),
            ParamType::Choice(_) => Vec::new(),
        }
    }
}

/// What a caller passes for a scalar, unless its field has a newtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueType {
    /// By its name in a schema, as in `u64`.
    Integer(&'static str),
    Float,
    Bool,
    Uuid,
    Ip,
    Enum(FieldId),
    Text,
    Bytes,
    Duration(DurationUnit),
}

impl Scalar {
    pub fn of(content: &Content) -> Option<Self> {
        match *content {
            Content::Plain(plain) => Some(Self::Plain(plain)),
            Content::Field(id) => Some(Self::Field(id)),
            Content::Json(_) | Content::Key(_) => None,
        }
    }

    pub fn is_checked(self, schema: &Schema) -> bool {
        let Self::Field(id) = self else { return false };
        match schema[id].kind {
            FieldKind::Str(_) => true,
            FieldKind::Integer(_)
            | FieldKind::Uuid
            | FieldKind::Ip
            | FieldKind::Enum { .. }
            | FieldKind::Escaped { .. }
            | FieldKind::Raw => false,
        }
    }

    pub fn value_type(self, schema: &Schema) -> ValueType {
        match self {
            Self::Field(id) => {
                use FieldType::*;
                match schema[id].declared {
                    integer @ (U8 | U16 | U32 | U64 | U128 | I8 | I16 | I32 | I64 | I128) => {
                        ValueType::Integer(integer.name())
                    }
                    Uuid => ValueType::Uuid,
                    Ip => ValueType::Ip,
                    Enum => ValueType::Enum(id),
                    Str | Escaped => ValueType::Text,
                    Raw => ValueType::Bytes,
                }
            }
            Self::Duration(unit) => ValueType::Duration(unit),
            Self::Plain(plain) => {
                use ArgType::*;
                match plain {
                    U8 | U16 | U32 | U64 | U128 | I8 | I16 | I32 | I64 | I128 => {
                        ValueType::Integer(plain.name())
                    }
                    F64 => ValueType::Float,
                    Bool => ValueType::Bool,
                    Uuid => ValueType::Uuid,
                    Ip => ValueType::Ip,
                    Str => ValueType::Text,
                    Raw => ValueType::Bytes,
                }
            }
        }
    }

    /// The path of the field's newtype, from its `rust` property.
    pub fn newtype(self, schema: &Schema) -> Option<&str> {
        match self {
            Self::Field(id) => schema[id].newtype.as_deref(),
            Self::Plain(_) | Self::Duration(_) => None,
        }
    }
}
