//! What an evaluator does with a request.

mod assisted;
mod evaluator;
mod fitting;
mod trainer;

pub use assisted::{Assistants, BlockTask};
pub use evaluator::{Evaluator, Partial, Unscored};
pub(super) use fitting::CHECKPOINTS;
