//! A network as dense layers. All its numbers lie in one vector, and each layer is a matrix view of it.

use std::sync::Arc;

use nalgebra::{DMatrixView, Dyn, MatrixView, U2};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    Linear,
    /// One slope for negative input and another for the rest, both free (thesis eq. 5.7).
    TwoSlope,
    /// A free slope for negative input, and 1 for the rest.
    Prelu,
    Relu,
    Sigmoid,
    Tanh,
}

impl Activation {
    /// How many of a neuron's slopes are parameters. The negative one comes first.
    pub fn free_slopes(self) -> usize {
        match self {
            Self::TwoSlope => 2,
            Self::Prelu => 1,
            _ => 0,
        }
    }

    pub fn is_piecewise(self) -> bool {
        matches!(self, Self::TwoSlope | Self::Prelu | Self::Relu)
    }
}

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
    /// The places of the inputs that the first layer reads, in order, if it does not read all.
    pub selection: Option<Arc<[u32]>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Layer<'a> {
    pub inputs: usize,
    pub outputs: usize,
    pub activation: Activation,
    /// Where the layer begins in its network's values.
    pub(super) start: usize,
    pub(super) weights: &'a [f32],
    pub(super) slopes: &'a [f32],
}

impl<'a> Layer<'a> {
    /// One column for each neuron: its bias, then a weight for each input.
    pub fn weights(&self) -> DMatrixView<'a, f32> {
        DMatrixView::from_slice(self.weights, self.inputs + 1, self.outputs)
    }

    /// One column for each neuron of a piecewise layer: the slopes below and above zero.
    pub fn slopes(&self) -> MatrixView<'a, f32, U2, Dyn> {
        MatrixView::<f32, U2, Dyn>::from_slice(self.slopes, self.slopes.len() / 2)
    }
}

impl Network {
    pub fn with_capacity(values: usize) -> Self {
        Self { shapes: Vec::with_capacity(4), values: Vec::with_capacity(values), selection: None }
    }

    /// Adds a layer. `weights` appends each neuron's bias and weights, and `free_slopes` gives each
    /// neuron's [`Activation::free_slopes`].
    pub fn push(
        &mut self,
        (inputs, outputs): (usize, usize),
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

    pub fn inputs(&self) -> usize {
        self.shapes.first().map_or(0, |shape| shape.inputs)
    }

    /// The places of the inputs that it reads.
    pub fn read_inputs(&self) -> Vec<u32> {
        self.selection.as_ref().map_or_else(|| (0..self.inputs() as u32).collect(), |selection| selection.to_vec())
    }

    pub fn outputs(&self) -> usize {
        self.shapes.last().map_or(0, |shape| shape.outputs)
    }

    pub fn hidden_widths(&self) -> Vec<usize> {
        self.shapes.iter().skip(1).map(|shape| shape.inputs).collect()
    }

    /// Every weight, bias and free slope.
    pub fn parameters(&self) -> usize {
        self.shapes.iter().map(|shape| (shape.inputs + 1 + shape.activation.free_slopes()) * shape.outputs).sum()
    }

    pub fn is_finite(&self) -> bool {
        // Without an early exit, this runs on vectors.
        self.values.iter().fold(true, |all, value| all & value.is_finite())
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
        let selected = self.selection.as_ref().map_or(0, |selection| selection.len());
        self.shapes.iter().map(|shape| shape.outputs).fold(selected, usize::max)
    }
}
