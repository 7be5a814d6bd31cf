//! bohta evolves small neural networks for tables.

mod error;
pub mod kernel;
pub mod random;

pub use error::{Error, Result};
