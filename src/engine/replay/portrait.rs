//! One network cut down to what can be drawn, and how its answers compare with the targets.

use nalgebra::DMatrix;
use serde::Serialize;

use crate::{
    data::{Encoding, Measure, Rows, Target},
    engine::run::Run,
    kernel::{Activation, Ensemble, Kernel, Layer, Network},
    search::Scorecard,
};

/// More neurons in a column, or classes in a table, cannot be told apart.
const MOST_SHOWN: usize = 16;
const MOST_POINTS: usize = 400;

#[derive(Clone, Debug, Serialize)]
pub struct Portrait {
    parameters: usize,
    /// The inputs, the hidden layers and the outputs, of an ensemble's heaviest network.
    columns: Vec<Column>,
    /// Which rows `score` and `fit` are of: the validation rows, or the training rows if there are none.
    rows: &'static str,
    row_count: usize,
    /// In the run's metric.
    score: Option<f64>,
    fit: Fit,
}

#[derive(Clone, Debug, Serialize)]
struct Column {
    width: usize,
    /// How many neurons have no weight leading out of them.
    unused: usize,
    activation: Option<Activation>,
    /// Those with the heaviest outgoing weights, in their own order.
    neurons: Vec<Neuron>,
}

#[derive(Clone, Debug, Default, Serialize)]
struct Neuron {
    name: String,
    bias: f32,
    /// From the shown neurons of the column before.
    weights: Vec<f32>,
    /// Below and above zero, if the activation is piecewise.
    slopes: Vec<f32>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Fit {
    /// A row for each actual class and a column for each predicted one. A label of nothing is all rarer classes.
    Confusion { labels: Vec<Option<String>>, counts: Vec<Vec<u32>> },
    /// Predicted and actual values of evenly spaced rows, in the target's own units.
    Residuals { points: Vec<[f64; 2]> },
}

impl Portrait {
    pub(super) fn new(member: &Ensemble, run: &Run) -> Self {
        let encoding = &run.encoding;
        let setup = run.setup_of(0);
        let problem = &setup.problem;
        let kernel = &mut Kernel::new(setup.isa);
        // Only a run that has no other rows is shown on those that it trained on.
        let parts = [("validation", &*problem.validation), ("test", &run.test)];
        let (name, rows) =
            parts.into_iter().find(|(_, rows)| !rows.is_empty()).unwrap_or(("training", &problem.training));
        let outputs = kernel.apply(member, &rows.features);
        Self {
            parameters: member.parameters(),
            columns: columns(member.leader(), encoding),
            rows: name,
            row_count: rows.len(),
            score: Scorecard::new(problem.scoring, rows, &outputs, &[]).score(problem.reported_metric()),
            fit: Fit::new(&outputs, rows, &encoding.target),
        }
    }
}

/// The places of the `most` heaviest, in order.
fn heaviest(weights: &[f32], most: usize) -> Vec<usize> {
    let mut places: Vec<_> = (0..weights.len()).collect();
    places.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    places.truncate(most);
    places.sort_unstable();
    places
}

fn columns(network: &Network, encoding: &Encoding) -> Vec<Column> {
    let layers: Vec<_> = network.layers().collect();
    let outgoing = |layer: &Layer<'_>| layer.weights().row_iter().skip(1).map(|row| row.abs().sum()).collect();
    let importance = layers.iter().map(outgoing).chain([vec![1.0; network.outputs()]]);
    let inputs = input_names(encoding);
    let read: Vec<_> = network.sources().collect();
    let mut before = Vec::new();
    let name = |depth: usize, place: usize| match &encoding.target {
        _ if depth == 0 => inputs[read[place] as usize].clone(),
        _ if depth < layers.len() => (place + 1).to_string(),
        Target::Classes { labels, .. } => labels[place].clone(),
        Target::Number { column, .. } => column.clone(),
    };
    let column = |(depth, importance): (usize, Vec<f32>)| {
        let unused = importance.iter().filter(|&&weight| weight == 0.0).count();
        let shown = heaviest(&importance, MOST_SHOWN.min(importance.len() - unused));
        let layer = depth.checked_sub(1).map(|depth| layers[depth]);
        let from = &before;
        let neuron = |&place: &usize| {
            let name = name(depth, place);
            let Some(layer) = layer else { return Neuron { name, ..Neuron::default() } };
            let weights = from.iter().map(|input| layer.weights()[(input + 1, place)]).collect();
            let slopes = layer.slopes().iter().skip(2 * place).take(2).copied().collect();
            Neuron { name, bias: layer.weights()[(0, place)], weights, slopes }
        };
        let neurons = shown.iter().map(neuron).collect();
        before = shown;
        let unread = if depth == 0 { inputs.len() - network.read_inputs().len() } else { 0 };
        Column {
            width: importance.len() + unread,
            unused: unused + unread,
            activation: layer.map(|layer| layer.activation),
            neurons,
        }
    };
    importance.enumerate().map(column).collect()
}

fn input_names(encoding: &Encoding) -> Vec<String> {
    let measures = encoding.features.iter().flat_map(|feature| &feature.inputs).map(|input| &input.measure);
    let name = |(column, measure): (&str, &Measure)| match measure {
        Measure::Value | Measure::Code(_) => column.into(),
        Measure::Month => format!("{column}: month"),
        Measure::Weekday => format!("{column}: weekday"),
        Measure::Hour => format!("{column}: hour"),
        Measure::Gap => format!("{column}: missing"),
        Measure::Is(category) => format!("{column} = {category}"),
        Measure::Other => format!("{column}: other"),
    };
    encoding.column_of_input().into_iter().zip(measures).map(name).collect()
}

impl Fit {
    fn new(outputs: &DMatrix<f32>, rows: &Rows, target: &Target) -> Self {
        match target {
            Target::Number { offset, scale, .. } => {
                let count = rows.len().min(MOST_POINTS);
                let pair =
                    |row: usize| [outputs[row], rows.targets[row]].map(|value| offset + scale * f64::from(value));
                Self::Residuals { points: (0..count).map(|point| pair(point * rows.len() / count)).collect() }
            }
            Target::Classes { labels, .. } => {
                // A test row may have a class that training did not see.
                let mut sizes = vec![0.0; labels.len() + 1];
                rows.targets.iter().for_each(|&class| sizes[class as usize] += 1.0);
                let has_rest = sizes.pop() != Some(0.0) || labels.len() > MOST_SHOWN;
                let shown = heaviest(&sizes, MOST_SHOWN - usize::from(has_rest));
                let labels = shown.iter().map(|&class| Some(labels[class].clone())).chain(has_rest.then_some(None));
                let labels: Vec<_> = labels.collect();
                let place = |class: usize| shown.binary_search(&class).unwrap_or(shown.len());
                let mut counts = vec![vec![0; labels.len()]; labels.len()];
                for (output, &actual) in outputs.column_iter().zip(&rows.targets) {
                    counts[place(actual as usize)][place(output.argmax().0)] += 1;
                }
                Self::Confusion { labels, counts }
            }
        }
    }
}
