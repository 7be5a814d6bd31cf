//! The kinds of layer, one to a file. A network runs its curves and lookups, then its dense layers, then its link.

pub(super) mod curve;
pub(super) mod dense;
pub(super) mod link;
pub(super) mod lookup;
