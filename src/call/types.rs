//! The check of a key's Redis type. `tables.rs` in the macros' crate says how it works.

use core::marker::PhantomData;

use keyschema_runtime::__private::kind::{self, Class, Kind};

use super::{
    held::Held,
    syntax::{Syntax, Tuples},
};
use crate::Family;

/// What adding a key of the family `F` to a command gives, for the checks that follow: its Redis type, and what it holds.
pub type KeyOf<W, F> =
    (<KindOf<F> as Known<F>>::Added, Held<W, <<KindOf<F> as Kind>::Value as Class>::Of<F>>);

type KindOf<F> = <F as Family>::Kind;

/// Stands for a key of the family `F`, with its Redis type.
#[derive(Debug)]
pub struct Added<F, Type>(PhantomData<(F, Type)>);

/// Gives `Added` only once the kind is known, so that rustc says no more about a key that has an error.
pub trait Known<F> {
    type Added;
    const ADDED: Self::Added;
}

impl<F, K: Kind> Known<F> for K {
    type Added = Added<F, K::Type>;
    const ADDED: Self::Added = Added(PhantomData);
}

keyschema_macros::command_tables!();

impl<G, Type> Added<G, Type> {
    /// This key as the destination of `source`, whose type it takes.
    pub fn given<Source>(&self, _: &Source) -> Added<G, (Source, Type)> {
        Added(PhantomData)
    }
}
