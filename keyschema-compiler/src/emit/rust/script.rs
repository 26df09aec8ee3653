//! The body of the function that calls a script.

use super::{Writer, byte_string, functions::success, list, optional, tuple};
use crate::{
    api::{
        Code, Function, InputText, ParamType, Scalar, ScriptInput, Segment, Template, ValueType, type_name,
    },
    model::{ArgType, Content, Returns, Script},
};

impl Writer<'_> {
    pub(super) fn script_body(
        &self,
        function: &Function<'_>,
        script: &Script,
        keys: &[ScriptInput],
        args: &[ScriptInput],
    ) -> String {
        let mut body = String::from_iter(function.params.iter().filter_map(|param| {
            let (ParamType::One(scalar), name) = (&param.of, &param.name) else {
                return None;
            };
            Some(format!("let {name} = {};", self.encoded(*scalar, name, None)))
        }));
        let Code { source, digest, function: name, is_guarded } = Code::of(self.schema, script, false);
        let name = optional(name.map(|name| format!("{name:?}")));
        let family = type_name(self.schema.home_of(script).name());
        body += &format!(
            "let mut _call = __keyschema::ScriptBuilder::new({source:?}, {digest:?}, {name}, {family:?});"
        );
        body.extend(keys.iter().map(|key| self.script_input(function, key, "key")));
        body.extend(args.iter().map(|arg| self.script_input(function, arg, "arg")));
        body.extend(is_guarded.then_some("_call.repeat_first_key();"));
        let finished = match &script.returns {
            None => "_call.finish()".to_owned(),
            Some(returns) => format!("_call.returning({:?}, {})", script.name.value, self.reader(returns)),
        };
        body + &success(function.can_fail(self.schema), finished)
    }

    pub(super) fn call_type(&self, script: &Script) -> String {
        let Some(Returns { parts, many, optional }) = &script.returns else {
            return "__keyschema::ScriptCall".to_owned();
        };
        let item = tuple(parts.iter().map(|part| self.content_type(part)));
        let list = if *many { format!("__keyschema::Vec<{item}>") } else { item };
        let reply = if *optional { format!("__keyschema::Option<{list}>") } else { list };
        format!("__keyschema::ScriptCall<__keyschema::Returns<{reply}>>")
    }

    /// A closure that converts a script's reply.
    fn reader(&self, Returns { parts, many, optional }: &Returns) -> String {
        let read = |part: &Content, reply: &str| match part {
            Content::Plain(ArgType::Bool) => format!("{reply}.flag()"),
            _ => {
                let is_integer = matches!(
                    Scalar::of(part).map(|scalar| scalar.value_type(self.schema)),
                    Some(ValueType::Integer(_))
                );
                format!(
                    "{reply}.{}(|stored| {})",
                    if is_integer { "one" } else { "text" },
                    self.read_content(part)
                )
            }
        };
        let mut body = match &parts[..] {
            [only] => read(only, "reply"),
            _ => {
                let names = Vec::from_iter((0..parts.len()).map(|index| format!("part_{index}")));
                let parts = list(parts.iter().zip(&names).map(|(part, name)| read(part, name) + "?"));
                format!("reply.parts().and_then(|[{}]| __keyschema::Converted::Ok(({parts})))", list(names))
            }
        };
        for (_, wrapper) in
            [(many, "list"), (optional, "optional")].into_iter().filter(|(is_set, _)| **is_set)
        {
            body = format!("reply.{wrapper}(|reply| {body})");
        }
        format!("|reply| {body}")
    }

    /// Statements that hand the slices of `input` to the call's method `add`.
    fn script_input(&self, function: &Function<'_>, input: &ScriptInput, add: &str) -> String {
        let (held, _) = self.held_by(function.receiver).unwrap_or_default();
        let slice = |segment: &Segment| match segment {
            Segment::Text(text) => byte_string(text.as_bytes()),
            Segment::Held(index) => format!("&{held}[{index}]"),
            Segment::Given(name) => format!("&{name}"),
        };
        let added = |template: &Template| format!("_call.{add}(&[{}])", list(template.iter().map(slice)));
        let add = match &input.text {
            InputText::Fixed(template) => added(template) + ";",
            InputText::Chosen(index, keys) => {
                let (choice, of_type) =
                    (&function.params[*index].name, self.param_type(&function.params[*index].of));
                let arms =
                    list(keys.iter().map(|(variant, key)| format!("{of_type}::{variant} => {}", added(key))));
                format!("match {choice} {{ {arms} }}")
            }
        };
        let items = input.for_each.map(|index| &function.params[index]);
        let Some((items, ParamType::Many(parts))) = items.map(|items| (&items.name, &items.of)) else {
            return add;
        };
        let item = tuple(parts.iter().map(|(name, _)| name.as_str()));
        let encode = String::from_iter(parts.iter().map(|(name, scalar)| self.encode_item(*scalar, name)));
        format!("for {item} in {items} {{ {encode} {add} }}")
    }
}
