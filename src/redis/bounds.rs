//! The trait bounds through which rustc checks what the macros cannot see, and their messages.

use core::{marker::PhantomData, ops::Deref};

use keyschema_runtime::__private::{key, kind};
use redis::{Cmd, ToSingleRedisArg};

use crate::Key;

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key of the schema",
    label = "expected a `Key`",
    note = "build the key with its family's `key(…)` or a group value's method, and add `?` if that returns a `Result`",
    note = "for a list of keys, write `for item in items {{ value.family(item) }}`"
)]
pub trait SchemaKey<F> {
    fn key(&self) -> &Key<F>;
}

#[diagnostic::do_not_recommend]
impl<F> SchemaKey<F> for Key<F> {
    fn key(&self) -> &Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<F, K: SchemaKey<F>> SchemaKey<F> for &K {
    fn key(&self) -> &Key<F> {
        K::key(self)
    }
}

pub fn schema_key<F>(key: &impl SchemaKey<F>) -> &Key<F> {
    key.key()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a group value, so its keys may be in different slots",
    label = "expected the value of a co-located group",
    note = "the keys of a hot tenant's `Spread` value share no slot: use `keyschema::redis::get_many`, or a command for each key"
)]
pub trait Group {
    type View<'a>
    where
        Self: 'a;

    fn view(&self) -> Self::View<'_>;
}

#[diagnostic::do_not_recommend]
impl<P: Deref<Target: Group>> Group for P {
    type View<'a>
        = <P::Target as Group>::View<'a>
    where
        P: 'a;

    fn view(&self) -> Self::View<'_> {
        (**self).view()
    }
}

pub fn view<G: Group>(group: &G) -> G::View<'_> {
    group.view()
}

/// A key that a group's view made.
#[derive(Debug)]
pub struct InGroup<F>(Key<F>);

#[inline(always)]
pub fn in_group<F>(parts: &[&[u8]]) -> InGroup<F> {
    InGroup(key(parts))
}

#[diagnostic::on_unimplemented(
    message = "this is not a key that the schema gives the group",
    label = "expected `value.family(…)`",
    note = "add `?` if the method returns a `Result`; a helper of your own could return a key in any slot"
)]
pub trait GroupKey<F> {
    fn key(&self) -> &Key<F>;
}

#[diagnostic::do_not_recommend]
impl<F> GroupKey<F> for InGroup<F> {
    fn key(&self) -> &Key<F> {
        &self.0
    }
}

pub fn group_key<F>(key: &impl GroupKey<F>) -> &Key<F> {
    key.key()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` may not be exactly one argument, so it could shift the keys",
    label = "a key can follow this",
    note = "a `Vec`, a tuple or `None` moves what follows, and a value becomes a key: pass one value that is `ToSingleRedisArg`"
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

/// Stands for the Redis type `K` of a key that was added to a command.
#[derive(Debug)]
pub struct Kind<K>(pub(super) PhantomData<K>);

impl<K> Kind<K> {
    pub fn marker(&self) -> PhantomData<K> {
        self.0
    }
}

#[diagnostic::on_unimplemented(
    message = "wrong Redis type: this key would get the type of the first",
    label = "the schema says that this is a `{Self}`, and the first a `{Source}`"
)]
pub trait Takes<Source> {}

macro_rules! takes {
    ($($kind:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Takes<kind::$kind> for kind::$kind {}
        #[diagnostic::do_not_recommend]
        impl Takes<kind::unchecked> for kind::$kind {}
    )*};
}

takes!(string hash list set zset stream channel);
#[diagnostic::do_not_recommend]
impl<Source> Takes<Source> for kind::unchecked {}

pub fn same_type<Source, Target: Takes<Source>>(_: &Kind<Source>, _: &Kind<Target>) {}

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

    pub fn marker(&self) -> PhantomData<Self> {
        PhantomData
    }
}

impl SomeList {
    pub fn and<Width>(self, _: Width) -> Self {
        self
    }

    pub fn marker(&self) -> PhantomData<Self> {
        PhantomData
    }
}
