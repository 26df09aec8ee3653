//! Collects the commands of a transaction.

use alloc::vec::Vec;

use super::{
    arguments::{Arguments, Words},
    syntax::Syntax,
};

#[derive(Debug)]
pub struct Queue<W> {
    /// Each with whether its reply is ignored.
    pub(crate) commands: Vec<(Arguments<W>, bool)>,
    /// Why it must not be sent.
    pub(crate) flaw: Option<&'static str>,
    /// The command that is being written. A `continue` among its arguments leaves it unfinished.
    next: Option<Arguments<W>>,
}

impl<W> Default for Queue<W> {
    fn default() -> Self {
        Self { commands: Vec::new(), flaw: None, next: None }
    }
}

impl<W: Words> Queue<W> {
    /// Lends a new command, since a variable that owned one would need drop code at every call site.
    pub fn start(&mut self, syntax: &'static Syntax) -> &mut Arguments<W> {
        self.next.insert(Arguments::new(syntax))
    }

    /// Adds the command that `start` lent.
    pub fn end(&mut self, ignored: bool) {
        if let Some(command) = self.next.take() {
            self.push(command, ignored);
        }
    }

    fn push(&mut self, command: Arguments<W>, ignored: bool) {
        // Without keys it does nothing, and a cluster client would route it by one of its values.
        match command.first_key {
            None if ignored => {}
            None => self.flaw = self.flaw.or(Some("an empty `for` left a command of the transaction without keys; with `.ignore()` it is left out")),
            Some(_) => {
                self.flaw = self.flaw.or(command.flaw());
                self.commands.push((command, ignored));
            }
        }
    }

    /// With its source, since a server would say that it lacks the code only after the commands before it have run.
    #[cfg(feature = "lua")]
    pub fn script(&mut self, call: &crate::script::Call, ignored: bool) {
        if let Some(load) = call.library::<W>().filter(|_| call.first_key().is_some())
            && !self.commands.iter().any(|(earlier, _)| earlier.words.iter().eq(load.words.iter()))
        {
            self.commands.push((load, true));
        }
        self.push(call.with_source(), ignored);
    }
}
