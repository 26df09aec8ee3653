//! The `keyschema` command: options in, reports and progress out. Of its crates, only this one prints, handles
//! signals and exits.

mod audit;
mod check;
mod connecting;
mod diff;
mod docs;
mod explain;
mod fix;
mod gate;
mod generate;
mod generated;
mod input;
mod migrate;
mod output;
mod rehearse;
mod slot;
mod triage;
mod which;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use keyschema_compiler::text::show;

/// Checks, documents and compares Redis key schemas, and helps a running system onto a cluster.
#[derive(Parser)]
#[command(
    name = "keyschema",
    version,
    after_help = "\
Example:
  keyschema check schemas/

Exit status: 0 fine or warnings only, 1 findings, 2 wrong options, unreadable input or another error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each step on standard error
    #[arg(long, short, global = true, help_heading = "Logging")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Docs(docs::Docs),
    Generate(generate::Generate),
    Which(which::Which),
    Slot(slot::Slot),
    Explain(explain::Explain),
    Diff(diff::Diff),
    Triage(triage::Triage),
    Rehearse(rehearse::Rehearse),
    Audit(audit::Audit),
    Migrate(migrate::Migrate),
    /// Prints the JSON Schema with which editors complete and check schema files
    #[command(after_help = "Example:\n  keyschema json-schema > keyschema.schema.json")]
    JsonSchema,
    /// Prints the script with which a shell completes commands and options
    #[command(
        after_help = "Example:\n  keyschema completions bash > ~/.local/share/bash-completion/completions/keyschema"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// How a command ends when there was no error.
#[derive(Clone, Copy)]
enum Verdict {
    Fine,
    Findings,
    /// The child process's exit code.
    ChildFailed(u8),
}

impl Verdict {
    fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Fine }
    }
}

/// The exit status after wrong options, unreadable input or an error.
const ERROR_STATUS: u8 = 2;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return fail(&error.render().to_string()),
        Err(help) => help.exit(),
    };
    if cli.verbose {
        tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(std::io::stderr).init();
    }
    let verdict = match cli.command {
        Command::Check(command) => command.run(),
        Command::Docs(command) => command.run(),
        Command::Generate(command) => command.run(),
        Command::Slot(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Triage(command) => command.run(),
        Command::Rehearse(command) => command.run(),
        Command::Audit(command) => command.run(),
        Command::Migrate(command) => command.run(),
        Command::Which(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "keyschema", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| Verdict::Fine)
        }
        Command::JsonSchema => {
            output::print_json(&keyschema_compiler::emit::json_schema()).map(|()| Verdict::Fine)
        }
    };
    match verdict {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Findings) => ExitCode::FAILURE,
        Ok(Verdict::ChildFailed(status)) => status.into(),
        Err(error) => fail(&format!("error: {}", show(format!("{error:#}")))),
    }
}

/// Errors may quote an argument, and an argument may be a URL with a password.
fn fail(message: &str) -> ExitCode {
    let message = std::env::args_os().fold(message.to_owned(), |message, argument| {
        connecting::hide_password(&message, &argument.to_string_lossy())
    });
    let _ = message.lines().try_for_each(|line| writeln!(std::io::stderr(), "{}", show(line)));
    ExitCode::from(ERROR_STATUS)
}
