//! What is being solved: the rows that a search may see, its candidates and its two objectives.
//! The test rows are not here, so they can influence nothing.

use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;

use super::{
    Metric, Scenario, Scope, Scoring,
    finish::mean_loss,
    hypervolume::{Frame, SizeScale},
    messages::Job,
    recipes::{CrossValidation, MOST_WEIGHTS, Recipe},
    scenario::{Candidates, Size, Width},
};
use crate::{
    data::{Encoding, Rows, Task},
    helpers::Helpers,
    kernel::{Activation, Blocks, Isa, Kernel, Loss, Network, Span},
    network::{Layout, Space, Start},
};

pub struct Problem {
    pub task: Task,
    pub encoding: Encoding,
    pub space: Space,
    pub loss: Loss,
    pub training: Arc<Rows>,
    pub validation: Arc<Rows>,
    /// One for each output. Over the training rows their mean is 1.
    pub class_weights: Vec<f32>,
    pub frame: Frame,
    /// The user's own measure.
    pub metric: Option<Metric>,
    pub scoring: Scoring,
    /// For a search of recipes.
    folds: Option<CrossValidation>,
    /// The rows laid out for scoring, which a search of recipes never asks for.
    training_blocks: OnceLock<Blocks>,
    validation_blocks: OnceLock<Blocks>,
    size: Size,
}

/// A row's target and its weight.
pub(super) fn label(rows: &Rows, class_weights: Option<&[f32]>, row: usize) -> (f32, f32) {
    let target = rows.targets[row];
    (target, rows.weight(row) * class_weights.map_or(1.0, |weights| weights[target as usize]))
}

/// Each class's share of the rows, or the mean of a numeric target.
fn mean_target(rows: &Rows, outputs: usize) -> Vec<f64> {
    let mut sums = vec![0.0; outputs];
    let mut total = 0.0;
    for (target, weight) in (0..rows.len()).map(|row| label(rows, None, row)) {
        total += f64::from(weight);
        match outputs {
            1 => sums[0] += f64::from(weight * target),
            _ => sums[target as usize] += f64::from(weight),
        }
    }
    sums.into_iter().map(|sum| sum / total).collect()
}

/// The outputs of the best answer that ignores the inputs.
pub(super) fn constant_outputs(rows: &Rows, outputs: usize) -> Vec<f32> {
    mean_target(rows, outputs).into_iter().map(|mean| if outputs > 1 { libm::log(mean) } else { mean } as f32).collect()
}

impl Problem {
    pub fn new(scenario: &Scenario, encoding: &Encoding, training: Rows, validation: Rows, helpers: &Helpers) -> Self {
        let task = encoding.task();
        let outputs = encoding.outputs();
        let network = &scenario.network;
        let mut space = Space {
            layout: Arc::new(Self::layout(scenario, encoding.inputs(), outputs)),
            activation: network.activation,
            output: if task == Task::Regression { network.output } else { Activation::Linear },
            start: network.start,
            slopes: network.slopes,
            bound: network.bound.map_or(f32::INFINITY, |bound| bound as f32),
        };
        let training = Arc::new(training);
        let mut folds = None;
        if scenario.policy.candidates == Candidates::Recipes {
            space = Space { start: Start::Uniform, bound: 1.0, ..space };
            folds = Some(CrossValidation::new(scenario, encoding, &training, &validation, helpers));
        }
        let mut class_weights = vec![1.0; outputs];
        if task == Task::Classification {
            let shares = mean_target(&training, outputs);
            let weights = shares.iter().map(|&share| libm::pow(share, -scenario.objective.lean()));
            let mean: f64 = weights.clone().zip(&shares).map(|(weight, share)| weight * share).sum();
            class_weights = weights.map(|weight| (weight / mean) as f32).collect();
        }
        let mut problem = Self {
            task,
            encoding: encoding.clone(),
            space,
            loss: if task == Task::Regression { Loss::SquaredError } else { scenario.objective.loss },
            class_weights,
            metric: scenario.objective.metric,
            scoring: Scoring::of(&encoding.target, &training),
            training,
            validation: Arc::new(validation),
            frame: Frame { worst_loss: 1.0, size: SizeScale::Ignored },
            folds,
            training_blocks: OnceLock::new(),
            validation_blocks: OnceLock::new(),
            size: scenario.objective.size,
        };
        problem.frame = problem.frame(scenario);
        problem
    }

    /// The layout of the genomes: a recipe's, or that of the largest network that `scenario` allows.
    pub fn layout(scenario: &Scenario, inputs: usize, outputs: usize) -> Layout {
        if scenario.policy.candidates == Candidates::Recipes {
            return Recipe::layout();
        }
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
            switchable: network.has_switches(),
            selection: None,
        }
    }

    pub(super) fn cross_validation(&self) -> &CrossValidation {
        self.folds.as_ref().expect("a search of recipes has folds")
    }

    /// What a member's scores are in.
    pub fn reported_metric(&self) -> Metric {
        self.metric.unwrap_or(Metric::usual_for(self.task))
    }

    /// The rows that the last continuation stage has.
    pub fn known_rows(&self) -> usize {
        self.folds.as_ref().map_or(&self.training, |folds| &folds.rows).len()
    }

    pub(super) fn weights_of_classes(&self) -> Option<&[f32]> {
        (self.task == Task::Classification).then_some(&self.class_weights)
    }

    /// A row's target, and its weight with that of its class.
    pub fn label(&self, rows: &Rows, row: usize) -> (f32, f32) {
        label(rows, self.weights_of_classes(), row)
    }

    fn blocks<'a>(&self, blocks: &'a OnceLock<Blocks>, rows: &Rows) -> Span<'a> {
        blocks.get_or_init(|| Blocks::new(&rows.features, |row| self.label(rows, row))).all()
    }

    fn training_blocks(&self) -> Span<'_> {
        self.blocks(&self.training_blocks, &self.training)
    }

    pub(super) fn validation_blocks(&self) -> Span<'_> {
        self.blocks(&self.validation_blocks, &self.validation)
    }

    /// The network that ignores its inputs, and gives the training rows' class shares or mean.
    pub fn constant_network(&self) -> Network {
        let inputs = self.training.features.nrows();
        let biases = constant_outputs(&self.training, self.class_weights.len());
        let mut network = Network::default();
        let columns = biases.iter().flat_map(|&bias| [bias].into_iter().chain(std::iter::repeat_n(0.0, inputs)));
        network.push(inputs, biases.len(), Activation::Linear, |values| values.extend(columns), []);
        network
    }

    fn frame(&self, scenario: &Scenario) -> Frame {
        if let Some(folds) = &self.folds {
            let constant = constant_outputs(&folds.rows, folds.outputs());
            let outputs = DMatrix::from_fn(constant.len(), folds.held_out_rows(), |output, _| constant[output]);
            let size = SizeScale::Logarithmic { largest: 4 * MOST_WEIGHTS as u32 };
            return Frame { worst_loss: mean_loss(&outputs, &folds.rows, 0), size };
        }
        let constant = Kernel::new(Isa::default()).score(&[self.constant_network()], self.training_blocks(), self.loss);
        let layout = &self.space.layout;
        let size = match self.size {
            _ if !scenario.network.has_switches() => SizeScale::Ignored,
            Size::Neurons => SizeScale::Linear { largest: layout.hidden().iter().sum::<usize>() as u32 },
            Size::Parameters | Size::Columns => SizeScale::Logarithmic { largest: layout.genes() as u32 },
        };
        Frame { worst_loss: constant[0], size }
    }

    pub fn size(&self, neurons: usize, network: &Network) -> u32 {
        match self.size {
            Size::Neurons => neurons as u32,
            Size::Parameters | Size::Columns => network.parameters() as u32,
        }
    }

    /// The loss that gradient steps follow. The thesis's own has no useful gradient.
    pub fn smooth_loss(&self) -> Loss {
        if self.loss == Loss::MaeOverF1 { Loss::CrossEntropy } else { self.loss }
    }

    /// The rows of `scope` for the kernel, unless they must be gathered first.
    pub(super) fn span(&self, scope: &Scope) -> Option<Span<'_>> {
        match scope {
            Scope::Training(rows) => Some(self.training_blocks().part(rows.start, rows.len())),
            Scope::Validation => Some(self.validation_blocks()),
            Scope::Batch(_) | Scope::Own { .. } => None,
        }
    }

    /// How many rows each of the job's requests is scored on.
    pub fn rows_of(&self, job: &Job) -> usize {
        match &job.rows.scored {
            Scope::Training(rows) => rows.len(),
            Scope::Batch(batch) => batch.len(),
            Scope::Validation => self.validation.len(),
            Scope::Own { rows } => *rows,
        }
    }
}
