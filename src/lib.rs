//! bohta evolves small neural networks for tables.

pub mod data;
mod error;
pub mod kernel;
pub mod random;

pub use error::{Error, Result};
