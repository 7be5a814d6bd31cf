//! The inputs that the first layer receives as they are, within any limit.

use crate::{
    export::{
        c::{HELD, Source, float_literal, line},
        onnx::Graph,
    },
    kernel::Network,
};

fn places(network: &Network) -> Vec<u32> {
    network.selection.as_ref().map_or_else(|| network.sources().collect(), |places| places.to_vec())
}

pub fn to_onnx(graph: &mut Graph, inputs: &str, network: &Network) -> Option<String> {
    let places = places(network);
    places.first()?;
    let selected = graph.columns(inputs, places);
    Some(network.input_limit.into_iter().fold(selected, |selected, limit| graph.clip(&selected, -limit, limit)))
}

pub fn to_c(source: &mut Source, network: &Network) {
    let places = places(network);
    if places.is_empty() {
        return;
    }
    let mut value = format!("inputs[{}[at]]", source.places(&places));
    if let Some(limit) = network.input_limit.map(float_literal) {
        source.needs(HELD);
        value = format!("@_held({value}, -{limit}, {limit})");
    }
    line!(source, "    for (long at = 0; at < {}; at++) *next++ = {value};", places.len());
}
