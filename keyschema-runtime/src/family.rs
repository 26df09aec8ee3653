//! What generated types have in common.

use core::time::Duration;

/// A key family: the `F` of [`Key<F>`](crate::Key). Schemas implement this; programs only name it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be a key family",
    note = "give the type parameter a bound: `keyschema::Family` for any family, or one such as `keyschema::StringFamily`"
)]
pub trait Family {
    /// What the schema says of the family, as far as calls are checked against it.
    #[doc(hidden)]
    type Kind: kind::Kind;

    /// The family's `ttl`, if that is a time.
    const TIME_TO_LIVE: Option<Duration> = None;
}

/// A family without a `raw` field, whose keys are therefore text.
#[diagnostic::on_unimplemented(
    message = "the keys of `{Self}` may not be text",
    note = "a `raw` field can hold any bytes: use `to_str`, or `as_bytes`",
    note = "for a type parameter, add the bound `keyschema::TextFamily`"
)]
pub trait TextFamily: Family {}

#[diagnostic::do_not_recommend]
impl<F: Family<Kind: kind::Text>> TextFamily for F {}

/// A family whose `ttl` is not "dynamic", so that the schema says how long a stored value lives.
#[diagnostic::on_unimplemented(
    message = "the `ttl` of `{Self}` may be \"dynamic\", so the writer must give one",
    label = "no TTL is known for this key",
    note = "use `store_ex` or `store_many_ex`, which take a `Duration`",
    note = "for a type parameter, add the bound `keyschema::StaticTtlFamily`"
)]
pub trait StaticTtlFamily: Family {}

#[diagnostic::do_not_recommend]
impl<F: Family<Kind: kind::Kind<Ttl = kind::known>>> StaticTtlFamily for F {}

/// A family of sets or sorted sets, as ZUNION reads them.
#[doc(hidden)]
pub trait ScoredFamily: Family {}

#[diagnostic::do_not_recommend]
impl<F: Family<Kind: kind::Kind<Type: kind::Scored>>> ScoredFamily for F {}

macro_rules! bounds {
    ($($bound:ident $(: $also:ident)? => $kind:ident $message:literal,)*) => {$(
        #[doc = concat!("A family whose `type` is `", stringify!($kind), "`, or is left out.")]
        #[diagnostic::on_unimplemented(message = $message, label = "wrong Redis type", note = "see the family's `type` in the schema")]
        pub trait $bound: Family $(+ $also)? {}

        #[diagnostic::do_not_recommend]
        impl<F: Family<Kind: kind::Kind<Type: kind::MayBe<kind::$kind>>> $(+ $also)?> $bound for F {}
    )*};
}

bounds! {
    StringFamily => string "`{Self}` is not a family of strings",
    HashFamily => hash "`{Self}` is not a family of hashes",
    ListFamily => list "`{Self}` is not a family of lists",
    SetFamily: ScoredFamily => set "`{Self}` is not a family of sets",
    SortedSetFamily: ScoredFamily => zset "`{Self}` is not a family of sorted sets",
    StreamFamily => stream "`{Self}` is not a family of streams",
    ChannelFamily => channel "`{Self}` is not a family of channels",
    JsonFamily => json "`{Self}` is not a family of JSON documents",
    BloomFamily => bloom "`{Self}` is not a family of Bloom filters",
    CuckooFamily => cuckoo "`{Self}` is not a family of cuckoo filters",
    CmsFamily => cms "`{Self}` is not a family of count-min sketches",
    TopKFamily => topk "`{Self}` is not a family of top-k sketches",
    TDigestFamily => tdigest "`{Self}` is not a family of t-digests",
    TimeSeriesFamily => timeseries "`{Self}` is not a family of time series",
    VectorSetFamily => vectorset "`{Self}` is not a family of vector sets",
}

/// Where a tenant of a `hot = "spread"` group keeps its keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Placement<G, S> {
    /// In one slot: a group value, fit for multi-key commands, transactions and scripts.
    Together(G),
    /// All over the cluster: the same key methods, but the keys have no tag.
    Spread(S),
}

/// A family's properties as types, spelt as in a schema because compile errors print them.
#[allow(non_camel_case_types, missing_docs, missing_debug_implementations)]
pub mod kind {
    pub use crate::expiry::{error, off, warning};

    pub trait Kind {
        /// The Redis type alone.
        type Type;
        /// The class of its `value`, or `unchecked`.
        type Value: Class;
        /// `known` or `dynamic`.
        type Ttl;
        /// The level of `write-without-ttl`.
        type Level;
    }

    /// Every kind but `binary`.
    pub trait Text {}

    /// Keys of this type may be used as ones of `Type`.
    pub trait MayBe<Type> {}

    impl<Type> MayBe<Type> for unchecked {}

    pub trait Scored {}

    impl Scored for set {}
    impl Scored for zset {}
    impl Scored for unchecked {}

    /// The kind of a family that has a `raw` field.
    pub struct binary<K>(K);

    impl<K: Kind> Kind for binary<K> {
        type Type = K::Type;
        type Value = K::Value;
        type Ttl = K::Ttl;
        type Level = K::Level;
    }

    /// The kind of a family that has a `value`, or whose keys expire.
    pub struct with<Type, Value, Ttl, Level>(Type, Value, Ttl, Level);

    impl<Type, Value, Ttl, Level> Text for with<Type, Value, Ttl, Level> {}

    impl<Type, Value: Class, Ttl, Level> Kind for with<Type, Value, Ttl, Level> {
        type Type = Type;
        type Value = Value;
        type Ttl = Ttl;
        type Level = Level;
    }

    macro_rules! words {
        ($($word:ident)*) => {$(pub enum $word {})*};
    }

    words!(known dynamic);

    pub trait Class {
        /// What calls are checked against, for the family `F`.
        type Of<F>;
    }

    pub struct Typed<F, Class>(F, Class);

    // Without `F`, so that a call makes no code for each such family.
    impl Class for unchecked {
        type Of<F> = Self;
    }

    macro_rules! classes {
        ($($class:ident)*) => {$(
            words!($class);

            impl Class for $class {
                type Of<F> = Typed<F, Self>;
            }
        )*};
    }

    classes!(integer float text bytes opaque);

    macro_rules! kinds {
        ($($kind:ident)*) => {
            kinds!(@each unchecked $($kind)*);
            $(impl MayBe<Self> for $kind {})*
        };
        (@each $($kind:ident)*) => {$(
            pub enum $kind {}

            impl Text for $kind {}

            impl Kind for $kind {
                type Type = Self;
                type Value = unchecked;
                type Ttl = known;
                type Level = off;
            }
        )*};
    }

    kinds!(string hash list set zset stream channel json bloom cuckoo cms topk tdigest timeseries vectorset);
}
