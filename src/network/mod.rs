//! The genome, how it compiles to layers, and the saved model. Knows nothing of the search.

mod average;
mod compile;
mod draft;
mod genome;
mod model;
mod predictor;
mod space;
#[cfg(test)]
mod tests;
mod wiring;

pub use average::average;
pub use draft::Draft;
pub use genome::{Genome, Layout, Vector};
pub use model::{Choice, Model};
pub use predictor::{Predictions, Predictor};
pub use space::{Space, Start};
