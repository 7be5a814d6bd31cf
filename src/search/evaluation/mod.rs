//! What an evaluator does with a request.

mod evaluator;
mod fitting;
mod trainer;

pub use evaluator::{Evaluator, Partial, Unscored};
pub(super) use fitting::CHECKPOINTS;
