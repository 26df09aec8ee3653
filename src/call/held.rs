//! The checks of a call against its family's `value`.
//!
//! Method resolution prefers the inherent methods, which exist where the schema declares something. For other
//! families, and in code that is generic over the family, it falls back on traits that let everything pass.

use core::{marker::PhantomData, ops::Deref};

use keyschema_runtime::__private::kind::{self, Kind, Typed};

use super::{
    arguments::{Arguments, Words},
    bounds::{Check, OneArgument, Values, any},
    fits::{Bound, Field, Fits, Integer, Many, Number, One, Rows, Score, Value, Written},
    types::Added,
};
use crate::{Family, ValueFamily};

/// What a key holds: `Typed` or `kind::unchecked`. `W` is the client's list of arguments.
#[derive(Debug)]
pub struct Held<W, What>(pub(super) PhantomData<fn() -> (W, What)>);

impl<W> Arguments<W> {
    /// For a branch of a key that is yet to be added, which settles `What`.
    pub fn held<What>(&self) -> Held<W, What> {
        Held(PhantomData)
    }
}

impl<W, What> Clone for Held<W, What> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<W, What> Copy for Held<W, What> {}

macro_rules! classes {
    ($($class:ident: $($change:ident)*;)*) => {$(
        $(#[diagnostic::do_not_recommend]
        impl<F, T, Command> Allows<change::$change, F, T, Command> for kind::$class {})*
    )*};
}

classes! {
    integer: Integer;
    float: Float;
    text: Text;
    bytes: Integer Float Text Bits;
}

/// The variants of `Change` in the command table.
#[allow(missing_debug_implementations)]
pub mod change {
    pub enum Integer {}
    pub enum Float {}
    pub enum Text {}
    pub enum Bits {}
}

#[diagnostic::on_unimplemented(
    message = "`{F}` holds `{T}`, which {Command} cannot change",
    label = "wrong `value`",
    note = "INCR and its kin need an integer, INCRBYFLOAT an `f64`, APPEND and SETRANGE a `str`, and bitmaps and HyperLogLogs `raw`",
    note = "read the value and write a new one in `optimistic!`, or correct the key's `value` in the schema"
)]
pub trait Allows<Change, F, T, Command> {}

/// Each row names `Fits` for one role, since a message must stand on a trait.
macro_rules! messages {
    ($($(#[$meta:meta])* $trait:ident<$($more:ident),*> = $role:ty;)*) => {$(
        $(#[$meta])*
        pub trait $trait<F, T, Way, Out, $($more),*>: Fits<$role, Way, Out> {}

        #[diagnostic::do_not_recommend]
        impl<A: Fits<$role, Way, Out> + ?Sized, F, T, Way, Out, $($more),*> $trait<F, T, Way, Out, $($more),*> for A {}
    )*};
}

messages! {
    /// The `T` that the family `F` holds, a pointer to one, or its borrowed form, as `&str` is of `String`.
    #[diagnostic::on_unimplemented(
        message = "`{F}` holds `{T}`, not `{Self}`",
        label = "expected `{T}`",
        note = "check the order of the arguments, and the key's `value` in the schema"
    )]
    ValueOf<> = Value<F, T, One>;

    #[diagnostic::on_unimplemented(
        message = "`{F}` holds `{T}`, not `{Self}`",
        label = "expected `{T}`, or a list of them",
        note = "check the order of the arguments, and the key's `value` in the schema"
    )]
    ValuesOf<> = Value<F, T, Many>;

    #[diagnostic::on_unimplemented(
        message = "`{F}` holds `{T}`, and `{Self}` is not a `(field, {T})` pair or a list of them",
        label = "expected pairs, or a map",
        note = "beside a list, write a single field and its value as a tuple"
    )]
    FieldsOf<> = Rows<(Field, Value<F, T, One>)>;

    #[diagnostic::on_unimplemented(
        message = "`{F}` holds `{T}`, and `{Self}` is not a `(score, {T})` pair or a list of them",
        label = "expected a number first, and then the member",
        note = "beside a list, write a single score and its member as a tuple"
    )]
    ScoresOf<> = Rows<(Score, Value<F, T, One>)>;

    #[diagnostic::on_unimplemented(
        message = "`{F}` holds `{T}`, and `{Self}` is not a `(longitude, latitude, {T})` triple or a list of them",
        label = "expected two numbers first, and then the member",
        note = "beside a list, write a single place as a tuple"
    )]
    PlacesOf<> = Rows<(Score, Score, Value<F, T, One>)>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` may not be exactly one argument, so a value could land in the wrong place",
    label = "expected the name of one field",
    note = "beside a list of pairs, write a single field and its value as a tuple"
)]
pub trait FieldName<W> {}

#[diagnostic::do_not_recommend]
impl<W, A: OneArgument<W>> FieldName<W> for A {}

/// Stands in for a reference to the argument.
#[derive(Debug)]
pub struct Lent<T>(T);

impl<T> Deref for Lent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// One value, as its family stores it.
#[derive(Debug)]
pub struct WrittenOne<W>(Written<W>);

#[diagnostic::do_not_recommend]
impl<W: Words> Values<W> for WrittenOne<W> {
    fn write_to(&self, words: &mut W) {
        self.0.write_to(words);
    }

    fn has_failed(&self) -> bool {
        self.0.has_failed
    }
}

#[diagnostic::do_not_recommend]
impl<W: Words> OneArgument<W> for WrittenOne<W> {}

fn written<W: Words, Role, Way>(argument: &impl Fits<Role, Way, Written<W>>) -> Written<W> {
    let mut written = Written::default();
    argument.write(&mut written);
    written
}

// No macro makes these, since an error would quote it.
impl<W: Words, F, Class> Held<W, Typed<F, Class>> {
    pub fn keyschema_value<T, Way>(self, given: &impl ValueOf<F, T, Way, Written<W>>) -> Lent<WrittenOne<W>>
    where
        F: ValueFamily<T>,
    {
        Lent(WrittenOne(written(given)))
    }

    pub fn keyschema_values<T, Way>(self, given: &impl ValuesOf<F, T, Way, Written<W>>) -> Lent<Written<W>>
    where
        F: ValueFamily<T>,
    {
        Lent(written(given))
    }

    pub fn keyschema_fields<T, Way>(self, given: &impl FieldsOf<F, T, Way, Written<W>>) -> Lent<Written<W>>
    where
        F: ValueFamily<T>,
    {
        Lent(written(given))
    }

    pub fn keyschema_scores<T, Way>(self, given: &impl ScoresOf<F, T, Way, Written<W>>) -> Lent<Written<W>>
    where
        F: ValueFamily<T>,
    {
        Lent(written(given))
    }

    pub fn keyschema_places<T, Way>(self, given: &impl PlacesOf<F, T, Way, Written<W>>) -> Lent<Written<W>>
    where
        F: ValueFamily<T>,
    {
        Lent(written(given))
    }

    pub fn keyschema_field<A: FieldName<W>>(self, given: &A) -> &A {
        given
    }

    pub fn keyschema_number<A: Number>(self, given: &A) -> &A {
        given
    }

    pub fn keyschema_integer<A: Integer>(self, given: &A) -> &A {
        given
    }

    pub fn keyschema_bound<A: Bound>(self, given: &A) -> &A {
        given
    }
}

macro_rules! fallbacks {
    ($($method:ident)*) => {
        pub trait AnyValue: Sized {
            $(fn $method<A>(self, given: &A) -> &A { given })*
            fn keyschema_change(self) {}
            fn keyschema_same_value(self) {}
        }
    };
}

fallbacks! {
    keyschema_value keyschema_values keyschema_fields keyschema_scores keyschema_places
    keyschema_field keyschema_number keyschema_integer keyschema_bound
}

impl<W, What> AnyValue for Held<W, What> {}

impl Check {
    pub fn expiry<F: Family, Type>(self, _: &Added<F, Type>) -> (&<F::Kind as Kind>::Level, PhantomData<F>) {
        any()
    }
}

impl<W, F, Class, Change, Command> Held<W, (Typed<F, Class>, Change, Command)> {
    pub fn keyschema_change<T>(self)
    where
        F: ValueFamily<T>,
        Class: Allows<Change, F, T, Command>,
    {
    }
}

impl<W, What> Held<W, What> {
    pub fn changed_by<Change, Command>(self) -> Held<W, (What, Change, Command)> {
        any()
    }

    pub fn beside<Other>(self, _: Held<W, Other>) -> Held<W, (What, Other)> {
        any()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{F}` holds `{Self}` and `{G}` holds `{U}`, so values cannot go from one to the other",
    label = "another `value` than the command's first key has"
)]
pub trait SameValue<F, G, U> {}

#[diagnostic::do_not_recommend]
impl<F, G, T> SameValue<F, G, T> for T {}

impl<W, F, G, Class, Other> Held<W, (Typed<F, Class>, Typed<G, Other>)> {
    pub fn keyschema_same_value<T, U>(self)
    where
        F: ValueFamily<T>,
        G: ValueFamily<U>,
        T: SameValue<F, G, U>,
    {
    }
}
