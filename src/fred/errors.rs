//! Errors of `fred` that say whether their call ran.

use alloc::{format, string::ToString};

use fred::error::{Error, ErrorKind};

use crate::{
    ErrorOutcome, Outcome, SlotMismatch,
    outcome::{NOT_RUN, Refusal},
};

impl ErrorOutcome for Error {
    fn outcome(&self) -> Outcome {
        if self.details().ends_with(NOT_RUN) { Outcome::NotRun } else { Outcome::MayHaveRun }
    }
}

pub(super) fn not_run(error: Error) -> Error {
    Error::new(error.kind().clone(), format!("{}{NOT_RUN}", error.details().trim_end_matches(NOT_RUN)))
}

/// Whether a server gave `error` in place of running the command.
pub(super) fn is_refusal(error: &Error, runs_code: bool) -> bool {
    error
        .details()
        .split_once(' ')
        .is_some_and(|(code, detail)| Refusal::of(code, detail, runs_code).is_some())
}

/// The error for a call with `flaw`, if it has one.
pub(super) fn refuse(flaw: Option<&'static str>) -> Result<(), Error> {
    flaw.map_or(Ok(()), |flaw| Err(not_run(Error::new(ErrorKind::InvalidArgument, flaw))))
}

impl From<SlotMismatch> for Error {
    fn from(mismatch: SlotMismatch) -> Self {
        not_run(Self::new(ErrorKind::InvalidArgument, mismatch.to_string()))
    }
}
