//! A table's meta-features (thesis Tables 6.2 and 6.3), of its inputs as the networks get them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::data::{Dataset, Kind, Rows, Task};

/// Each of [`Self::NAMES`] that the table has. A regression has no entropy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetaFeatures(pub BTreeMap<String, f64>);

impl MetaFeatures {
    pub const NAMES: [&str; 14] = [
        "rows",
        "inputs",
        "outputs",
        "numeric_inputs",
        "categorical_inputs",
        "output_input_ratio",
        "dimensionality",
        "kurtosis_min",
        "kurtosis_mean",
        "kurtosis_max",
        "skewness_min",
        "skewness_mean",
        "skewness_max",
        "entropy",
    ];

    /// The test rows are counted, and never read.
    pub fn of(Dataset { encoding, training, validation, test, .. }: &Dataset) -> Self {
        let known = [training, validation];
        let rows = (training.len() + validation.len() + test.len()) as f64;
        let inputs = encoding.inputs() as f64;
        let outputs = encoding.outputs() as f64;
        let categories = encoding.features.iter().filter(|feature| matches!(feature.kind, Kind::Category { .. }));
        let categorical = categories.map(|feature| feature.inputs.len()).sum::<usize>() as f64;

        let (kurtosis, skewness): (Vec<_>, Vec<_>) = shapes(known).unzip();

        let mut classes = vec![0.0; encoding.outputs()];
        let entropy = (encoding.task() == Task::Classification).then(|| {
            known.iter().flat_map(|rows| &rows.targets).for_each(|&class| classes[class as usize] += 1.0);
            Self::entropy(&classes)
        });
        let generic =
            [rows, inputs, outputs, inputs - categorical, categorical, outputs / inputs, inputs * outputs / rows];
        let values = generic.map(Some).into_iter().chain(spread(&kurtosis)).chain(spread(&skewness)).chain([entropy]);
        Self(Self::NAMES.into_iter().zip(values).filter_map(|(name, value)| Some((name.into(), value?))).collect())
    }

    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.get(name).copied()
    }

    /// In bits.
    pub fn entropy(counts: &[f64]) -> f64 {
        let all: f64 = counts.iter().sum();
        counts.iter().filter(|&&count| count > 0.0).map(|count| count / all * libm::log2(all / count)).sum()
    }
}

/// The shape of each input that varies. The sums go row by row, as the values lie in memory.
fn shapes(known: [&Rows; 2]) -> impl Iterator<Item = (f64, f64)> {
    let inputs = known[0].features.nrows();
    let count = (known[0].len() + known[1].len()) as f64;
    let rows = || known.iter().flat_map(|rows| rows.features.as_slice().chunks_exact(inputs));
    let mut means = vec![0.0; inputs];
    rows().for_each(|row| means.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value)));
    means.iter_mut().for_each(|sum| *sum /= count);
    let mut moments = vec![[0.0; 3]; inputs];
    for row in rows() {
        for (([second, third, fourth], mean), &value) in moments.iter_mut().zip(&means).zip(row) {
            let gap = f64::from(value) - mean;
            let part = gap * gap / count;
            *second += part;
            *third += part * gap;
            *fourth += part * gap * gap;
        }
    }
    moments.into_iter().filter_map(move |moments| shape(count, moments))
}

/// The excess kurtosis and the skewness, both corrected for bias.
fn shape(count: f64, [second, third, fourth]: [f64; 3]) -> Option<(f64, f64)> {
    let excess = fourth / (second * second) - 3.0;
    let kurtosis = ((count + 1.0) * excess + 6.0) * (count - 1.0) / ((count - 2.0) * (count - 3.0));
    let skewness = third / (second * second.sqrt()) * (count * (count - 1.0)).sqrt() / (count - 2.0);
    (kurtosis.is_finite() && skewness.is_finite()).then_some((kurtosis, skewness))
}

/// The least, the mean and the most.
fn spread(values: &[f64]) -> [Option<f64>; 3] {
    let fold = |join: fn(f64, f64) -> f64| values.iter().copied().reduce(join);
    [fold(f64::min), fold(|sum, value| sum + value).map(|sum| sum / values.len() as f64), fold(f64::max)]
}
