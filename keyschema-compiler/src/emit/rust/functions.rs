//! The public functions. All but those of scripts leave their work to a shared function.

use super::{
    Writer, doc_comment, list,
    shared::{Call, Job, SharedFunctions},
    tuple,
};
use crate::{
    api::{Action, Function, Glob, Name, PREFIX, Param, Receiver, Segment, Template, type_name},
    emit::comments::Comments,
    text::markdown,
};

impl Writer<'_> {
    /// `of_type` says where the function's type is declared.
    pub(super) fn function(
        &self,
        name: &Name<'_>,
        function: &Function<'_>,
        of_type: &str,
        shared: &mut SharedFunctions,
    ) -> String {
        let (can_fail, held) = (function.can_fail(self.schema), self.held_by(function.receiver));
        let names = list(function.params.iter().map(|param| param.name.as_str()));
        let mut call = |job, templates: &[Glob], params: &[Param], arguments: &str| {
            shared.call(self.schema, Call { job, held: held.as_ref(), templates, params, arguments })
        };
        let mut build = |job, template: &Template| call(job, &[exact(template)], &function.params, &names);
        // Goes on with `rest`, in which `_values` is what `encoded` gives.
        let with_values = |encoded: String, rest: String| match can_fail {
            true => format!("{encoded}.map(|_values| {rest})"),
            false => format!("let _values = {encoded}; {rest}"),
        };
        let (mut generics, mut last_param, mut inline) = ("", None, "#[inline]");
        let (output, body) = match &function.action {
            Action::Construct(held) => {
                let values = build(Job::Hold, held);
                (
                    "Self".to_owned(),
                    if can_fail { format!("{values}.map(Self)") } else { format!("Self({values})") },
                )
            }
            Action::Place { held, spread } => {
                let (is_hot, placement) = (&self.is_hot, "__keyschema::Placement".to_owned());
                let placed = format!(
                    "if {is_hot} {{ {placement}::Spread({spread}(_values)) }} else {{ {placement}::Together(Self(_values)) }}"
                );
                last_param = Some(format!("{is_hot}: bool"));
                (format!("{placement}<Self, {spread}>"), with_values(build(Job::Hold, held), placed))
            }
            Action::Key { family, template, .. } => {
                let (family, bytes) = (type_name(family.name()), build(Job::Key, template));
                let typed = if can_fail { "checked_key" } else { "key" };
                (format!("__keyschema::Key<{family}>"), format!("__keyschema::{typed}({bytes})"))
            }
            Action::Slot(hashed) => ("u16".to_owned(), build(Job::Slot, hashed)),
            Action::Parse { forms, fields } => {
                let (forms, lifetime) =
                    (Vec::from_iter(forms.iter().map(exact)), if held.is_some() { "'key " } else { "" });
                generics = if held.is_some() { "<'key>" } else { "" };
                last_param = Some(format!("key: &{lifetime}[u8]"));
                let values = tuple(
                    fields.iter().flat_map(Param::scalars).map(|field| self.parsed_type(field, lifetime)),
                );
                (format!("__keyschema::Option<{values}>"), call(Job::Parse, &forms, fields, "key"))
            }
            Action::ScanPattern(glob) if function.receiver == Receiver::None => {
                let texts = glob.iter().map(|segment| {
                    if let Some(Segment::Text(text)) = segment { Some(text.as_bytes()) } else { None }
                });
                let glob = keyschema_runtime::__private::glob(&texts.collect::<Vec<_>>());
                ("__keyschema::String".to_owned(), format!("__keyschema::owned({glob:?})"))
            }
            Action::ScanPattern(glob) => {
                ("__keyschema::String".to_owned(), call(Job::Glob, std::slice::from_ref(glob), &[], ""))
            }
            Action::ScanPatterns(globs) => {
                ("__keyschema::Vec<__keyschema::String>".to_owned(), call(Job::Globs, globs, &[], ""))
            }
            Action::Owned { owner, fields, values } => (
                "__keyschema::OwnedKeys".to_owned(),
                with_values(build(Job::Hold, values), self.owned_keys(*owner, fields)),
            ),
            Action::Script { script, keys, args } => {
                inline = "";
                (self.call_type(script), self.script_body(function, script, keys, args))
            }
        };
        let receiver = match function.receiver {
            Receiver::None => None,
            Receiver::Prefix(_) => Some(format!("{}: &{PREFIX}", self.prefix)),
            Receiver::Value(_) => Some("&self".to_owned()),
        };
        let params =
            function.params.iter().map(|param| format!("{}: {}", param.name, self.param_type(&param.of)));
        let params = list(receiver.into_iter().chain(params).chain(last_param));
        let errors =
            if can_fail { "\n\n# Errors\nIf the schema refuses the value of a `str` field." } else { "" };
        let declaration = match function.action {
            _ if name.declared.is_some() => &self.declaration(name),
            Action::Key { .. } | Action::Construct(_) | Action::Place { .. } | Action::Owned { .. } => {
                of_type
            }
            _ => "",
        };
        let doc = doc_comment(&(self.comments().of_function(function) + declaration + errors));
        let (name, output) = (&name.text, output_type(can_fail, output));
        format!("{doc}{inline} pub fn {name}{generics}({params}) -> {output} {{ {body} }}\n")
    }

    pub(super) fn comments(&self) -> Comments<'_> {
        Comments { schema: self.schema, prose: markdown }
    }

    /// The array of encoded values that `receiver` holds, if it holds any, and its length.
    pub(super) fn held_by(&self, receiver: Receiver) -> Option<(String, usize)> {
        match receiver {
            Receiver::None | Receiver::Value(0) => None,
            Receiver::Prefix(count) => Some((format!("{}.0", self.prefix), count)),
            Receiver::Value(count) => Some(("self.0".to_owned(), count)),
        }
    }
}

/// A glob without wildcards.
fn exact(template: &Template) -> Glob {
    template.iter().cloned().map(Some).collect()
}

pub(super) fn output_type(can_fail: bool, value: String) -> String {
    if can_fail { format!("__keyschema::Result<{value}>") } else { value }
}

/// `value` as the last expression of a body: in `Ok` if the function can fail.
pub(super) fn success(can_fail: bool, value: String) -> String {
    if can_fail { format!("__keyschema::Result::Ok({value})") } else { value }
}
