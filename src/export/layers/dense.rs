//! Dense layers and their activations.

use crate::{
    export::{
        c::{HELD, Source, line},
        onnx::{Attribute, Graph},
    },
    kernel::{Activation, Layer},
};

pub fn to_onnx(graph: &mut Graph, values: &str, layer: Layer) -> String {
    let all = layer.weights();
    let shape = [layer.outputs];
    let weights = graph.floats(&[layer.outputs, layer.inputs], all.rows(1, layer.inputs).iter().copied().collect());
    let biases = graph.floats(&shape, all.row(0).iter().copied().collect());
    let net = graph.op_with("Gemm", &[values, &weights, &biases], [Attribute::int("transB", 1)]);
    match layer.activation {
        Activation::Linear => net,
        Activation::Relu => graph.op("Relu", &[&net]),
        Activation::Sigmoid => graph.op("Sigmoid", &[&net]),
        Activation::Tanh => graph.op("Tanh", &[&net]),
        Activation::HardSwish => {
            let quarter = graph.with_float("Mul", &net, 0.25);
            let gate = graph.with_float("Add", &quarter, 0.5);
            let gate = graph.clip(&gate, 0.0, 1.0);
            graph.op("Mul", &[&net, &gate])
        }
        Activation::Prelu | Activation::TwoSlope => {
            let [below, above] =
                [0, 1].map(|side| graph.floats(&shape, layer.slopes().row(side).iter().copied().collect()));
            let is_below = graph.with_float("Less", &net, 0.0);
            let slope = graph.op("Where", &[&is_below, &below, &above]);
            graph.op("Mul", &[&net, &slope])
        }
    }
}

const DENSE: &str = r#"
/* Each neuron has its bias, and then a weight for each input. */
static inline void @_dense(const float *weights, const float *in, long inputs, float *out, long outputs) {
    for (long neuron = 0; neuron < outputs; neuron++) {
        float sum = *weights++;
        for (long input = 0; input < inputs; input++) sum += *weights++ * in[input];
        out[neuron] = sum;
    }
}
"#;

/// From the array `before` to the array `after`.
pub fn to_c(source: &mut Source, before: &str, after: &str, layer: Layer) {
    source.needs(DENSE);
    let weights = source.floats(layer.weights().iter());
    line!(source, "    @_dense({weights}, {before}, {}, {after}, {});", layer.inputs, layer.outputs);
    let net = format!("{after}[at]");
    let change = match layer.activation {
        Activation::Linear => return,
        Activation::Relu => format!("= {net} < 0.0f ? 0.0f : {net}"),
        Activation::Sigmoid => format!("= 1.0f / (1.0f + expf(-{net}))"),
        Activation::Tanh => format!("= tanhf({net})"),
        Activation::HardSwish => {
            source.needs(HELD);
            format!("*= @_held(0.25f * {net} + 0.5f, 0.0f, 1.0f)")
        }
        Activation::Prelu | Activation::TwoSlope => {
            format!("*= {}[2 * at + ({net} >= 0.0f)]", source.floats(layer.slopes().iter()))
        }
    };
    line!(source, "    for (long at = 0; at < {}; at++) {net} {change};", layer.outputs);
}
