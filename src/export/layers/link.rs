//! A regression's link: any exponential, and then the bounds.

use crate::{
    export::{
        c::{HELD, Source, float_literal, line},
        onnx::Graph,
    },
    kernel::{Exponential, Link},
};

pub fn to_onnx(graph: &mut Graph, output: &str, link: &Link) -> String {
    let mut answer = output.to_owned();
    if let Some(Exponential { floor, unit }) = link.exponential {
        let exponent = graph.clip(output, -Exponential::LIMIT, Exponential::LIMIT);
        let power = graph.op("Exp", &[&exponent]);
        let grown = graph.with_float("Mul", &power, unit);
        answer = graph.with_float("Add", &grown, floor);
    }
    graph.clip(&answer, link.low, link.high)
}

pub fn to_c(source: &mut Source, link: &Link) {
    source.needs(HELD);
    if let Some(Exponential { floor, unit }) = link.exponential {
        let [floor, unit, limit] = [floor, unit, Exponential::LIMIT].map(float_literal);
        line!(source, "    outputs[0] = {floor} + {unit} * expf(@_held(outputs[0], -{limit}, {limit}));");
    }
    let [low, high] = [link.low, link.high].map(float_literal);
    line!(source, "    outputs[0] = @_held(outputs[0], {low}, {high});");
}
