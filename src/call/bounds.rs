//! The trait bounds through which rustc checks what the macros cannot see, and their messages.

use core::{marker::PhantomData, ops::Deref};

use keyschema_runtime::__private::family_name;

use super::{
    arguments::{Arguments, Words},
    held::Held,
    types::{KeyOf, Known},
};
use crate::{AnyFamily, AnyKey, Family, Key};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key of the schema",
    label = "expected a `Key`",
    note = "build the key with its family's `key(…)` or a group value's method, and add `?` if that returns a `Result`",
    note = "for a list of keys, write `for item in items {{ value.family(item) }}`, or in `try_command!` `for key in &keys {{ key }}`"
)]
pub trait SchemaKey<F> {
    fn typed_key(&self) -> &Key<F>;

    fn family_name(&self) -> &'static str {
        family_name::<F>()
    }

    /// Adds a key that was made on the spot.
    fn move_to<W: Words>(self, command: &mut Arguments<W>) -> KeyOf<W, F>
    where
        Self: Sized,
        F: Family,
    {
        command.key(&self)
    }
}

#[diagnostic::do_not_recommend]
impl<F> SchemaKey<F> for Key<F> {
    fn typed_key(&self) -> &Self {
        self
    }

    // A debug build compiles this for each family, so it calls nothing that depends on one, not even a drop.
    fn move_to<W: Words>(self, command: &mut Arguments<W>) -> KeyOf<W, F>
    where
        F: Family,
    {
        command.own_key(self.__bytes);
        (<F::Kind as Known<F>>::ADDED, Held(PhantomData))
    }
}

#[diagnostic::do_not_recommend]
impl SchemaKey<AnyFamily> for AnyKey {
    fn typed_key(&self) -> &Key<AnyFamily> {
        self
    }

    fn family_name(&self) -> &'static str {
        self.family()
    }
}

macro_rules! pointers_to_keys {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<F, K: SchemaKey<F>> SchemaKey<F> for $pointer {
            fn typed_key(&self) -> &Key<F> {
                K::typed_key(self)
            }

            fn family_name(&self) -> &'static str {
                K::family_name(self)
            }
        }
    )*};
}

pointers_to_keys!(&K, &mut K, alloc::boxed::Box<K>, alloc::rc::Rc<K>, alloc::sync::Arc<K>);

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a group value, so its keys may be in different slots",
    label = "expected the value of a co-located group",
    note = "the keys of a hot tenant's `Spread` value share no slot: use `keyschema::redis::get_many`, or a command for each key",
    note = "for keys from getters of your own type, use `try_command!` or `try_atomic!`, which compare the slots at run time"
)]
pub trait GroupValue<Depth> {
    type Group: Group;
    /// The pointer that leads straight to the group value, or `Outer` if this is that value.
    type Innermost<Outer>;

    fn group(&self) -> &Self::Group;
}

/// Implemented by each generated group type.
pub trait Group {}

#[diagnostic::do_not_recommend]
impl<G: Group> GroupValue<()> for G {
    type Group = G;
    type Innermost<Outer> = Outer;

    fn group(&self) -> &G {
        self
    }
}

/// `Depth` counts the pointers, which keeps this apart from the `impl` above.
#[diagnostic::do_not_recommend]
impl<Depth, P: Deref<Target: GroupValue<Depth>>> GroupValue<(Depth,)> for P {
    type Group = <P::Target as GroupValue<Depth>>::Group;
    type Innermost<Outer> = <P::Target as GroupValue<Depth>>::Innermost<P>;

    fn group(&self) -> &Self::Group {
        (**self).group()
    }
}

/// Implemented by a group type for each key method that was generated for it.
pub trait KeyMethod<const ID: u64> {}

#[diagnostic::on_unimplemented(
    message = "the group `{Self}` has no family or script of this name",
    label = "not a method from the schema",
    note = "check the spelling against the group's `keys` in the schema, or add the family there",
    note = "a helper of your own does not count, since it could return a key in another slot; `try_command!` and `try_atomic!` take it, and compare the slots at run time"
)]
pub trait FromSchema<const ID: u64, Way> {
    /// The group type. It is known only once the method is found, so rustc says no more about one that is not.
    type Found;

    fn found(&self) -> &Self::Found;
}

#[diagnostic::do_not_recommend]
impl<const ID: u64, G: KeyMethod<ID>> FromSchema<ID, ()> for G {
    type Found = G;

    fn found(&self) -> &G {
        self
    }
}

/// Nothing implements this. It serves a second `impl` of `FromSchema`, since rustc would take the type from a
/// lone one without a look at its bounds.
pub trait Nothing {}

#[diagnostic::do_not_recommend]
impl<const ID: u64, G: Nothing> FromSchema<ID, Shadow> for G {
    type Found = G;

    fn found(&self) -> &G {
        self
    }
}

pub type Borrowed<'a, T> = &'a T;

/// A pointer whose next step in a method call is a group value's own methods.
pub trait LastPointer {}

impl<P: Deref<Target: HasKeyMethods>> LastPointer for P {}

/// A type at which a method call finds a group value's own methods: the value, or a reference to it.
pub trait HasKeyMethods {}

impl<G: Group> HasKeyMethods for &G {}

#[diagnostic::on_unimplemented(
    message = "this is the wrapper's own method, not the schema's, so its key may be in another slot",
    label = "the type around the group value has a method of this name too",
    note = "rename that method; or, if the schema's is meant, take the group value out first, as in `let group = &*wrapper;`"
)]
pub trait NotHidden {}

#[diagnostic::do_not_recommend]
impl NotHidden for ((), ()) {}

pub fn erase<F>(key: Key<F>) -> AnyKey {
    key.erase()
}

/// An argument of any type, for code that is checked but never runs.
pub fn any<T>() -> T {
    unreachable!()
}

#[derive(Debug)]
pub struct Shadow;

#[diagnostic::on_unimplemented(
    message = "these keys come from two variables of one name, and may be in different slots",
    label = "this is not the variable of the first key",
    note = "a macro's own variables are not its caller's; pass the one group value in"
)]
pub trait SameVariable {}

#[diagnostic::do_not_recommend]
impl SameVariable for Shadow {}

#[derive(Debug)]
pub struct Check;

impl Check {
    pub fn same_variable(self, _: &impl SameVariable) {}

    pub fn schema_key<F>(self, key: &impl SchemaKey<F>) -> &Key<F> {
        key.typed_key()
    }

    pub fn is_not_hidden(self, _: &impl NotHidden) {}

    #[cfg(feature = "lua")]
    pub fn script(self, call: &impl Script) -> &crate::script::Call {
        call.call()
    }
}

/// The type that a macro was given, and the pointer in it that leads straight to the group value.
pub fn sides<'a, Depth, V: GroupValue<Depth>>(_: &V) -> (&'a mut V, &'a mut V::Innermost<V>) {
    any()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` may not be exactly one argument, so it could shift the keys",
    label = "a key can follow this",
    note = "a `Vec`, a tuple or `None` moves what follows, and a value becomes a key: pass one sized value, such as a number, a `&str` or a `Vec<u8>`"
)]
pub trait OneArgument<W>: Values<W> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of a command",
    label = "expected a number, text, bytes, or an `Option`, tuple or list of these",
    note = "add `?` to a `Result`, and serialize a value of your own type first",
    note = "a `Duration` goes only right where the command takes a time, as after a literal \"EX\""
)]
pub trait Values<W> {
    fn write_to(&self, words: &mut W);

    /// Whether a value could not be written as its family stores it.
    fn has_failed(&self) -> bool {
        false
    }
}

#[cfg(feature = "lua")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a command nor a call of a script",
    label = "expected `COMMAND(…)`, or `value.script(…)`",
    note = "write each command out here, since a transaction cannot check one that was built elsewhere",
    note = "add `?` if the script's method returns a `Result`"
)]
pub trait Script {
    fn call(&self) -> &crate::script::Call;
}

#[cfg(feature = "lua")]
#[diagnostic::do_not_recommend]
impl<Reply> Script for crate::ScriptCall<Reply> {
    fn call(&self) -> &crate::script::Call {
        &self.call
    }
}

#[cfg(feature = "lua")]
#[diagnostic::do_not_recommend]
impl<S: Script> Script for &S {
    fn call(&self) -> &crate::script::Call {
        S::call(self)
    }
}

// A command that is written with too few arguments is right if one of them is a list. Method
// resolution tries `ProbeSingle` first, since it needs no further `&`.

#[derive(Debug)]
pub struct Probe<'a, W, T>(pub &'a T, pub(super) PhantomData<W>);

#[derive(Debug)]
pub struct OnlySingles;

#[derive(Debug)]
pub struct SomeList;

pub trait ProbeSingle {
    fn keyschema_width(&self) -> OnlySingles {
        OnlySingles
    }
}

impl<W, T: OneArgument<W>> ProbeSingle for Probe<'_, W, T> {}

pub trait ProbeAny {
    fn keyschema_width(&self) -> SomeList {
        SomeList
    }
}

impl<W, T> ProbeAny for &Probe<'_, W, T> {}

impl OnlySingles {
    pub fn and<Width>(self, next: Width) -> Width {
        next
    }
}

impl SomeList {
    pub fn and<Width>(self, _: Width) -> Self {
        self
    }
}
