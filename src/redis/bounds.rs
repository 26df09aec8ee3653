//! The trait bounds through which rustc checks what the macros cannot see, and their messages.

use core::{marker::PhantomData, ops::Deref};

use keyschema_runtime::__private::kind;
use redis::{Cmd, ToSingleRedisArg};

use crate::{Family, Key};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key of the schema",
    label = "expected a `Key`",
    note = "build the key with its family's `key(…)` or a group value's method, and add `?` if that returns a `Result`",
    note = "for a list of keys, write `for item in items {{ value.family(item) }}`"
)]
pub trait SchemaKey {
    type Family;

    fn typed_key(&self) -> &Key<Self::Family>;
}

#[diagnostic::do_not_recommend]
impl<F> SchemaKey for Key<F> {
    type Family = F;

    fn typed_key(&self) -> &Self {
        self
    }
}

macro_rules! pointers_to_keys {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: SchemaKey> SchemaKey for $pointer {
            type Family = K::Family;

            fn typed_key(&self) -> &Key<K::Family> {
                K::typed_key(self)
            }
        }
    )*};
}

pointers_to_keys!(&K, &mut K, alloc::boxed::Box<K>, alloc::rc::Rc<K>, alloc::sync::Arc<K>);

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a group value, so its keys may be in different slots",
    label = "expected the value of a co-located group",
    note = "the keys of a hot tenant's `Spread` value share no slot: use `keyschema::redis::get_many`, or a command for each key"
)]
pub trait GroupValue<Depth> {
    type Group: Group;

    fn group(&self) -> &Self::Group;
}

/// Implemented by each generated group type.
pub trait Group {}

#[diagnostic::do_not_recommend]
impl<G: Group> GroupValue<()> for G {
    type Group = G;

    fn group(&self) -> &G {
        self
    }
}

/// `Depth` counts the pointers, which keeps this apart from the `impl` above.
#[diagnostic::do_not_recommend]
impl<Depth, P: Deref<Target: GroupValue<Depth>>> GroupValue<(Depth,)> for P {
    type Group = <P::Target as GroupValue<Depth>>::Group;

    fn group(&self) -> &Self::Group {
        (**self).group()
    }
}

/// Implemented by a group type for each key method that was generated for it.
pub trait KeyMethod<const ID: u64> {}

/// A call of the method `ID` on a group value.
#[derive(Debug)]
pub struct Call<'a, const ID: u64, G>(pub &'a G);

#[diagnostic::on_unimplemented(
    message = "this method is not from the schema, so its key may be in another slot",
    label = "a helper can return any key",
    note = "call the method of one of the group's families here; if the family is missing, add it to the group's `keys`"
)]
pub trait FromSchema {}

#[diagnostic::do_not_recommend]
impl<const ID: u64, G: KeyMethod<ID>> FromSchema for Call<'_, ID, G> {}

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

    pub fn schema_key<K: SchemaKey>(self, key: &K) -> &Key<K::Family> {
        key.typed_key()
    }

    pub fn group<Depth, V: GroupValue<Depth>>(self, value: &V) -> &V::Group {
        value.group()
    }

    pub fn is_generated(self, _: &impl FromSchema) {}
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` may not be exactly one argument, so it could shift the keys",
    label = "a key can follow this",
    note = "a `Vec`, a tuple or `None` moves what follows, and a value becomes a key: pass one sized value that is `ToSingleRedisArg`"
)]
pub trait OneArgument {
    fn write_to(&self, command: &mut Cmd);
}

#[diagnostic::do_not_recommend]
impl<T: ToSingleRedisArg> OneArgument for T {
    fn write_to(&self, command: &mut Cmd) {
        self.write_redis_args(command);
    }
}

/// Stands for the family of a key that was added to a command.
#[derive(Debug)]
pub struct Added<F>(pub(super) PhantomData<F>);

impl<F: Family> Added<F> {
    pub fn once_known<T>(&self, value: T) -> <F::Kind as kind::Kind>::Same<T> {
        <F::Kind as kind::Kind>::same(value)
    }

    pub fn kind(&self) -> PhantomData<F::Kind> {
        PhantomData
    }
}

#[allow(non_camel_case_types, missing_debug_implementations)]
pub mod need {
    use super::{Added, PhantomData, kind};

    keyschema_macros::type_bounds!();
}

/// What `need` falls back on: for the right types, and for a generic family.
pub trait AnyType: Sized {
    fn check_type<F>(self, _: &Added<F>) {}
}

impl<T> AnyType for T {}

// A command that is written with too few arguments is right if one of them is a list. Method
// resolution tries `ProbeSingle` first, since it needs no further `&`.

#[derive(Debug)]
pub struct Probe<'a, T>(pub &'a T);

#[derive(Debug)]
pub struct OnlySingles;

#[derive(Debug)]
pub struct SomeList;

pub trait ProbeSingle {
    fn keyschema_width(&self) -> OnlySingles {
        OnlySingles
    }
}

impl<T: ToSingleRedisArg> ProbeSingle for Probe<'_, T> {}

pub trait ProbeAny {
    fn keyschema_width(&self) -> SomeList {
        SomeList
    }
}

impl<T> ProbeAny for &Probe<'_, T> {}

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
