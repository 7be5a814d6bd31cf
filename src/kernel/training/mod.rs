//! Gradient steps: backpropagation, the update rules, and what a recipe adds to them.

mod backward;
mod curves;
mod descent;
mod dropout;
mod inputs;
mod learner;
mod lookups;
pub(super) mod orthogonal;
mod rules;
mod scales;
mod sums;
#[cfg(test)]
mod tests;

pub use backward::Tape;
pub use curves::{Basis, CurveSettings};
pub use descent::{Descent, Extras};
pub use learner::{BlockGradient, Learner};
pub use lookups::LookupSettings;
pub use rules::{Moments, Rule, flushed};
pub use scales::ScaleSettings;
