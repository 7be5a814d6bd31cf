//! A model as one C99 header.

mod float;
mod int8;
mod row;
mod source;
mod wide;

pub use float::header as float_header;
pub use int8::header as int8_header;
pub(crate) use source::line;
pub use source::{HELD, Source, float_literal};
