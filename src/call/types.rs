//! The check of a key's Redis type. `tables.rs` in the macros' crate says how it works.

use core::marker::PhantomData;

use keyschema_runtime::__private::kind::{self, Kind};

use super::{
    bounds::{Check, any},
    syntax::{Syntax, Tuples},
};
use crate::Family;

/// Stands for a key of the family `F` that was added to a command.
#[derive(Debug)]
pub struct KeyOf<F>(pub(super) PhantomData<F>);

/// The same, with the family's Redis type.
#[derive(Debug)]
pub struct Added<F, Type>(PhantomData<(F, Type)>);

/// Gives `Added` only once the kind is known, so that rustc says no more about a key that has an error.
pub trait Known<F> {
    type Added;
}

impl<F, K: Kind> Known<F> for K {
    type Added = Added<F, K::Type>;
}

impl Check {
    pub fn typed<F: Family>(self, _: &KeyOf<F>) -> <F::Kind as Known<F>>::Added {
        any()
    }
}

keyschema_macros::command_tables!();

impl<G, Type> Added<G, Type> {
    /// This key as the destination of `source`, whose type it takes.
    pub fn given<Source>(&self, _: &Source) -> Added<G, (Source, Type)> {
        Added(PhantomData)
    }
}
