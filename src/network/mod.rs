//! The genome, how it compiles to layers, and the saved model. Knows nothing of the search.

mod calibration;
mod compile;
mod genome;
pub(crate) mod in_integers;
mod intervals;
mod model;
mod predictor;
mod ranges;
mod space;
mod stored;
#[cfg(test)]
mod tests;
mod threshold;
mod wiring;

pub(crate) use calibration::Calibration;
pub use genome::{Genome, Layout, Vector};
pub use intervals::{Interval, Intervals};
pub use model::{Choice, Model};
pub use predictor::{Predictions, Predictor};
pub use ranges::Ranges;
pub(crate) use ranges::ranges_of;
pub use space::{Space, Start};
pub(crate) use stored::PackedNetwork;
pub(crate) use threshold::threshold_of;
