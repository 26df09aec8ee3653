//! What generated types have in common.

/// A key family: the `F` of [`Key<F>`](crate::Key). Schemas implement this; programs only name it.
pub trait Family {
    /// The family's Redis type.
    #[doc(hidden)]
    type Kind;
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
    pub enum string {}
    pub enum hash {}
    pub enum list {}
    pub enum set {}
    pub enum zset {}
    pub enum stream {}
    pub enum channel {}
    pub enum unchecked {}
}
