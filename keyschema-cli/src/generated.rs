//! Prints, saves or checks what is made from schemas.

use std::{io::ErrorKind, path::Path};

use anyhow::{Context, Result};
use keyschema_compiler::{Outcome, text::show};

use crate::{Verdict, output};

/// With `only_check`, `out` is compared with `text`, and not written.
pub fn deliver(text: &str, out: Option<&Path>, only_check: bool, made_from: &Outcome) -> Result<Verdict> {
    match out {
        None => output::print(text)?,
        Some(out) if only_check => return compare(out, text),
        Some(out) => {
            let files = made_from.schemas().into_iter().flatten().map(|schema| Path::new(schema.file()));
            output::refuse_to_overwrite(out, files.chain(made_from.script_paths.iter().map(AsRef::as_ref)))?;
            std::fs::create_dir_all(out.with_file_name(""))
                .with_context(|| format!("cannot write {}", out.display()))?;
            output::write_file(out, text)?;
        }
    }
    Ok(Verdict::Fine)
}

fn compare(path: &Path, fresh: &str) -> Result<Verdict> {
    let problem = match std::fs::read(path) {
        // A checkout on Windows may have changed the line ends.
        Ok(saved) if String::from_utf8_lossy(&saved).lines().eq(fresh.lines()) => return Ok(Verdict::Fine),
        Ok(_) => "is out of date",
        Err(error) if error.kind() == ErrorKind::NotFound => "does not exist",
        Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
    };
    output::eprint(&format!(
        "{} {problem}: run the same command without --check\n",
        show(path.display().to_string())
    ));
    Ok(Verdict::Findings)
}
