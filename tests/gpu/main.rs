//! The real shaders on this machine's first adapter: `tests/gpu/run`.

#[path = "../common/mod.rs"]
mod common;

mod faults;
mod runs;
mod scores;
mod support;
