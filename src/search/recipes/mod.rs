//! A search whose candidates are recipes: ways to build and train a network, judged out of fold.
//!
//! A [`Recipe`] and the table make a `Blueprint`, whose networks race on the folds. The recipes that finish compete
//! for weight in the ensemble, from which the small members of the front are distilled.

mod blueprint;
mod distil;
mod fit;
mod folds;
mod importance;
mod inputs;
mod limited;
mod race;
mod recipe;
mod screening;
mod selection;
mod temperature;
mod transfer;
mod weighing;

pub(super) use blueprint::MOST_WEIGHTS;
pub(super) use distil::Student;
pub use fit::{Checkpoint, CrossFit, Fit};
pub use folds::{CrossValidation, Fold};
pub(super) use limited::{allowed_inputs, smallest_members, students as distil};
pub(super) use race::{Race, refit};
pub use recipe::Recipe;
pub use selection::{Chosen, Selection};
pub use temperature::Temperature;

/// Raise this whenever a search of recipes computes other bits.
pub const REVISION: u32 = 2;
