//! One network cut down to what can be drawn, and how its answers compare with the targets.

use std::collections::BTreeMap;

use nalgebra::DMatrix;
use serde::Serialize;

use crate::{
    data::{Encoding, Measure, Rows, Target},
    engine::{Summary, run::Run},
    int8::Quantised,
    kernel::{Activation, Ensemble, Layer, Network},
    search::{Scorecard, Verdict},
};

/// More neurons in a column, or classes in a table, cannot be told apart.
const MOST_SHOWN: usize = 16;
const MOST_POINTS: usize = 400;

/// A member with all that it predicts by.
pub struct Subject {
    pub ensemble: Ensemble,
    pub logit_offsets: Vec<f32>,
    pub int8: Option<Quantised>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Portrait {
    parameters: usize,
    networks: usize,
    /// The inputs, the hidden layers and the outputs, of an ensemble's heaviest network.
    columns: Vec<Column>,
    /// Nothing if it has trained on every row.
    held_out: Option<HeldOut>,
}

#[derive(Clone, Debug, Serialize)]
struct HeldOut {
    /// `test` or `validation`.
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
    /// Whether an input passes through a `curve` or a `lookup`, which makes several values of it.
    through: Option<&'static str>,
    /// From the shown neurons of the column before. Of an input's several values, the heaviest.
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

/// The rows that no network of `summary` has trained on, and their name.
pub(super) fn held_out_rows<'a>(run: &'a Run, summary: &Summary) -> Option<(&'static str, &'a Rows)> {
    let is_unseen = !summary.out_of_fold && !summary.validated_before_last_fit;
    let validation = is_unseen.then_some(("validation", &*run.setup_of(0).problem.validation));
    [("test", &run.test)].into_iter().chain(validation).find(|(_, rows)| !rows.is_empty())
}

impl Portrait {
    pub(super) fn new(subject: &Subject, run: &Run, summary: &Summary) -> Self {
        let Subject { ensemble, logit_offsets, int8 } = subject;
        let encoding = &run.encoding;
        let setup = run.setup_of(0);
        let judged = |(name, rows): (&'static str, &Rows)| {
            let verdict = Verdict::as_predicted(setup.isa, &setup.helpers, ensemble, int8.as_ref(), encoding, rows)?;
            let card = Scorecard::new(setup.problem.scoring, rows, &verdict.outputs, logit_offsets);
            let fit = Fit::new(&verdict.outputs, rows, &encoding.target);
            Some(HeldOut { rows: name, row_count: rows.len(), score: card.score(summary.metric()), fit })
        };
        Self {
            parameters: ensemble.parameters(),
            networks: ensemble.parts.len(),
            columns: columns(ensemble.leader(), encoding),
            held_out: held_out_rows(run, summary).and_then(judged),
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

/// One mark of the drawing: a neuron, or an input with all the values that the first layer receives of it.
struct Node {
    neuron: Neuron,
    /// Its places among what the next layer receives.
    places: Vec<usize>,
}

fn input_nodes(network: &Network, names: &[String]) -> Vec<Node> {
    let mut places = BTreeMap::<u32, Vec<usize>>::new();
    network.sources().enumerate().for_each(|(place, input)| places.entry(input).or_default().push(place));
    let node = |(input, places): (u32, Vec<usize>)| {
        let curve = network.curves.iter().any(|curve| curve.input == input).then_some("curve");
        let lookup = network.lookups.iter().any(|lookup| lookup.input == input).then_some("lookup");
        let name = names[input as usize].clone();
        Node { neuron: Neuron { name, through: curve.or(lookup), ..Neuron::default() }, places }
    };
    places.into_iter().map(node).collect()
}

fn layer_nodes(layer: &Layer<'_>, names: Vec<String>, before: &[Node]) -> Vec<Node> {
    let node = |(place, name): (usize, String)| {
        let weight = |from: &Node| {
            let weights = from.places.iter().map(|input| layer.weights()[(input + 1, place)]);
            weights.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
        };
        let weights = before.iter().map(weight).collect();
        let slopes = layer.slopes().iter().skip(2 * place).take(2).copied().collect();
        let bias = layer.weights()[(0, place)];
        Node { neuron: Neuron { name, bias, through: None, weights, slopes }, places: vec![place] }
    };
    names.into_iter().enumerate().map(node).collect()
}

fn columns(network: &Network, encoding: &Encoding) -> Vec<Column> {
    let layers: Vec<_> = network.layers().collect();
    let inputs = input_names(encoding);
    let mut columns = Vec::new();
    let mut shown = Vec::new();
    for depth in 0..=layers.len() {
        let layer = depth.checked_sub(1).map(|before| &layers[before]);
        let nodes = match layer {
            None => input_nodes(network, &inputs),
            Some(layer) => layer_nodes(layer, neuron_names(network, depth, encoding), &shown),
        };
        let outgoing = |node: &Node| match layers.get(depth) {
            Some(next) => node.places.iter().map(|place| next.weights().row(place + 1).abs().sum()).sum(),
            None => 1.0,
        };
        let outgoing: Vec<f32> = nodes.iter().map(outgoing).collect();
        let used = outgoing.iter().filter(|&&weight| weight != 0.0).count();
        let width = if layer.is_none() { inputs.len() } else { nodes.len() };
        let kept = heaviest(&outgoing, MOST_SHOWN.min(used));
        shown = nodes.into_iter().enumerate().filter(|(place, _)| kept.contains(place)).map(|(_, node)| node).collect();
        let neurons = shown.iter().map(|node| node.neuron.clone()).collect();
        columns.push(Column { width, unused: width - used, activation: layer.map(|layer| layer.activation), neurons });
    }
    columns
}

/// Of the layer at `depth`, counting from 1.
pub(super) fn neuron_names(network: &Network, depth: usize, encoding: &Encoding) -> Vec<String> {
    match (network.hidden_widths().get(depth - 1), &encoding.target) {
        (Some(&width), _) => (1..=width).map(|number| number.to_string()).collect(),
        (None, Target::Classes { labels, .. }) => labels.clone(),
        (None, Target::Number { column, .. }) => vec![column.clone()],
    }
}

pub(super) fn input_names(encoding: &Encoding) -> Vec<String> {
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
