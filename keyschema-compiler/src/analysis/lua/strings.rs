//! Models `string.format` and `table.concat` as concatenations.

use std::rc::Rc;

use super::{
    interpreter::{Interpreter, Site},
    list::List,
    value::{Case, Fragment, Value},
};

impl Interpreter<'_> {
    pub(super) fn format(&mut self, arguments: &List, site: Site<'_>) -> Value {
        let mut results = Value::default();
        for template in arguments.get(0).as_arguments() {
            // A key in the template could hold a `%`.
            results.join(&template.bytes().map_or_else(
                || Case::any_text().into(),
                |bytes| self.expand_template(&bytes, arguments, site),
            ));
        }
        results
    }

    fn expand_template(&mut self, mut template: &[u8], arguments: &List, site: Site<'_>) -> Value {
        let (mut text, mut argument_index) = (Value::from(Case::literal(b"")), 0);
        while let Some(percent) = template.iter().position(|&byte| byte == b'%') {
            text = self.concat(&text, &Case::literal(&template[..percent]).into());
            let rest = &template[percent + 1..];
            let flags = rest.iter().take_while(|byte| b"-+ #.0123456789".contains(byte)).count();
            let conversion = rest.get(flags).copied();
            template = rest.get(flags + 1..).unwrap_or_default();
            argument_index += usize::from((flags, conversion) != (0, Some(b'%')));
            let argument = arguments.get(argument_index);
            let formatted = |case: &Case| match (flags, conversion, case) {
                (0, Some(b'd' | b'i'), Case::Integer(_)) => case.clone(),
                // Even a field of the slot may come out as another number, since it passes through a float.
                (_, Some(b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'e' | b'E' | b'f' | b'g' | b'G'), _) => {
                    Case::Text(Rc::new([Fragment::Free(None)]))
                }
                (0, Some(b's'), _) if !self.slot.is_cut_by_nul(case) => case.clone(),
                _ => Case::any_text(),
            };
            let piece: Value = match (flags, conversion) {
                (0, Some(b'%')) => Case::literal(b"%").into(),
                _ => argument.as_arguments().map(formatted).collect(),
            };
            if conversion == Some(b's') && argument.cases().any(|case| self.slot.is_cut_by_nul(case)) {
                self.findings.cut_by_nul = Some(site.span);
            }
            text = self.concat(&text, &piece);
        }
        self.concat(&text, &Case::literal(template).into())
    }

    pub(super) fn join_items(&mut self, arguments: &List, site: Site<'_>) -> Value {
        let items = self.unpack(&List::exactly([0, 2, 3].map(|index| arguments.get(index))), site);
        let empty = Value::from(Case::literal(b""));
        let separator =
            if arguments.get(1).may_be_nil() { arguments.get(1).or(empty.clone()) } else { arguments.get(1) };
        let (mut text, mut results) = (empty, Value::default());
        for (length, item) in items.items().iter().enumerate() {
            if items.lengths().contains(&length) {
                results.join(&text);
            }
            if length > 0 {
                text = self.concat(&text, &separator);
            }
            text = self.concat(&text, item);
        }
        if !items.more().is_empty() {
            results.join(&self.concat(&text, &Case::any_text().into()));
        }
        // An unreached list gives no result, whereas an empty list gives `""`.
        if items == List::default() { results } else { results.or(text) }
    }
}
