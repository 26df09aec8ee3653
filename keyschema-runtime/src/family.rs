//! What generated types have in common.

/// A key family: the `F` of [`Key<F>`](crate::Key). Schemas implement this; programs only name it.
pub trait Family {
    /// The family's Redis type.
    #[doc(hidden)]
    type Kind: kind::Kind;
}

/// Where a tenant of a `hot = "spread"` group keeps its keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Placement<G, S> {
    /// In one slot: a group value, fit for multi-key commands, transactions and scripts.
    Together(G),
    /// All over the cluster: the same key methods, but the keys have no tag.
    Spread(S),
}

/// The values of a family's `type`, spelt as in a schema because compile errors print them.
#[allow(non_camel_case_types, missing_docs, missing_debug_implementations)]
pub mod kind {
    pub trait Kind {
        /// `T`, but known only once the kind is. So after an error, when it never is, rustc keeps
        /// silent about what is then done with it.
        type Same<T>;

        fn same<T>(value: T) -> Self::Same<T>;
    }

    macro_rules! kinds {
        ($($kind:ident)*) => {$(
            pub enum $kind {}

            impl Kind for $kind {
                type Same<T> = T;

                fn same<T>(value: T) -> T {
                    value
                }
            }
        )*};
    }

    kinds!(string hash list set zset stream channel unchecked);
}
