//! Whether a call that failed has run, for any client.

pub(crate) use keyschema_runtime::__private::NOT_RUN;

/// What became of a call that gave an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// It changed nothing and never will, so it is safe to make again.
    NotRun,
    /// It ran at most once, perhaps in part, or may still run: its reply was lost, or was an error or of
    /// another type than was asked for.
    MayHaveRun,
}

/// Gives a client's errors their [`Outcome`].
pub trait ErrorOutcome {
    /// [`Outcome::NotRun`] needs evidence, so an error that keyschema has not seen is
    /// [`Outcome::MayHaveRun`].
    fn outcome(&self) -> Outcome;
}

/// Lets a call run on a connection that may send it more than once: a cluster connection of the `redis` crate,
/// or for a transaction any client of `fred`. `Ok` then means that it ran at least once.
#[derive(Clone, Debug)]
pub struct AllowRepeats<Connection>(pub Connection);

/// What a server says, after the code ERR, of a function that it lacks.
const NO_FUNCTION: &str = "Function not found";

pub(crate) const CONFLICT: &str = "a watched key was changed by someone else";

/// An error that a server gives in place of running a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// MOVED or ASK.
    Redirect,
    /// It ends by itself, as a failover or a slot's migration does.
    Passing,
    Lasting,
}

/// A script can write and then return any error. So after one, only the server's own wording counts.
const WORDINGS: [(&str, &str, Refusal); 11] = [
    ("TRYAGAIN", "Multiple keys request during rehashing of slot", Refusal::Passing),
    ("CLUSTERDOWN", "The cluster is down", Refusal::Passing),
    ("CLUSTERDOWN", "Hash slot not served", Refusal::Passing),
    ("LOADING", "is loading the dataset in memory", Refusal::Passing),
    ("MASTERDOWN", "Link with MASTER is down", Refusal::Passing),
    ("READONLY", "Can not run script with write flag", Refusal::Passing),
    ("BUSY", "is busy running a script", Refusal::Passing),
    ("CROSSSLOT", "Keys in request don't hash to the same slot", Refusal::Lasting),
    ("NOSCRIPT", "No matching script", Refusal::Lasting),
    ("ERR", "unknown command '", Refusal::Lasting),
    ("NOAUTH", "Authentication required", Refusal::Lasting),
];

/// Most errors with the code ERR come before any write too, but a proxy also gives it for a lost reply.
const BAD_ARGUMENTS: [&str; 5] =
    ["unknown command", "wrong number of arguments", "syntax error", "value is not a", "invalid expire time"];

/// Whether the server lacked the script or function that was called, as opposed to one that ran and failed.
#[cfg(feature = "lua")]
pub(crate) fn lacks_code(code: &str, detail: &str) -> bool {
    let is_refusal = Refusal::of(code, detail, true).is_some();
    is_refusal && (code == "NOSCRIPT" || detail.starts_with(NO_FUNCTION))
}

impl Refusal {
    /// `runs_code` says that the error answers a script, a function or an unknown command.
    pub(crate) fn of(code: &str, detail: &str, runs_code: bool) -> Option<Self> {
        let names_a_node = || {
            detail
                .split_once(' ')
                .is_some_and(|(slot, node)| slot.parse::<u16>().is_ok() && node.contains(':'))
        };
        match code {
            // The server adds this to an error that ends a script which has started.
            _ if runs_code && detail.contains(" script: ") => None,
            "MOVED" | "ASK" => names_a_node().then_some(Self::Redirect),
            "ERR" if detail.trim_end_matches(NOT_RUN) == NO_FUNCTION => Some(Self::Lasting),
            "ERR" if !runs_code => {
                BAD_ARGUMENTS.iter().any(|start| detail.starts_with(start)).then_some(Self::Lasting)
            }
            "UNBLOCKED" if !runs_code && detail.contains("instance state changed") => Some(Self::Passing),
            "WRONGTYPE" | "NOPERM" | "OOM" | "MISCONF" | "NOREPLICAS" | "EXECABORT" | "NOGROUP"
            | "BUSYGROUP" | "BUSYKEY" | "UNBLOCKED" => (!runs_code).then_some(Self::Lasting),
            _ => WORDINGS
                .iter()
                .find(|(known, wording, _)| *known == code && (!runs_code || detail.contains(wording)))
                .map(|&(.., refusal)| refusal),
        }
    }
}
