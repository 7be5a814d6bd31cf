//! A dense layer in integers. A neuron's net is `(Σ weight × value >> shift) + bias`.

use std::f64::consts::LN_2;

use nalgebra::DVector;
use serde::{Deserialize, Serialize};

use super::{
    arithmetic::exp2,
    rounding::Rounding,
    table::{Table, most_in},
};
use crate::kernel::Activation;

/// A hidden neuron's net is held within plus or minus this.
pub const MOST_ACTIVATION: i32 = 1 << 15;
/// The steps in 1, for the nets of smooth activations, and for slopes and the values of a sigmoid.
const NET_STEPS: f64 = 512.0;
const FRACTION_STEPS: f64 = 4096.0;
const BIAS_DIGITS: u32 = 3;
const SLOPE_DIGITS: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dense {
    pub transfer: Transfer,
    /// Each neuron's in turn.
    pub weights: Vec<i8>,
    pub shifts: Vec<u8>,
    pub biases: Vec<i32>,
    /// Each neuron's below zero and above, if it has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slopes: Vec<[i16; 2]>,
}

/// An activation, apart from its scale.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transfer {
    /// The last layer's net, as it is.
    Output,
    Relu,
    HardSwish,
    Slopes,
    /// Also stands for tanh.
    Sigmoid,
}

/// The float neuron that an integer one is to follow.
pub struct Wanted {
    /// For each step of each value that it receives.
    pub weights: DVector<f64>,
    /// On each row.
    pub nets: Vec<f64>,
    /// Below zero and above.
    pub slopes: [f32; 2],
}

/// What one step of a neuron's net may stand for.
#[derive(Clone, Copy)]
pub enum NetStep {
    Fixed(f64),
    /// Whatever gives the weights their whole range.
    Free,
    /// The same among the whole numbers.
    Whole,
}

impl Transfer {
    pub(super) fn of(activation: Activation) -> Self {
        match activation {
            Activation::Relu => Self::Relu,
            Activation::HardSwish => Self::HardSwish,
            Activation::Linear | Activation::Prelu | Activation::TwoSlope => Self::Slopes,
            Activation::Sigmoid | Activation::Tanh => Self::Sigmoid,
        }
    }
}

impl Dense {
    /// With every number zero.
    pub(super) fn outline(inputs: usize, outputs: usize, transfer: Transfer) -> Self {
        Self {
            transfer,
            weights: vec![0; inputs * outputs],
            shifts: vec![0; outputs],
            biases: vec![0; outputs],
            slopes: vec![[0; 2]; if transfer == Transfer::Slopes { outputs } else { 0 }],
        }
    }

    /// Sets a hidden neuron's numbers, and returns what one step of its value stands for.
    pub(super) fn round_hidden(&mut self, neuron: usize, activation: Activation, wanted: &Wanted, rows: Rows) -> f64 {
        let net_step = match activation {
            Activation::HardSwish => NetStep::Fixed(1.0 / NET_STEPS),
            Activation::Sigmoid => NetStep::Fixed(LN_2 / NET_STEPS),
            Activation::Tanh => NetStep::Fixed(LN_2 / NET_STEPS / 2.0),
            _ => NetStep::Free,
        };
        let step = self.round(neuron, wanted, net_step, rows);
        match self.transfer {
            Transfer::Sigmoid => (if activation == Activation::Tanh { 2.0 } else { 1.0 }) / FRACTION_STEPS,
            Transfer::Slopes => {
                let steepest = f64::from(wanted.slopes[0].abs().max(wanted.slopes[1].abs()));
                self.slopes[neuron] =
                    wanted.slopes.map(|slope| (f64::from(slope) / steepest * FRACTION_STEPS).round() as i16);
                step * steepest
            }
            _ => step,
        }
    }

    /// Sets a neuron's weights, shift and bias, and returns what one step of its net stands for.
    pub(super) fn round(&mut self, neuron: usize, wanted: &Wanted, net_step: NetStep, rows: Rows) -> f64 {
        /// Leaves room to make up for rounding errors.
        const LARGEST_WEIGHT: f64 = 126.0;
        const MOST_SHIFT: i32 = 30;
        let weights = rows.rounding.refitted(wanted.weights.clone(), &wanted.nets);
        let finest = (weights.amax() / LARGEST_WEIGHT).max(1e-300);
        let count = wanted.nets.len() as f64;
        let shift_for = |step: f64| libm::ilogb(step / finest).clamp(0, MOST_SHIFT);
        let size = (wanted.nets.iter().map(|net| net * net).sum::<f64>() / count).sqrt();
        let step = match net_step {
            NetStep::Fixed(step) => step,
            NetStep::Free => libm::ldexp(finest, shift_for(size / 512.0)),
            NetStep::Whole => libm::ldexp(finest, shift_for(size / 2048.0)).ceil().min(most_in(2).into()),
        };
        let shift = shift_for(step);
        let rounded = rows.rounding.rounded(&(weights * (libm::ldexp(1.0, shift) / step)));
        let rests =
            rows.values.iter().zip(&wanted.nets).map(|(row, net)| net / step - f64::from(sum(&rounded, row) >> shift));
        let bias = (rests.sum::<f64>() / count).round() as i32;
        self.biases[neuron] = bias.clamp(-most_in(BIAS_DIGITS), most_in(BIAS_DIGITS));
        self.shifts[neuron] = shift as u8;
        self.weights[neuron * rounded.len()..][..rounded.len()].copy_from_slice(&rounded);
        step
    }

    pub(super) fn run(&self, values: &[i32]) -> Vec<i32> {
        let neuron = |(neuron, weights): (usize, &[i8])| {
            let net = (sum(weights, values) >> self.shifts[neuron]).wrapping_add(self.biases[neuron]);
            let held = net.clamp(-MOST_ACTIVATION, MOST_ACTIVATION);
            match self.transfer {
                Transfer::Output => net,
                Transfer::Relu => held.max(0),
                Transfer::HardSwish => (held * (held + 1024).clamp(0, 2048)) >> 11,
                Transfer::Slopes => (held * i32::from(self.slopes[neuron][usize::from(held >= 0)])) >> 12,
                Transfer::Sigmoid => (1 << 24) / (4096 + exp2((12 << 12) - 8 * held)),
            }
        };
        self.weights.chunks_exact(values.len()).enumerate().map(neuron).collect()
    }

    pub(super) fn write(&self, table: &mut Table) {
        table.number(-2 - self.transfer as i32);
        for (neuron, weights) in self.weights.chunks_exact(self.weights.len() / self.biases.len()).enumerate() {
            table.number(i32::from(self.shifts[neuron]) - 64);
            table.bytes.extend(weights);
            table.padded(self.biases[neuron].into(), BIAS_DIGITS);
            self.slopes.get(neuron).into_iter().flatten().for_each(|&slope| table.padded(slope.into(), SLOPE_DIGITS));
        }
    }

    pub(super) fn is_sound(&self, inputs: usize) -> bool {
        let outputs = self.biases.len();
        inputs * outputs > 0
            && self.weights.len() == inputs * outputs
            && self.shifts.len() == outputs
            && self.shifts.iter().all(|&shift| shift < 32)
            && self.slopes.len() == if self.transfer == Transfer::Slopes { outputs } else { 0 }
    }
}

/// What a layer receives on the rows that it is rounded for.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [Vec<i32>],
    pub rounding: &'a Rounding,
}

fn sum(weights: &[i8], values: &[i32]) -> i32 {
    weights.iter().zip(values).fold(0, |sum, (&weight, &value)| sum.wrapping_add(i32::from(weight).wrapping_mul(value)))
}
