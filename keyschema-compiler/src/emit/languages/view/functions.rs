//! Describes a function: its parameters, and the expressions in its body.

use std::collections::BTreeMap;

use keyschema_runtime::__private::glob;

use super::{
    super::{
        names::Scope,
        syntax::{Part, Role},
    },
    Body, Definition, Function, Guard, Held, Input, Library, Param, Parse, Record, Script, Signature,
    types::Writer,
};
use crate::{
    api::{
        self, Action, Code, Glob, InputText, PREFIX, ParamType, Receiver, Scalar, ScriptInput, Segment,
        Template, Type, type_name,
    },
    model::fields_of,
};

/// Longer lines of a script are cut, to stay well below the 64 KiB that Java allows in a literal.
const MAX_LITERAL_CHARS: usize = 200;

/// What the segments of a function's templates stand for.
#[derive(Clone)]
struct Operands {
    /// The values that the receiver holds.
    held: Vec<Held>,
    /// For each parameter, by its name in `crate::api`: the expression for its unencoded value, and its type.
    given: BTreeMap<String, (String, Scalar)>,
}

impl Writer<'_> {
    /// A constructor's signature, and the expression for each value that it stores.
    pub(super) fn constructor(
        &mut self,
        name: String,
        function: &api::Function<'_>,
        values: &Template,
        owner: &Type<'_>,
    ) -> (Signature, Vec<String>) {
        let (signature, operands) = self.signature(name, function, owner);
        let expression = |value| {
            let template = std::slice::from_ref(value);
            self.text(template, &operands, self.is_binary(template, &operands))
        };
        (signature, values.iter().map(expression).collect())
    }

    /// `None` for a constructor.
    pub(super) fn function(
        &mut self,
        name: String,
        function: &api::Function<'_>,
        owner: &Type<'_>,
    ) -> Option<Function> {
        if matches!(function.action, Action::Construct(_) | Action::Place { .. }) {
            return None;
        }
        let (signature, operands) = self.signature(name, function, owner);
        let (is_binary, body) = match &function.action {
            Action::Key { template, .. } => {
                let is_binary = self.is_binary(template, &operands);
                (is_binary, Body::Key(self.text(template, &operands, is_binary)))
            }
            Action::Parse { forms, fields } => self.parse(forms, fields, &operands),
            Action::ScanPattern(glob) => (false, Body::Glob(self.glob(glob, &operands))),
            Action::ScanPatterns(globs) => {
                (false, Body::Globs(globs.iter().map(|glob| self.glob(glob, &operands)).collect()))
            }
            Action::Slot(hashed) => {
                (false, Body::Slot(self.text(hashed, &operands, self.is_binary(hashed, &operands))))
            }
            Action::Script { script, keys, args } => {
                let Code { source, digest, function: name, is_guarded } = Code::of(self.schema, script, true);
                let (source, library) = match name {
                    None => (self.lines(&source), None),
                    Some(name) => (Vec::new(), Some((self.library(&source, &digest), name))),
                };
                let inputs: Vec<_> =
                    keys.iter().map(|key| (true, key)).chain(args.iter().map(|arg| (false, arg))).collect();
                let (is_binary, inputs) = self.inputs(&inputs, function, &signature, &operands);
                (is_binary, Body::Script(Script { source, digest, function: library, inputs, is_guarded }))
            }
            Action::Construct(_) | Action::Place { .. } | Action::Owned { .. } => return None,
        };
        Some(Function { signature, is_binary, body })
    }

    fn signature(
        &mut self,
        name: String,
        function: &api::Function<'_>,
        owner: &Type<'_>,
    ) -> (Signature, Operands) {
        let is_in_prefix = matches!(function.receiver, Receiver::Prefix(_));
        let held_fields = if is_in_prefix { fields_of(&self.schema.prefix) } else { owner.held.clone() };
        let held = self.held(&held_fields, |_, name| self.syntax.held(is_in_prefix, name));
        let mut params = Vec::from_iter(
            is_in_prefix.then(|| Param { name: "prefix".to_owned(), of_type: self.types[PREFIX].clone() }),
        );
        let (mut given, mut scope) = (BTreeMap::new(), Scope::default());
        for param in &function.params {
            let spelt = self.local(&mut scope, Role::Parameter, &param.name);
            let of_type = match &param.of {
                &ParamType::One(scalar) => {
                    given.insert(param.name.clone(), (self.plain(scalar, &spelt), scalar));
                    self.syntax.value_type(self.codec(scalar))
                }
                ParamType::Choice(choice) => self.types[choice].clone(),
                ParamType::Many(parts) => {
                    self.list_type(parts, &(type_name(&name) + &type_name(&param.name)))
                }
            };
            params.push(Param { name: spelt, of_type });
        }
        let guards = self.guards(function.params.iter().filter_map(|param| given.get(&param.name)));
        let doc = self.doc(&self.comments.of_function(function));
        (
            Signature { name, doc, params, can_fail: function.can_fail(self.schema), guards },
            Operands { held, given },
        )
    }

    /// The expression for `value` as its codec takes it.
    fn plain(&self, scalar: Scalar, value: &str) -> String {
        let codec = self.codec(scalar);
        if codec.id.is_some() { self.syntax.unwrapped(codec, value) } else { value.to_owned() }
    }

    fn guards<'v>(&self, values: impl Iterator<Item = &'v (String, Scalar)>) -> Vec<Guard> {
        let guard = |(value, scalar): &(String, Scalar)| {
            let codec = self.codec(*scalar);
            Some(Guard { test: self.syntax.guard(codec, value)?, codec: codec.name.clone() })
        };
        values.filter_map(guard).collect()
    }

    fn list_type(&mut self, parts: &[(String, Scalar)], record: &str) -> String {
        let record = if parts.len() == 1 { String::new() } else { self.global(record.to_owned()) };
        if parts.len() != 1 {
            let part = |(name, &(_, scalar)): (String, &(String, Scalar))| Param {
                name,
                of_type: self.syntax.value_type(self.codec(scalar)),
            };
            let parts = self.part_names(parts).into_iter().zip(parts).map(part).collect();
            self.records.push(Record { name: record.clone(), parts });
        }
        self.syntax.list_type(&Vec::from_iter(parts.iter().map(|&(_, scalar)| self.codec(scalar))), &record)
    }

    fn part_names(&self, parts: &[(String, Scalar)]) -> Vec<String> {
        let mut scope = Scope::default();
        parts.iter().map(|(name, _)| self.local(&mut scope, Role::Method, name)).collect()
    }

    fn is_binary(&self, template: &[Segment], operands: &Operands) -> bool {
        template.iter().any(|segment| match segment {
            Segment::Text(_) => false,
            Segment::Held(index) => operands.held[*index].is_binary,
            Segment::Given(name) => self.codec(operands.given[name].1).is_raw(),
        })
    }

    fn text(&self, template: &[Segment], operands: &Operands, as_bytes: bool) -> String {
        let part = |segment: &Segment| match segment {
            Segment::Text(text) => Part::Text(text.clone()),
            Segment::Held(index) => Part::Value(operands.held[*index].value.clone()),
            Segment::Given(name) => {
                let (value, scalar) = &operands.given[name];
                let codec = self.codec(*scalar);
                Part::Value(if as_bytes || template.len() == 1 {
                    self.syntax.encoded_alone(codec, value)
                } else {
                    self.syntax.encoded(codec, value)
                })
            }
        };
        self.syntax.joined(&Vec::from_iter(template.iter().map(part)), as_bytes)
    }

    fn glob(&self, segments: &Glob, operands: &Operands) -> String {
        let is_held = |segment: &Option<Segment>| matches!(segment, Some(Segment::Held(_)));
        let part = |run: &[Option<Segment>]| match run {
            [Some(Segment::Held(index))] => Part::Value(self.syntax.glob_of(&operands.held[*index].value)),
            _ => Part::Text(glob(&Vec::from_iter(run.iter().map(|segment| {
                if let Some(Segment::Text(text)) = segment { Some(text.as_bytes()) } else { None }
            })))),
        };
        self.syntax.joined(
            &Vec::from_iter(segments.chunk_by(|segment, next| !is_held(segment) && !is_held(next)).map(part)),
            false,
        )
    }

    fn parse(&self, forms: &[Template], fields: &[api::Param], operands: &Operands) -> (bool, Body) {
        let (mut operands, mut scope, mut parsed) = (operands.clone(), Scope::default(), Vec::new());
        for (field, scalar) in
            fields.iter().flat_map(|field| field.scalars().into_iter().map(move |scalar| (field, scalar)))
        {
            let codec = self.codec(scalar);
            operands.given.insert(field.name.clone(), (codec.name.clone(), scalar));
            parsed.push(Definition {
                name: self.local(&mut scope, Role::Parameter, &field.name),
                of_type: self.syntax.boxed_type(codec),
                value: self.syntax.parsed(codec),
            });
        }
        let operand = |segment: &Segment| match segment {
            Segment::Text(text) => self.syntax.literal(text),
            Segment::Held(index) => operands.held[*index].value.clone(),
            Segment::Given(name) => operands.given[name].0.clone(),
        };
        let spelt = forms.iter().map(|form| Vec::from_iter(form.iter().map(operand)).join(", ")).collect();
        (self.is_binary(&forms[0], &operands), Body::Parse(Parse { forms: spelt, fields: parsed }))
    }

    /// If one input is bytes, all are, since that is how clients take them.
    fn inputs(
        &self,
        inputs: &[(bool, &ScriptInput)],
        function: &api::Function<'_>,
        signature: &Signature,
        operands: &Operands,
    ) -> (bool, Vec<Input>) {
        let param_at =
            |index: usize| &signature.params[index + signature.params.len() - function.params.len()];
        let item_name = |is_key| if is_key { "item" } else { "element" };
        let with_items = |input: &ScriptInput, item: &str| {
            let (mut operands, mut items) = (operands.clone(), Vec::new());
            if let Some(ParamType::Many(parts)) = input.for_each.map(|index| &function.params[index].of) {
                for (index, (spelt, (name, scalar))) in self.part_names(parts).iter().zip(parts).enumerate() {
                    let value = if parts.len() == 1 {
                        item.to_owned()
                    } else {
                        self.syntax.part_of_item(item, index, spelt)
                    };
                    let item = (self.plain(*scalar, &value), *scalar);
                    operands.given.insert(name.clone(), item.clone());
                    items.push(item);
                }
            }
            (operands, self.guards(items.iter()))
        };
        let is_binary = inputs.iter().any(|(_, input)| match &input.text {
            InputText::Fixed(template) => self.is_binary(template, &with_items(input, "").0),
            InputText::Chosen(_, options) => {
                options.iter().any(|(_, template)| self.is_binary(template, &with_items(input, "").0))
            }
        });
        let input = |&(is_key, input): &(bool, &ScriptInput)| {
            let (operands, guards) = with_items(input, item_name(is_key));
            let text = |template: &Template| self.text(template, &operands, is_binary);
            let value = match &input.text {
                InputText::Fixed(template) => text(template),
                InputText::Chosen(index, options) => {
                    let choice = if let ParamType::Choice(choice) = &function.params[*index].of {
                        choice.as_str()
                    } else {
                        ""
                    };
                    let options = options.iter().map(|(variant, template)| {
                        (self.variants[&(choice.to_owned(), variant.clone())].as_str(), text(template))
                    });
                    self.syntax.chosen(
                        &param_at(*index).name,
                        &param_at(*index).of_type,
                        &Vec::from_iter(options),
                    )
                }
            };
            Input {
                is_key,
                item: item_name(is_key),
                uses_item: input.for_each.is_some_and(|index| !function.params[index].scalars().is_empty()),
                list: input.for_each.map(|index| param_at(index).name.clone()),
                guards,
                value,
            }
        };
        (is_binary, inputs.iter().map(input).collect())
    }

    /// The name of the constant that holds the library `source`.
    fn library(&mut self, source: &str, digest: &str) -> String {
        if let Some(known) = self.libraries.iter().find(|known| known.digest == digest) {
            return known.name.clone();
        }
        let name = self.syntax.spell(Role::Library, &format!("lua_library_{}", self.libraries.len() + 1));
        self.libraries.push(Library {
            name: name.clone(),
            digest: digest.to_owned(),
            source: self.lines(source),
        });
        name
    }

    /// `code` as string literals, one for each line.
    fn lines(&self, code: &str) -> Vec<String> {
        let lines = code.split_inclusive('\n').map(|line| Vec::from_iter(line.chars()));
        let literals = lines.flat_map(|line| {
            Vec::from_iter(
                line.chunks(MAX_LITERAL_CHARS).map(|piece| self.syntax.literal(&String::from_iter(piece))),
            )
        });
        literals.chain(code.is_empty().then(|| self.syntax.literal(""))).collect()
    }
}
