//! A member's networks in ONNX and in float C. Each kind of layer has a file, with the two side by side.

mod curve;
mod dense;
mod link;
mod lookup;
mod selection;

use super::{
    c::{Source, float_literal, line},
    onnx::Graph,
};
use crate::kernel::{Ensemble, Network};

/// From `inputs` of shape [N, inputs] to the outputs.
pub fn to_onnx(graph: &mut Graph, inputs: &str, member: &Ensemble) -> String {
    if let Some(network) = member.lone() {
        return network_to_onnx(graph, inputs, network);
    }
    let weighed = member.parts.iter().map(|part| {
        let outputs = network_to_onnx(graph, inputs, &part.network);
        graph.with_float("Mul", &outputs, part.weight)
    });
    let weighed: Vec<_> = weighed.collect();
    let mean = graph.sum(&weighed);
    member.bounds().iter().fold(mean, |mean, bounds| link::to_onnx(graph, &mean, bounds))
}

fn network_to_onnx(graph: &mut Graph, inputs: &str, network: &Network) -> String {
    let mut parts = Vec::from_iter(selection::to_onnx(graph, inputs, network));
    parts.extend(curve::runs(&network.curves).map(|curves| curve::to_onnx(graph, inputs, curves)));
    parts.extend(network.lookups.iter().map(|lookup| lookup::to_onnx(graph, inputs, lookup)));
    let embedded = graph.side_by_side(&parts);
    let outputs = network.layers().fold(embedded, |values, layer| dense::to_onnx(graph, &values, layer));
    network.link.iter().fold(outputs, |outputs, link| link::to_onnx(graph, &outputs, link))
}

/// Defines `@_member`, which takes the inputs to the outputs. Each network is a few tables and calls.
pub fn to_c(source: &mut Source, member: &Ensemble) {
    if let Some(network) = member.lone() {
        return network_to_c(source, "@_member", network);
    }
    let names: Vec<_> = (0..member.parts.len()).map(|place| format!("@_network{place}")).collect();
    member.networks().zip(&names).for_each(|(network, name)| network_to_c(source, name, network));
    let outputs = member.outputs();
    line!(source, "\nstatic inline void @_member(const float *inputs, float *outputs) {{");
    source.table("@_network", "networks", names.iter().cloned());
    source.table("float", "weights", member.parts.iter().map(|part| float_literal(part.weight)));
    source.needs("\ntypedef void (*@_network)(const float *inputs, float *outputs);\n");
    line!(source, "    for (long at = 0; at < {outputs}; at++) outputs[at] = 0.0f;");
    line!(source, "    for (long network = 0; network < {}; network++) {{", names.len());
    line!(source, "        float own[{outputs}];\n        networks[network](inputs, own);");
    line!(source, "        for (long at = 0; at < {outputs}; at++) outputs[at] += weights[network] * own[at];");
    line!(source, "    }}");
    if let Some(bounds) = member.bounds() {
        link::to_c(source, &bounds);
    }
    line!(source, "}}");
}

fn network_to_c(source: &mut Source, name: &str, network: &Network) {
    line!(source, "\nstatic inline void {name}(const float *inputs, float *outputs) {{");
    line!(source, "    float layer0[{}], *next = layer0;", network.inputs());
    selection::to_c(source, network);
    curve::runs(&network.curves).for_each(|curves| curve::to_c(source, curves));
    lookup::to_c(source, &network.lookups);
    for (depth, layer) in network.layers().enumerate() {
        let mut values = "outputs".to_owned();
        if depth + 1 < network.layers().len() {
            values = format!("layer{}", depth + 1);
            line!(source, "    float {values}[{}];", layer.outputs);
        }
        dense::to_c(source, &format!("layer{depth}"), &values, layer);
    }
    if let Some(link) = &network.link {
        link::to_c(source, link);
    }
    line!(source, "}}");
}
