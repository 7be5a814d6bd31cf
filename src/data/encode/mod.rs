//! How the columns of any table become a network's inputs, once an encoding has been learnt.

pub mod decoding;
pub mod encoder;
pub mod encoding;
pub mod formula;
pub mod lexicon;
pub mod scaling;
mod stand_ins;
