//! Function bodies that patterns of one shape share.
//!
//! rustc's time goes into checking bodies. So the work is written once for each shape, with the
//! pattern's literal texts as a parameter, and each public function is a single call.

use std::collections::BTreeMap;

use super::{
    Writer,
    functions::{output_type, success},
    list, optional, tuple,
};
use crate::{
    api::{Glob, Param, ParamType, Scalar, Segment, ValueType},
    model::{FieldId, Schema},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Job {
    Key,
    /// Encodes the values that a group value or the prefix holds.
    Hold,
    Slot,
    Parse,
    Glob,
    Globs,
}

/// All that the code of a shared function depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    job: Job,
    /// How many encoded values the receiver passes in.
    held: usize,
    /// How many literal texts the caller passes in.
    texts: usize,
    /// The fields that the function takes or, for `Parse`, returns.
    fields: Vec<SharedField>,
    templates: Vec<Vec<Operand>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SharedField {
    /// The schema's first field that needs the same code.
    representative: FieldId,
    /// The index of the field's name among the texts, if an error may need the name.
    name: Option<usize>,
}

/// A segment of a template, as an index into the texts, the held values or the fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Operand {
    Text(usize),
    Held(usize),
    Field(usize),
    Wildcard,
}

/// What a public function asks of a shared one.
pub(super) struct Call<'a> {
    pub job: Job,
    /// The array of values that its receiver holds, and its length.
    pub held: Option<&'a (String, usize)>,
    pub templates: &'a [Glob],
    /// The fields that are given in the templates.
    pub params: &'a [Param],
    pub arguments: &'a str,
}

pub(super) struct SharedFunctions {
    /// What their names start with. It has the first family's name, so that a module can include several schemas.
    stem: String,
    /// For each field, the first that needs the same code.
    representatives: Vec<FieldId>,
    names: BTreeMap<Shape, String>,
}

impl SharedFunctions {
    pub fn new(schema: &Schema) -> Self {
        let mut firsts = BTreeMap::new();
        let representatives = (0..).map(FieldId).zip(&schema.fields).map(|(id, field)| {
            match Scalar::Field(id).value_type(schema) {
                // Each enum is a type of its own.
                ValueType::Enum(_) => id,
                _ => *firsts.entry((&field.kind, &field.newtype)).or_insert(id),
            }
        });
        let first = schema.families.first().map_or("", |family| family.name().trim_end_matches('_'));
        Self {
            stem: format!("_beside_{first}"),
            representatives: representatives.collect(),
            names: BTreeMap::new(),
        }
    }

    /// The expression for `call`.
    pub fn call(
        &mut self,
        schema: &Schema,
        Call { job, held, templates, params, arguments }: Call<'_>,
    ) -> String {
        let (mut texts, mut count) = (String::new(), 0);
        let mut add_text = |text: &str| {
            texts += &format!("{text:?},");
            count += 1;
            count - 1
        };
        let mut operand = |segment: &Option<Segment>| match segment {
            None => Operand::Wildcard,
            Some(Segment::Text(text)) => Operand::Text(add_text(text)),
            Some(Segment::Held(index)) => Operand::Held(*index),
            Some(Segment::Given(name)) => {
                Operand::Field(params.iter().take_while(|param| param.name != *name).count())
            }
        };
        let templates =
            templates.iter().map(|template| template.iter().map(&mut operand).collect()).collect();
        let fields = params.iter().filter_map(|param| {
            let ParamType::One(field @ Scalar::Field(id)) = param.of else { return None };
            let name =
                (job != Job::Parse && field.is_checked(schema)).then(|| add_text(&schema[id].name.value));
            Some(SharedField { representative: self.representatives[id.0 as usize], name })
        });
        let fields = fields.collect();
        let shape = Shape { job, held: held.map_or(0, |held| held.1), texts: count, fields, templates };

        let number = self.names.len();
        let function = self.names.entry(shape).or_insert_with(|| format!("{}_{number}", self.stem));
        let held = held.map(|(values, _)| format!("&{values}, ")).unwrap_or_default();
        let texts = if count > 0 { format!("({texts}), ") } else { texts };
        format!("{function}({held}{texts}{arguments})")
    }
}

impl Writer<'_> {
    pub(super) fn shared_functions(&self, shared: &SharedFunctions) -> String {
        let function =
            |(shape, name): (_, &String)| format!("{} {}\n", self.allow, self.shared_function(name, shape));
        shared.names.iter().map(function).collect()
    }

    fn shared_function(&self, name: &str, shape: &Shape) -> String {
        let (operands, mut start) = (&shape.templates[0], String::new());
        if shape.held > 0 {
            start += &format!("held: &[__keyschema::Bytes; {}], ", shape.held);
        }
        if shape.texts > 0 {
            start += &format!("texts: ({}), ", "&'static str,".repeat(shape.texts));
        }
        let slices = list(operands.iter().filter_map(|&operand| bytes(operand)));
        let globs = list(shape.templates.iter().map(|template| {
            format!(
                "__keyschema::glob(&[{}])",
                list(template.iter().map(|&operand| optional(bytes(operand))))
            )
        }));
        let (output, value) = match shape.job {
            Job::Parse => return self.parser(name, shape, &start),
            Job::Glob => return format!("#[inline] fn {name}({start}) -> __keyschema::String {{ {globs} }}"),
            Job::Globs => {
                return format!(
                    "#[inline] fn {name}({start}) -> __keyschema::Vec<__keyschema::String> {{ ::core::convert::From::from([{globs}]) }}"
                );
            }
            // Not generic, or it would be compiled once for each family.
            Job::Key => ("__keyschema::Bytes".to_owned(), format!("__keyschema::Bytes::concat(&[{slices}])")),
            Job::Slot => ("u16".to_owned(), format!("__keyschema::hash_parts(&[{slices}])")),
            Job::Hold => {
                let values = operands.iter().filter_map(|&operand| match operand {
                    Operand::Field(index) => Some(field_variable(index)),
                    other => bytes(other),
                });
                let values = list(values.map(|value| format!("::core::convert::From::from({value})")));
                (format!("[__keyschema::Bytes; {}]", operands.len()), format!("[{values}]"))
            }
        };
        let (mut params, mut encoding) = (String::new(), String::new());
        for (index, field) in shape.fields.iter().enumerate() {
            let (variable, scalar) = (field_variable(index), Scalar::Field(field.representative));
            params += &format!("{variable}: {}, ", self.param_type(&ParamType::One(scalar)));
            encoding +=
                &format!("let {variable} = {};", self.encoded(scalar, &variable, field.name.map(text)));
        }
        let can_fail = shape.fields.iter().any(|field| field.name.is_some());
        let (output, value) = (output_type(can_fail, output), success(can_fail, value));
        // Once this is inlined into its caller, the optimiser knows each text and its length, and can
        // put a short key together in registers. A dev build would only pay for that.
        format!(
            "#[cfg_attr(debug_assertions, inline)] #[cfg_attr(not(debug_assertions), inline(always))]
            fn {name}({start}{params}) -> {output} {{ {encoding} {value} }}"
        )
    }

    fn parser(&self, name: &str, shape: &Shape, start: &str) -> String {
        let count = shape.fields.len();
        let part = |&operand: &Operand| match operand {
            Operand::Field(index) => Some(format!(
                "__keyschema::Field({index}, {})",
                self.format(shape.fields[index].representative)
            )),
            other => Some(format!("__keyschema::Text({})", bytes(other)?)),
        };
        let splits = shape.templates.iter().map(|form| {
            format!("__keyschema::split::<{count}>(key, &[{}])", list(form.iter().filter_map(part)))
        });
        let split =
            splits.reduce(|tagged, spread| format!("{tagged}.or_else(|| {spread})")).unwrap_or_default();
        let ids = || shape.fields.iter().map(|field| field.representative);
        let output = tuple(ids().map(|id| self.parsed_type(Scalar::Field(id), "'key ")));
        let decoded =
            tuple(ids().enumerate().map(|(index, id)| self.decoded(id, format!("values[{index}]"))));
        let body = match count {
            0 => format!("{split}.map(|[]| ())"),
            _ => format!("let values = {split}?; let values = {decoded}; __keyschema::Some(values)"),
        };
        format!(
            "#[inline] fn {name}<'key>({start}key: &'key [u8]) -> __keyschema::Option<{output}> {{ {body} }}"
        )
    }
}

fn field_variable(index: usize) -> String {
    format!("field_{index}")
}

fn text(index: usize) -> String {
    format!("texts.{index}")
}

/// An expression for the bytes of `operand` inside a shared function. A wildcard has none.
fn bytes(operand: Operand) -> Option<String> {
    match operand {
        Operand::Wildcard => None,
        Operand::Text(index) => Some(text(index) + ".as_bytes()"),
        Operand::Held(index) => Some(format!("&held[{index}]")),
        Operand::Field(index) => Some(format!("&{}", field_variable(index))),
    }
}
