//! The `keyschema` command.

fn main() -> std::process::ExitCode {
    keyschema_cli::run()
}
