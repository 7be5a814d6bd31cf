//! All that a sub-algorithm in another crate needs, beside serde.
//!
//! Implement [`SubAlgorithm`], add it with [`Registry::with`], and name it in `portfolio.members`.
//! `docs/examples/own_method.rs` is a whole program that does so.

pub use nalgebra::DVector;
pub use rand::RngExt;

pub use crate::{
    kernel::Rule,
    network::{Genome, Vector},
    random::{Stream, normal, uniforms},
    search::{
        Candidate, Id, Population, Registry, Request, Scenario, Score, Scored, SubAlgorithm, Turn,
        messages::Training,
        scenario::{require, require_within},
    },
};
