//! A network: any curves and lookups, then dense layers, then any link. The dense layers' numbers lie in one vector.

use std::sync::Arc;

use super::{Activation, Curve, Layer, Link, Lookup};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Shape {
    inputs: usize,
    outputs: usize,
    activation: Activation,
    start: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    shapes: Vec<Shape>,
    /// For each layer, each neuron's bias and weights, then each neuron's two slopes if it has any.
    pub(super) values: Vec<f32>,
    /// The places of the inputs that the first layer receives as they are, rising. Without it, the layer receives all
    /// inputs and nothing else. With it, the values of the curves and then of the lookups follow.
    pub selection: Option<Arc<[u32]>>,
    /// The selected inputs are held within plus or minus this.
    pub input_limit: Option<f32>,
    pub curves: Vec<Curve>,
    pub lookups: Vec<Lookup>,
    pub link: Option<Link>,
}

impl Network {
    pub fn with_capacity(values: usize) -> Self {
        Self { shapes: Vec::with_capacity(4), values: Vec::with_capacity(values), ..Self::default() }
    }

    /// Adds a layer. `weights` appends each neuron's bias and weights, and `free_slopes` gives each
    /// neuron's [`Activation::free_slopes`].
    pub fn push(
        &mut self,
        inputs: usize,
        outputs: usize,
        activation: Activation,
        weights: impl FnOnce(&mut Vec<f32>),
        free_slopes: impl IntoIterator<Item = f32>,
    ) {
        assert!(self.shapes.last().is_none_or(|last| last.outputs == inputs), "layers must fit together");
        let start = self.values.len();
        self.shapes.push(Shape { inputs, outputs, activation, start });
        weights(&mut self.values);
        assert_eq!(self.values.len() - start, (inputs + 1) * outputs, "a layer needs all its weights");
        if activation.is_piecewise() {
            let mut free_slopes = free_slopes.into_iter();
            for _ in 0..outputs {
                let mut slope = |place: usize, fixed: f32| match place < activation.free_slopes() {
                    true => free_slopes.next().expect("a neuron needs its slopes"),
                    false => fixed,
                };
                self.values.extend([slope(0, 0.0), slope(1, 1.0)]);
            }
        }
    }

    /// Multiplies the last layer's biases and weights.
    pub fn scale_outputs(&mut self, factor: f32) {
        self.weights_mut().last().into_iter().flatten().for_each(|value| *value *= factor);
    }

    /// Adds to the last layer's biases.
    pub fn shift_outputs(&mut self, shifts: &[f32]) {
        if let Some(last) = self.shapes.last() {
            self.values[last.start..]
                .iter_mut()
                .step_by(last.inputs + 1)
                .zip(shifts)
                .for_each(|(bias, shift)| *bias += shift);
        }
    }

    /// Each layer's biases and weights.
    pub(super) fn weights_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let mut rest = &mut self.values[..];
        let mut passed = 0;
        self.shapes.iter().map(move |shape| {
            let weights;
            (weights, rest) =
                std::mem::take(&mut rest)[shape.start - passed..].split_at_mut((shape.inputs + 1) * shape.outputs);
            passed = shape.start + weights.len();
            weights
        })
    }

    #[inline]
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = Layer<'_>> + ExactSizeIterator {
        self.shapes.iter().map(|&Shape { inputs, outputs, activation, start }| {
            let (weights, rest) = self.values[start..].split_at((inputs + 1) * outputs);
            let slopes = &rest[..if activation.is_piecewise() { 2 * outputs } else { 0 }];
            Layer { inputs, outputs, activation, start, weights, slopes }
        })
    }

    /// How many values the first dense layer receives.
    pub fn inputs(&self) -> usize {
        self.shapes.first().map_or(0, |shape| shape.inputs)
    }

    /// The place of the input behind each of those values.
    pub fn sources(&self) -> impl Iterator<Item = u32> {
        let all = 0..if self.selection.is_none() { self.inputs() as u32 } else { 0 };
        let selected = self.selection.iter().flat_map(|selection| selection.iter().copied());
        let curves = self.curves.iter().flat_map(|curve| std::iter::repeat_n(curve.input, curve.width()));
        let lookups = self.lookups.iter().flat_map(|lookup| std::iter::repeat_n(lookup.input, lookup.width));
        all.chain(selected).chain(curves).chain(lookups)
    }

    /// The places of the inputs that it reads, rising.
    pub fn read_inputs(&self) -> Vec<u32> {
        let mut places: Vec<_> = self.sources().collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    /// Makes it read each input at its `new_place` among `inputs` in all. The places must keep their order.
    pub fn renumber(&mut self, new_place: impl Fn(u32) -> u32, inputs: usize) {
        let selected = self.selection.as_ref().map_or(self.inputs(), |selection| selection.len());
        let selection: Arc<[u32]> = self.sources().take(selected).map(&new_place).collect();
        let takes_all_as_they_are = selected == inputs && selected == self.inputs() && self.input_limit.is_none();
        self.selection = (!takes_all_as_they_are).then_some(selection);
        self.curves.iter_mut().for_each(|curve| curve.input = new_place(curve.input));
        self.lookups.iter_mut().for_each(|lookup| lookup.input = new_place(lookup.input));
    }

    pub fn outputs(&self) -> usize {
        self.shapes.last().map_or(0, |shape| shape.outputs)
    }

    pub fn hidden_widths(&self) -> Vec<usize> {
        self.shapes.iter().skip(1).map(|shape| shape.inputs).collect()
    }

    /// Every number that it stores: weights, biases and free slopes, and those of its curves, lookups and link.
    pub fn parameters(&self) -> usize {
        let dense = self.shapes.iter().map(|shape| (shape.inputs + 1 + shape.activation.free_slopes()) * shape.outputs);
        let curves = self.curves.iter().map(Curve::parameters);
        let lookups = self.lookups.iter().map(|lookup| lookup.values.len());
        dense.chain(curves).chain(lookups).chain(self.link.iter().map(Link::parameters)).sum()
    }

    /// The numbers that training moves.
    fn learnt(&self) -> impl Iterator<Item = &[f32]> {
        let curves = self.curves.iter().map(|curve| &curve.values[..]);
        [&self.values[..]].into_iter().chain(curves).chain(self.lookups.iter().map(|lookup| &lookup.values[..]))
    }

    pub fn is_finite(&self) -> bool {
        // Without an early exit, this runs on vectors.
        self.learnt().all(|values| values.iter().fold(true, |all, value| all & value.is_finite()))
    }

    /// Moves each learnt number `share` of the way to that of `other`, which has the same shape.
    pub fn blend(&mut self, other: &Self, share: f32) {
        let curves = self.curves.iter_mut().map(|curve| &mut curve.values);
        let lookups = self.lookups.iter_mut().map(|lookup| &mut lookup.values);
        for (own, others) in [&mut self.values].into_iter().chain(curves).chain(lookups).zip(other.learnt()) {
            own.iter_mut().zip(others).for_each(|(own, other)| *own += share * (other - *own));
        }
    }

    /// Multiplies the weights, but not the biases, by `factor`.
    #[inline(always)]
    pub(super) fn shrink_weights(&mut self, factor: f32) {
        for shape in &self.shapes {
            for neuron in self.values[shape.start..].chunks_exact_mut(shape.inputs + 1).take(shape.outputs) {
                neuron[1..].iter_mut().for_each(|weight| *weight *= factor);
            }
        }
    }

    /// `l2` ÷ 2 times the squared weights, without biases and slopes.
    pub fn penalty(&self, l2: f32) -> f32 {
        if l2 == 0.0 {
            return 0.0;
        }
        let mut lanes = [0.0_f32; 16];
        for layer in self.layers() {
            for part in layer.weights.chunks_exact(layer.inputs + 1).flat_map(|neuron| neuron[1..].chunks(16)) {
                lanes.iter_mut().zip(part).for_each(|(sum, weight)| *sum += weight * weight);
            }
        }
        0.5 * l2 * lanes.iter().sum::<f32>()
    }

    pub(super) fn widest(&self) -> usize {
        let selected = if self.selection.is_some() { self.inputs() } else { 0 };
        self.shapes.iter().map(|shape| shape.outputs).fold(selected, usize::max)
    }
}
