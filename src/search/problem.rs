//! What is being solved: the rows that a search may see, its networks and its two objectives.
//! The test rows are not here, so they can influence nothing.

use std::{ops::Range, sync::Arc};

use super::{
    Scenario,
    hypervolume::{Frame, SizeScale},
    messages::{Job, Purpose},
    scenario::{Shape, Size, Width},
};
use crate::{
    data::{Rows, Task},
    kernel::{Activation, BLOCK_ROWS, Blocks, Isa, Kernel, Loss, Network, Span},
    network::{Layout, Space},
};

/// On more rows a small trial network cannot overfit, and so says nothing about the penalty.
pub(super) const MOST_FOLD_ROWS: usize = 2048;

#[derive(Clone, Debug, PartialEq)]
pub enum Scope<'a> {
    Training(Range<usize>),
    /// Places among the training rows.
    Batch(&'a [u32]),
    Validation,
}

pub struct Problem {
    pub task: Task,
    pub space: Space,
    pub loss: Loss,
    pub training: Rows,
    pub validation: Rows,
    /// One for each output. Over the training rows their mean is 1.
    pub class_weights: Vec<f32>,
    pub frame: Frame,
    pub(super) training_blocks: Blocks,
    pub(super) validation_blocks: Blocks,
    size: Size,
}

impl Problem {
    pub fn new(scenario: &Scenario, task: Task, outputs: usize, training: Rows, validation: Rows) -> Self {
        let network = &scenario.network;
        let space = Space {
            layout: Arc::new(Self::layout(scenario, training.features.nrows(), outputs)),
            activation: network.activation,
            output: if task == Task::Regression { network.output } else { Activation::Linear },
            start: network.start,
            slopes: network.slopes,
            bound: network.bound.map_or(f32::INFINITY, |bound| bound as f32),
        };
        let mut problem = Self {
            task,
            space,
            loss: if task == Task::Regression { Loss::SquaredError } else { scenario.objective.loss },
            class_weights: vec![1.0; outputs],
            training,
            validation,
            frame: Frame { worst_loss: 1.0, size: SizeScale::Ignored },
            training_blocks: Blocks::default(),
            validation_blocks: Blocks::default(),
            size: scenario.objective.size,
        };
        if task == Task::Classification {
            let shares = problem.mean_target();
            let weights = shares.iter().map(|&share| libm::pow(share, -scenario.objective.class_weighting));
            let mean: f64 = weights.clone().zip(&shares).map(|(weight, share)| weight * share).sum();
            problem.class_weights = weights.map(|weight| (weight / mean) as f32).collect();
        }
        [problem.training_blocks, problem.validation_blocks] = [&problem.training, &problem.validation]
            .map(|rows| Blocks::new(&rows.features, |row| problem.label(rows, row)));
        problem.frame = problem.frame(network.shape());
        problem
    }

    /// The largest network that `scenario` allows.
    pub fn layout(scenario: &Scenario, inputs: usize, outputs: usize) -> Layout {
        let network = &scenario.network;
        let width = match network.width {
            Width::Double => 2 * inputs.max(outputs),
            Width::Mean => (inputs + outputs).div_ceil(2),
            Width::Neurons(neurons) => neurons,
        };
        let hidden = network.hidden.clone().unwrap_or_else(|| vec![width; network.layers]);
        Layout {
            widths: [&[inputs], &hidden[..], &[outputs]].concat(),
            slopes_per_neuron: network.activation.free_slopes(),
            switchable: network.shape() == Shape::Switchable,
            selection: None,
        }
    }

    /// The rows that decide which member is best: the validation rows, if there are any.
    pub fn judging_rows(&self) -> &Rows {
        if self.validation.is_empty() { &self.training } else { &self.validation }
    }

    /// A row's target and its weight.
    pub fn label(&self, rows: &Rows, row: usize) -> (f32, f32) {
        let target = rows.targets[row];
        (target, if self.task == Task::Classification { self.class_weights[target as usize] } else { 1.0 })
    }

    /// The validation rows and four quarters of the training rows, as places among both in that order.
    /// A quarter of a stratified order is a fair sample.
    pub(super) fn folds(&self) -> Vec<Range<usize>> {
        let validation = self.validation.len();
        let training = self.training.len();
        let quarters =
            (0..4).map(|quarter| validation + quarter * training / 4..validation + (quarter + 1) * training / 4);
        let folds = std::iter::once(0..validation)
            .chain(quarters)
            .filter(|fold| (1..validation + training).contains(&fold.len()));
        folds.map(|fold| fold.start..fold.end.min(fold.start + MOST_FOLD_ROWS)).collect()
    }

    pub(super) fn rows_without(&self, fold: usize) -> impl Iterator<Item = usize> {
        let held_out = self.folds()[fold].clone();
        let all = self.validation.len() + self.training.len();
        (held_out.end.max(self.validation.len())..all).chain(0..held_out.start).take(MOST_FOLD_ROWS)
    }

    /// Packs rows that are numbered as in [`Self::folds`].
    pub(super) fn pack(&self, places: Vec<usize>, blocks: &mut Blocks) {
        let inputs = self.training.features.nrows();
        let row = |place: usize| {
            let (rows, row) =
                place.checked_sub(self.validation.len()).map_or((&self.validation, place), |row| (&self.training, row));
            (&rows.features.as_slice()[row * inputs..][..inputs], self.label(rows, row))
        };
        blocks.fill(inputs, places.into_iter().map(row));
    }

    /// Each class's share of the training rows, or the mean of a numeric target.
    fn mean_target(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.class_weights.len()];
        for &target in self.training.targets.iter() {
            match self.task {
                Task::Classification => sums[target as usize] += 1.0,
                Task::Regression => sums[0] += f64::from(target),
            }
        }
        sums.into_iter().map(|sum| sum / self.training.len() as f64).collect()
    }

    /// The network that ignores its inputs, and gives the training rows' class shares or mean.
    pub fn constant_network(&self) -> Network {
        let inputs = self.training.features.nrows();
        let means = self.mean_target();
        let mut network = Network::default();
        let bias = |mean: f64| if self.task == Task::Classification { libm::log(mean) } else { mean } as f32;
        let columns = means.iter().flat_map(|&mean| [bias(mean)].into_iter().chain(std::iter::repeat_n(0.0, inputs)));
        network.push((inputs, means.len()), Activation::Linear, |values| values.extend(columns), []);
        network
    }

    fn frame(&self, shape: Shape) -> Frame {
        let constant =
            Kernel::new(Isa::default()).score(&[self.constant_network()], self.training_blocks.all(), self.loss);
        let layout = &self.space.layout;
        let size = match self.size {
            _ if shape == Shape::Fixed => SizeScale::Ignored,
            Size::Neurons => SizeScale::Linear { largest: layout.hidden().iter().sum::<usize>() as u32 },
            Size::Parameters => SizeScale::Logarithmic { largest: layout.genes() as u32 },
        };
        Frame { worst_loss: constant[0], size }
    }

    pub fn size(&self, neurons: usize, network: &Network) -> u32 {
        match self.size {
            Size::Neurons => neurons as u32,
            Size::Parameters => network.parameters() as u32,
        }
    }

    /// The loss that gradient steps follow. The thesis's own has no useful gradient.
    pub fn smooth_loss(&self) -> Loss {
        if self.loss == Loss::MaeOverF1 { Loss::CrossEntropy } else { self.loss }
    }

    /// The rows that a job is scored on. A calibration has folds of its own.
    pub fn scope<'a>(&self, job: &'a Job) -> Scope<'a> {
        let stage = job.subset.stage_rows;
        match (job.purpose, &job.subset.batch) {
            (Purpose::Validate, _) => Scope::Validation,
            (Purpose::Probe, _) => Scope::Training(stage / BLOCK_ROWS * BLOCK_ROWS..self.training.len()),
            (_, Some(batch)) => Scope::Batch(batch),
            (_, None) => Scope::Training(0..stage),
        }
    }

    /// The same rows for the kernel, unless they are a mini-batch and so must be gathered first.
    pub(super) fn span(&self, job: &Job) -> Option<Span<'_>> {
        match self.scope(job) {
            Scope::Training(rows) => Some(self.training_blocks.all().part(rows.start, rows.len())),
            Scope::Batch(_) => None,
            Scope::Validation => Some(self.validation_blocks.all()),
        }
    }

    pub fn rows_of(&self, job: &Job) -> usize {
        if job.purpose == Purpose::Calibrate {
            return self.folds()[0].len();
        }
        self.span(job).map_or(job.subset.scored_rows(), |span| span.len())
    }
}
