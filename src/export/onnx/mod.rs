//! A model as an ONNX graph. Like `predict`, it encodes in doubles and runs the networks in floats.

mod dates;
mod graph;
mod inputs;
mod int8;

pub use graph::{Attribute, Graph, INT64};
use graph::{DOUBLE, FLOAT, STRING};
use inputs::Column;

use super::layers;
use crate::{Model, data::Target, int8::Quantised};

const OUTPUTS: [&str; 2] = ["prediction", "probabilities"];

/// `model` has one member, which computes as `quantised` does if there is one.
pub fn file(model: &Model, quantised: Option<&Quantised>) -> Vec<u8> {
    let encoding = &model.encoding;
    let names: Vec<&str> = encoding.features.iter().map(|feature| feature.column.as_str()).collect();
    let mut graph = Graph::new(&names);
    let mut columns = Vec::new();
    for feature in &encoding.features {
        // A graph has one name space, and no empty name.
        let mut name = feature.column.clone();
        while name.is_empty() || OUTPUTS.contains(&&*name) || name != feature.column && names.contains(&&*name) {
            name.push('_');
        }
        columns.push(Column::declare(&mut graph, &name, feature, encoding.keep_case));
    }
    let outputs = match quantised {
        Some(quantised) => int8::outputs(&mut graph, &columns, quantised),
        None => float_outputs(&mut graph, &columns, model),
    };

    let mut metadata = vec![("target", encoding.target.column().to_owned())];
    match &encoding.target {
        Target::Number { .. } => graph.output(OUTPUTS[0], &outputs, DOUBLE, 1),
        Target::Classes { labels, .. } => {
            classify(&mut graph, &outputs, labels, &model.logit_offsets[0]);
            metadata.push(("labels", serde_json::to_string(labels).expect("labels are text")));
        }
    }
    graph.into_file(metadata)
}

/// A regression's answer as a double, or each class's output as a float.
fn float_outputs(graph: &mut Graph, columns: &[Column], model: &Model) -> String {
    let features = columns.iter().zip(&model.encoding.features);
    let inputs: Vec<_> = features.flat_map(|(column, feature)| column.inputs(graph, feature)).collect();
    let inputs = graph.side_by_side(&inputs);
    let outputs = layers::to_onnx(graph, &inputs, &model.front[0]);
    let Target::Number { offset, scale, .. } = model.encoding.target else { return outputs };
    let scaled = graph.cast(&outputs, DOUBLE);
    graph.chain(&scaled, &[("Mul", scale), ("Add", offset)])
}

fn classify(graph: &mut Graph, outputs: &str, labels: &[String], logit_offsets: &[f32]) {
    let class = graph.op_with("ArgMax", &[outputs], [Attribute::int("axis", 1)]);
    let names = graph.texts(labels.to_vec());
    let label = graph.op("Gather", &[&names, &class]);
    graph.output(OUTPUTS[0], &label, STRING, 1);
    let logit_offsets = graph.floats(&[labels.len()], logit_offsets.to_vec());
    let logits = graph.op("Sub", &[outputs, &logit_offsets]);
    let probabilities = graph.op("Softmax", &[&logits]);
    graph.output(OUTPUTS[1], &probabilities, FLOAT, labels.len());
}
