//! Random streams that are derived from where they are used, never passed along.
//!
//! No draw depends on how many draws came before it elsewhere, so neither the order of work nor an
//! interruption can change one.

use nalgebra::DVector;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream for one `purpose`, such as `"split"`, in one slot of one generation.
pub fn stream(seed: u64, generation: u64, slot: u64, purpose: &str) -> Stream {
    let place = (u128::from(generation) << 64 | u128::from(slot)).to_le_bytes();
    let key = xxh3_64_with_seed(purpose.as_bytes(), seed);
    let halves = [key, !key].map(|key| xxh3_128_with_seed(&place, key).to_le_bytes());
    Stream::from_seed(std::array::from_fn(|byte| halves[byte / 16][byte % 16]))
}

/// 64 independent bits, each set with the given probability, for about eight draws.
pub fn mask(stream: &mut Stream, probability: f32) -> u64 {
    if probability >= 1.0 {
        return u64::MAX;
    }
    // Each bit compares a uniform number of its own with the probability, one binary digit at a time.
    let mut digits = (f64::from(probability) * 4_294_967_296.0) as u32;
    let mut below = 0;
    let mut undecided = u64::MAX;
    while digits != 0 && undecided != 0 {
        let digit = u64::from(digits >> 31).wrapping_neg();
        let differs = (stream.next_u64() ^ digit) & undecided;
        below |= differs & digit;
        undecided &= !differs;
        digits <<= 1;
    }
    below
}

/// `count` numbers from [0, 1), two for each draw.
pub fn uniforms(stream: &mut Stream, count: usize) -> DVector<f32> {
    let mut values = vec![0.0; count.next_multiple_of(2)];
    for pair in values.as_chunks_mut::<2>().0 {
        let bits = stream.next_u64();
        *pair = [bits >> 40, bits >> 8 & 0xff_ffff].map(|bits| bits as i32 as f32 / 16_777_216.0);
    }
    values.truncate(count);
    DVector::from_vec(values)
}

/// A standard normal number. In single precision its bits are the same on every machine.
pub fn normal(stream: &mut Stream) -> f32 {
    stream.sample(StandardNormal)
}

/// A setting that is one number, or a range from which each use draws afresh.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, or a range such as [0.6, 1.4]")]
pub enum Draw {
    Fixed(f64),
    Between([f64; 2]),
}

impl Draw {
    pub fn ends(self) -> [f64; 2] {
        match self {
            Self::Fixed(value) => [value; 2],
            Self::Between(ends) => ends,
        }
    }

    pub fn draw(self, stream: &mut Stream) -> f32 {
        match self {
            Self::Fixed(value) => value as f32,
            Self::Between([low, high]) => (low + (high - low) * stream.random::<f64>()) as f32,
        }
    }

    /// Whether an event with this probability happens.
    pub fn happens(self, stream: &mut Stream) -> bool {
        self.draw(stream) > stream.random::<f32>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_coordinate_gives_another_stream() {
        let places = [(0, 0, 0, "a"), (1, 0, 0, "a"), (0, 1, 0, "a"), (0, 0, 1, "a"), (0, 0, 0, "b")];
        let firsts = places.map(|(seed, generation, slot, purpose)| stream(seed, generation, slot, purpose).next_u64());
        assert_eq!(firsts.iter().collect::<std::collections::BTreeSet<_>>().len(), places.len());
    }

    #[test]
    fn masks_have_the_asked_density() {
        let mut stream = stream(1, 0, 0, "test");
        for probability in [0.0, 0.03, 0.3, 0.5, 0.9, 1.0] {
            let set: u32 = (0..4000).map(|_| mask(&mut stream, probability).count_ones()).sum();
            assert!((set as f32 / 256_000.0 - probability).abs() < 0.004, "{probability}: {set}");
        }
    }
}
