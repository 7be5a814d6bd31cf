//! The genome, how it compiles to layers, and the saved model. Knows nothing of the search.

mod compile;
mod genome;
mod model;
mod predictor;
mod space;
mod stored;
#[cfg(test)]
mod tests;
mod threshold;
mod wiring;

pub use genome::{Genome, Layout, Vector};
pub use model::{Choice, Model};
pub use predictor::{Predictions, Predictor};
pub use space::{Space, Start};
pub(crate) use stored::PackedNetwork;
pub(crate) use threshold::threshold_of;
