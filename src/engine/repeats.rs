//! Test rows that repeat a training row, and so reward a model for learning by heart.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    data::{Encoding, Rows},
    search::Interval,
};

/// Fewer repeats than this share of the test rows cannot move a score.
const LEAST_SHARE: f64 = 0.01;
/// The training rows that show how often two rows agree in a column.
const SAMPLE_ROWS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeats {
    pub repeated_rows: usize,
    pub other_rows: usize,
    /// The chosen member's, on the other rows.
    pub score: Option<f64>,
    pub interval: Option<Interval>,
}

/// The `test` rows whose inputs and target no `known` row has. Nothing if the others are few, or no more than
/// independent rows would give, as in a table of a few flags.
pub fn fresh_rows(test: &Rows, known: [&Rows; 2], encoding: &Encoding) -> Option<Vec<usize>> {
    let tested: Vec<u64> = fingerprints(test).collect();
    let mut unseen: HashSet<u64> = tested.iter().copied().collect();
    for fingerprint in known.into_iter().flat_map(fingerprints) {
        unseen.remove(&fingerprint);
    }
    let fresh: Vec<_> = (0..test.len()).filter(|&row| unseen.contains(&tested[row])).collect();
    let repeated = test.len() - fresh.len();
    let share = repeated as f64 / test.len() as f64;
    let by_chance = || chance_of_equal_inputs(known[0], encoding) * (known[0].len() + known[1].len()) as f64;
    (repeated > 1 && share >= LEAST_SHARE && share > 2.0 * by_chance()).then_some(fresh)
}

fn fingerprints(rows: &Rows) -> impl Iterator<Item = u64> {
    let inputs = rows.features.as_slice().chunks_exact(rows.features.nrows());
    inputs.zip(&rows.targets).map(|(inputs, target)| hash(inputs, target.to_bits().into()))
}

fn hash(inputs: &[f32], seed: u64) -> u64 {
    xxh3_64_with_seed(bytemuck::cast_slice(inputs), seed)
}

/// For two rows, if the columns were independent.
fn chance_of_equal_inputs(rows: &Rows, encoding: &Encoding) -> f64 {
    let sample = || rows.features.as_slice().chunks_exact(rows.features.nrows()).take(SAMPLE_ROWS);
    let pairs = |count: usize| (count * (count - 1)) as f64;
    let mut chance = 1.0;
    let mut first = 0;
    for feature in &encoding.features {
        let mut counts = HashMap::default();
        sample().for_each(|row| *counts.entry(hash(&row[first..][..feature.inputs.len()], 0)).or_insert(0) += 1);
        chance *= counts.into_values().map(pairs).sum::<f64>() / pairs(sample().len());
        first += feature.inputs.len();
    }
    chance
}
