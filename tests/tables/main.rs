//! Tables as people save them, through reading, splitting and encoding.

mod encoding;
mod formats;
mod kinds;
mod properties;
mod support;
mod text;
mod unseen;
mod wild;
mod workbooks;
