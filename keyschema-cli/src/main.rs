//! The `keyschema` command.

mod audit;
mod check;
mod diff;
mod docs;
mod explain;
mod input;
mod output;
mod shapes;
mod slot;
mod triage;

use std::{io::Write, process::ExitCode};

use clap::{Parser, Subcommand};
use keyschema_compiler::text::show;

/// Checks, documents and compares Redis key schemas, and helps a running system onto a cluster.
#[derive(Parser)]
#[command(
    name = "keyschema",
    version,
    after_help = "\
Example:
  keyschema check schemas/

Exit status: 0 fine or warnings only, 1 findings, 2 wrong call or unreadable input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Docs(docs::Docs),
    Slot(slot::Slot),
    Explain(explain::Explain),
    Diff(diff::Diff),
    Triage(triage::Triage),
    Audit(audit::Audit),
    /// Prints the JSON Schema with which editors complete and check schema files
    #[command(after_help = "Example:\n  keyschema json-schema > keyschema.schema.json")]
    JsonSchema,
}

/// How a command ends that could do its work.
#[derive(Clone, Copy)]
enum Verdict {
    Fine,
    Findings,
}

impl Verdict {
    fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Fine }
    }
}

const WRONG_CALL: u8 = 2;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return fail(&error.render().to_string()),
        Err(help) => help.exit(),
    };
    let verdict = match cli.command {
        Command::Check(command) => command.run(),
        Command::Docs(command) => command.run(),
        Command::Slot(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Triage(command) => command.run(),
        Command::Audit(command) => command.run(),
        Command::JsonSchema => output::print_json(&keyschema_compiler::json_schema()).map(|()| Verdict::Fine),
    };
    match verdict {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Findings) => ExitCode::FAILURE,
        Err(error) => fail(&format!("error: {}", show(format!("{error:#}")))),
    }
}

/// Errors may quote an argument, and an argument may be a URL with a password.
fn fail(message: &str) -> ExitCode {
    let message = std::env::args_os().fold(message.to_owned(), |message, argument| {
        audit::hide_password(&message, &argument.to_string_lossy())
    });
    let _ = message.lines().try_for_each(|line| writeln!(std::io::stderr(), "{}", show(line)));
    ExitCode::from(WRONG_CALL)
}
