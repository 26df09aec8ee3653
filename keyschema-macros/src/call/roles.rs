//! Finds, by the command table, which arguments of a call are stored values and which are numbers.

use keyschema_compiler::analysis::commands::{Command, Role, Run};
use syn::Expr;

use super::{layout::Step, syntax};

/// An argument, and the method of the runtime's `Held` that checks it.
pub type Checked<'a> = (&'a Expr, &'static str);

/// An argument as it is written. A `for` stands for its body.
#[derive(Clone, Copy)]
struct Argument<'a> {
    expr: &'a Expr,
    is_in_loop: bool,
}

pub fn of<'a>(command: &Command, steps: &[Step<'a>]) -> Vec<Checked<'a>> {
    let (mut arguments, mut checked) = (Vec::new(), Vec::new());
    flatten(steps, false, &mut arguments);
    let (mut run, mut rest) = (&command.roles.leading, &arguments[..]);
    loop {
        let fixed;
        (fixed, rest) = rest.split_at(run.fixed.len().min(rest.len()));
        checked.extend(singles(fixed, &run.fixed));
        if !run.repeated.is_empty() {
            checked.extend(repeated(rest, run));
            return checked;
        }
        let keyword = |(index, argument): (usize, &Argument<'_>)| {
            let word = syntax::string_literal(argument.expr)?.to_uppercase();
            command.roles.keywords.iter().find(|(known, _)| *known == word).map(|(_, run)| (run, index))
        };
        let Some((next, index)) = rest.iter().enumerate().find_map(keyword) else { return checked };
        (run, rest) = (next, &rest[index + 1..]);
    }
}

fn flatten<'a>(steps: &[Step<'a>], is_in_loop: bool, out: &mut Vec<Argument<'a>>) {
    for step in steps {
        match step {
            Step::Key(expr, _) | Step::Single(expr) | Step::Tail(expr) | Step::Id(expr) => {
                out.push(Argument { expr, is_in_loop });
            }
            Step::For(_, body) => flatten(body, true, out),
            Step::Counted(keys) | Step::Streams(keys) => flatten(keys, is_in_loop, out),
            Step::ExpectList => {}
        }
    }
}

fn singles<'a>(arguments: &[Argument<'a>], roles: &[Role]) -> Vec<Checked<'a>> {
    let check = |(argument, role): (&Argument<'a>, &Role)| match role {
        Role::Value => Some((argument.expr, "value")),
        Role::Number => as_number(argument.expr),
        Role::Integer => as_integer(argument.expr),
        Role::Bound if !syntax::is_literal(argument.expr) => Some((argument.expr, "bound")),
        Role::Key | Role::Bound | Role::Other => None,
    };
    arguments.iter().zip(roles.iter().cycle()).filter_map(check).collect()
}

/// A literal that spells a number, as "+inf" does, needs no check.
pub fn as_number(expr: &Expr) -> Option<Checked<'_>> {
    let is_number = syntax::is_literal(expr)
        && syntax::string_literal(expr).is_none_or(|text| text.parse::<f64>().is_ok());
    (!is_number).then_some((expr, "number"))
}

pub fn as_integer(expr: &Expr) -> Option<Checked<'_>> {
    let is_integer = syntax::is_literal(expr)
        && syntax::spelling(syntax::bare(expr)).trim_matches('"').parse::<i128>().is_ok();
    (!is_integer).then_some((expr, "integer"))
}

/// The arguments that repeat. A macro cannot see which expression is a list of rows, so it counts: those that
/// are left over once the others make whole rows are lists or flags. A wrong guess fails to compile.
fn repeated<'a>(arguments: &[Argument<'a>], Run { repeated: roles, .. }: &Run) -> Vec<Checked<'a>> {
    let method = match roles[..] {
        [Role::Key, ..] => return singles(arguments, roles),
        [Role::Value] => return arguments.iter().map(|argument| (argument.expr, "values")).collect(),
        [Role::Other, Role::Value] => "fields",
        [Role::Number, Role::Value] => "scores",
        [Role::Number, Role::Number, Role::Value] => "places",
        _ => return Vec::new(),
    };
    let has_flags = roles[0] == Role::Number;
    let is_flag = |argument: &&Argument<'_>| {
        has_flags && syntax::string_literal(argument.expr).is_some() && as_number(argument.expr).is_some()
    };
    let is_rows = |argument: &Argument<'_>| argument.is_in_loop || syntax::tuple(argument.expr).is_some();
    let (mut checked, flags) = (Vec::new(), arguments.iter().take_while(is_flag).count());
    for run in arguments[flags..].chunk_by(|one, next| !is_rows(one) && !is_rows(next)) {
        let left_over = run.len() % roles.len();
        let is_literal = |argument: &Argument<'_>| syntax::is_literal(argument.expr);
        let come_first = if has_flags { !is_literal(&run[0]) } else { run.last().is_some_and(is_literal) };
        let (lists, loose) = match come_first {
            true => run.split_at(left_over),
            false => (&run[run.len() - left_over..], &run[..run.len() - left_over]),
        };
        checked.extend(lists.iter().map(|list| (list.expr, method)).chain(singles(loose, roles)));
        let fields = loose.iter().step_by(roles.len()).filter(|field| !has_flags && !is_literal(field));
        checked.extend(fields.map(|field| (field.expr, "field")));
    }
    checked
}
