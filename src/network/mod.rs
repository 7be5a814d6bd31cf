//! The genome, how it compiles to layers, and the saved model. Knows nothing of the search.

mod compile;
mod genome;
mod model;
mod space;
#[cfg(test)]
mod tests;

pub use genome::{Genome, Layout, Vector};
pub use model::{Choice, Model, Predictions};
pub use space::{Space, Start};
