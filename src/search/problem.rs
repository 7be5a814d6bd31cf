//! What is being solved: the rows that a search may see, its networks and its two objectives.
//! The test rows are not here, so they can influence nothing.

use std::sync::Arc;

use super::{
    Scenario,
    hypervolume::{Frame, SizeScale},
    messages::{Job, Purpose},
    scenario::{Size, Width},
};
use crate::{
    data::{Rows, Task},
    kernel::{Activation, BLOCK_ROWS, Blocks, Isa, Kernel, Loss, Network, Span},
    network::{Genome, Layout, Space},
};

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
        problem.frame = problem.frame();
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
            switchable: network.switchable && network.hidden.is_none(),
        }
    }

    /// A row's target and its weight.
    pub(super) fn label(&self, rows: &Rows, row: usize) -> (f32, f32) {
        let target = rows.targets[row];
        (target, if self.task == Task::Classification { self.class_weights[target as usize] } else { 1.0 })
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
        let (inputs, means, mut network) = (self.training.features.nrows(), self.mean_target(), Network::default());
        let bias = |mean: f64| if self.task == Task::Classification { libm::log(mean) } else { mean } as f32;
        let columns = means.iter().flat_map(|&mean| [bias(mean)].into_iter().chain(std::iter::repeat_n(0.0, inputs)));
        network.push((inputs, means.len()), Activation::Linear, |values| values.extend(columns), []);
        network
    }

    fn frame(&self) -> Frame {
        let constant =
            Kernel::new(Isa::default()).score(&[self.constant_network()], self.training_blocks.all(), self.loss);
        let layout = &self.space.layout;
        let size = match self.size {
            _ if !layout.switchable => SizeScale::Ignored,
            Size::Neurons => SizeScale::Linear { largest: layout.hidden().iter().sum::<usize>() as u32 },
            Size::Parameters => SizeScale::Logarithmic { largest: layout.genes() as u32 },
        };
        Frame { worst_loss: constant[0].loss, size }
    }

    pub fn size(&self, genome: &Genome, network: &Network) -> u32 {
        match self.size {
            Size::Neurons => genome.neurons() as u32,
            Size::Parameters => network.parameters() as u32,
        }
    }

    /// The loss that gradient steps follow. The thesis's own has no useful gradient.
    pub fn smooth_loss(&self) -> Loss {
        if self.loss == Loss::MaeOverF1 { Loss::CrossEntropy } else { self.loss }
    }

    /// The rows that a job is scored on, unless they are a mini-batch and so must be gathered first.
    pub(super) fn span(&self, job: &Job) -> Option<Span<'_>> {
        let (training, stage) = (self.training_blocks.all(), job.subset.stage_rows);
        match job.purpose {
            Purpose::Validate => Some(self.validation_blocks.all()),
            Purpose::Probe => Some(training.part(stage / BLOCK_ROWS * BLOCK_ROWS, training.len())),
            _ => job.subset.batch.is_none().then(|| training.part(0, stage)),
        }
    }

    pub fn rows_of(&self, job: &Job) -> usize {
        self.span(job).map_or(job.subset.scored_rows(), |span| span.len())
    }
}
