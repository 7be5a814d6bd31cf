//! What a build without the feature `gpu` has in wgpu's place: types that have no values.

use std::convert::Infallible;

use super::{Adapter, Portions, Rows};
use crate::{
    Error, Result,
    kernel::{Loss, Network},
};

fn absent() -> Error {
    Error::input("this bohta was built without GPU support", "Install it with `--features gpu`, or pass --device cpu.")
}

pub fn adapters() -> Result<Vec<Adapter>> {
    Err(absent())
}

#[derive(Clone)]
pub struct Gpu(Infallible);

impl Gpu {
    pub fn open(_: usize, _: Portions) -> Result<Self> {
        Err(absent())
    }

    pub fn adapter(&self) -> &Adapter {
        match self.0 {}
    }
}

pub struct Scorer(Infallible);

impl Scorer {
    pub fn new<'a>(
        gpu: &Gpu,
        _: usize,
        _: usize,
        _: Loss,
        _: impl Iterator<Item = (&'a [f32], (f32, f32))>,
    ) -> Result<Self> {
        match gpu.0 {}
    }

    pub fn score(&mut self, _: &[Network], _: &Rows) -> Result<Vec<f32>> {
        match self.0 {}
    }
}
