//! Dropout. Each mask is a window at a random place in one long pool of draws, which costs one multiplication.

use rand::{Rng, RngExt, SeedableRng};

use crate::{
    kernel::blocks::{BLOCK_ROWS, Strip},
    random::Stream,
};

const WINDOWS: usize = 1024;

pub struct Dropout {
    pool: Vec<f32>,
    stream: Stream,
}

/// Where a mask begins in the pool.
#[derive(Clone, Copy, Default)]
pub struct Mask(u16);

impl Dropout {
    /// A value that is not dropped is multiplied by `gain`.
    pub fn new(probability: f32, gain: f32, stream: &mut Stream) -> Self {
        let draw = |_| if stream.random::<f32>() < probability { 0.0 } else { gain };
        let pool = (0..WINDOWS + BLOCK_ROWS).map(draw).collect();
        Self { pool, stream: Stream::from_rng(stream) }
    }

    /// Replaces `masks` with at least `count` new ones.
    pub fn draw(&mut self, count: usize, masks: &mut Vec<Mask>) {
        masks.resize(count.next_multiple_of(4), Mask::default());
        for four in masks.as_chunks_mut::<4>().0 {
            let bits = self.stream.next_u64();
            *four = [0, 16, 32, 48].map(|shift| Mask((bits >> shift) as u16 % WINDOWS as u16));
        }
    }

    /// It serves for values on the way forward and for their deltas on the way back.
    #[inline(always)]
    pub fn apply(&self, mask: Mask, strip: &mut Strip) {
        let factors = &self.pool[usize::from(mask.0)..][..BLOCK_ROWS];
        strip.0.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    }
}
