//! All that the compiler reads from disk: schemas, and the scripts that they name.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::Lowering;
use crate::{
    diagnostic::{Origin, Source},
    limits,
};

impl Source {
    /// Reads the schema at `path`. Diagnostics call it `name`.
    ///
    /// # Errors
    /// If the file cannot be read, or is not UTF-8.
    pub fn read(path: &Path, name: &str) -> io::Result<Self> {
        let mut bytes = Vec::new();
        // One byte past the limit is enough to refuse a file, however long it goes on.
        File::open(path)?.take(limits::SCHEMA_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let text = if bytes.len() > limits::SCHEMA_BYTES {
            String::from_utf8_lossy(&bytes).into_owned()
        } else {
            String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = valid.split(|&byte| byte == b'\n').count();
                io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
            })?
        };
        let mut source = Self::new(name, text);
        source.origin = Origin::Disk(path.to_owned());
        Ok(source)
    }

    /// The path of `file`, which is relative to this source. `None` if the source is not on disk.
    pub(crate) fn path_of(&self, file: &str) -> Option<PathBuf> {
        match &self.origin {
            Origin::Disk(path) => Some(path.with_file_name("").join(file)),
            Origin::Memory(_) => None,
        }
    }

    /// Reads `file`, which is relative to this source.
    fn read_relative(&self, file: &str) -> io::Result<Self> {
        let name = Path::new(self.name()).with_file_name("").join(file).display().to_string();
        match &self.origin {
            Origin::Disk(path) => Self::read(&path.with_file_name("").join(file), &name),
            Origin::Memory(files) => match files.iter().find(|(known, _)| known == file) {
                Some((_, text)) => Ok(Self::new(&name, text)),
                None => Err(io::ErrorKind::NotFound.into()),
            },
        }
    }
}

impl Lowering {
    pub(super) fn read_scripts(&mut self) {
        for script in &mut self.schema.scripts {
            match self.schema.source.read_relative(&script.file.value) {
                Ok(code) => script.code = Some(Arc::new(code)),
                Err(cause) => {
                    self.errors
                        .add(
                            script.file.span,
                            format!("cannot read the script `{}`: {cause}", script.file.value),
                        )
                        .note("the path is relative to the schema file");
                }
            }
        }
    }
}
