//! The forward pass and the losses in plain nalgebra: the oracle of the tests, and the baseline of
//! the benchmarks. Its products are not bit-stable across machines, so no search may use `outputs`.

use nalgebra::DMatrix;

use super::{Activation, ClassCounts, Curve, Exponential, Layer, Link, Loss, Network, macro_f1};

/// The last layer's values, with one column for each column of `features`.
pub fn outputs(network: &Network, features: &DMatrix<f32>) -> DMatrix<f32> {
    let mut values = network.selection.as_ref().map(|selection| embedded(network, selection, features));
    for layer in network.layers() {
        let weights = layer.weights();
        let mut nets = weights.rows(1, layer.inputs).transpose() * values.as_ref().unwrap_or(features);
        for row in nets.as_mut_slice().chunks_exact_mut(layer.outputs) {
            for (neuron, value) in row.iter_mut().enumerate() {
                *value = activated(&layer, neuron, *value + weights[(0, neuron)]);
            }
        }
        values = Some(nets);
    }
    let mut outputs = values.unwrap_or_else(|| features.clone());
    if let Some(Link { exponential, low, high }) = network.link {
        let grown = |value: f32, link: Exponential| {
            link.floor + link.unit * libm::expf(value.clamp(-Exponential::LIMIT, Exponential::LIMIT))
        };
        outputs.apply(|value| *value = exponential.map_or(*value, |link| grown(*value, link)).clamp(low, high));
    }
    outputs
}

pub fn activated(layer: &Layer, neuron: usize, net: f32) -> f32 {
    match layer.activation {
        Activation::Linear => net,
        Activation::Sigmoid => 1.0 / (1.0 + libm::expf(-net)),
        Activation::Tanh => libm::tanhf(net),
        Activation::HardSwish => net * (net / 4.0 + 0.5).clamp(0.0, 1.0),
        _ => net * layer.slopes()[(usize::from(net >= 0.0), neuron)],
    }
}

/// The values that a curve gives for an input.
pub fn heights(curve: &Curve, value: f32) -> impl Iterator<Item = f32> {
    let knot = curve.knots.partition_point(|&knot| knot <= value).clamp(1, curve.knots.len() - 1);
    let fraction = (value - curve.knots[knot - 1]) / (curve.knots[knot] - curve.knots[knot - 1]);
    let (before, after) = curve.values[(knot - 1) * curve.width()..].split_at(curve.width());
    before.iter().zip(after).map(move |(a, b)| a + fraction.clamp(0.0, 1.0) * (b - a))
}

/// What the first dense layer receives.
pub fn embedded(network: &Network, selection: &[u32], features: &DMatrix<f32>) -> DMatrix<f32> {
    let limit = network.input_limit.unwrap_or(f32::INFINITY);
    let mut values = Vec::new();
    for row in features.column_iter() {
        values.extend(selection.iter().map(|&place| row[place as usize].clamp(-limit, limit)));
        for curve in &network.curves {
            values.extend(heights(curve, row[curve.input as usize]));
        }
        for lookup in &network.lookups {
            values.extend(&lookup.values[row[lookup.input as usize] as usize * lookup.width..][..lookup.width]);
        }
    }
    DMatrix::from_vec(network.inputs(), features.ncols(), values)
}

/// The mean loss of `outputs`. `label` gives a row's target and its weight.
pub fn loss(mut outputs: DMatrix<f32>, loss: Loss, label: impl Fn(usize) -> (f32, f32)) -> f64 {
    let mut classes = vec![ClassCounts::default(); outputs.nrows()];
    let mut sum = 0.0;
    for (row, mut output) in outputs.column_iter_mut().enumerate() {
        let (target, weight) = label(row);
        let class = target as usize;
        if loss != Loss::SquaredError {
            let predicted = output.argmax().0;
            classes[class].actual += 1;
            classes[predicted].predicted += 1;
            classes[class].correct += u32::from(predicted == class);
            softmax(output.as_mut_slice());
        }
        sum += f64::from(weight)
            * f64::from(match loss {
                Loss::SquaredError => (output[0] - target) * (output[0] - target),
                Loss::CrossEntropy => -libm::logf(output[class]),
                Loss::MaeOverF1 => output.iter().enumerate().map(|(k, c)| (f32::from(k == class) - c).abs()).sum(),
            });
    }
    sum / outputs.ncols() as f64 / if loss == Loss::MaeOverF1 { macro_f1(&classes) } else { 1.0 }
}

/// Turns one row's outputs into probabilities (thesis eq. 5.12).
pub fn softmax(outputs: &mut [f32]) {
    let top = outputs.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    outputs.iter_mut().for_each(|output| *output = libm::expf(*output - top));
    let sum: f32 = outputs.iter().sum();
    outputs.iter_mut().for_each(|output| *output /= sum);
}
