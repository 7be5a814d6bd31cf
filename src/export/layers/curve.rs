//! Curves. Those of one shape go together, so that a wide table takes no more nodes or code than a narrow one.

use crate::{
    export::{
        c::{HELD, Source, line},
        onnx::{Attribute, Graph, INT64},
    },
    kernel::Curve,
};

/// The runs of curves that have one shape.
pub fn runs(curves: &[Curve]) -> impl Iterator<Item = &[Curve]> {
    curves.chunk_by(|a, b| a.knots.len() == b.knots.len() && a.width() == b.width())
}

pub fn to_onnx(graph: &mut Graph, inputs: &str, curves: &[Curve]) -> String {
    let count = curves.len();
    let knots = curves[0].knots.len();
    let values = graph.columns(inputs, curves.iter().map(|curve| curve.input));
    let last_axis = graph.ints(&[1], vec![2]);
    let values = graph.op("Unsqueeze", &[&values, &last_axis]);

    // The inner knots that a value has passed give its segment. No value passes the bound that ends the list.
    let inner = curves.iter().flat_map(|curve| curve.knots[1..knots - 1].iter().copied().chain([f32::NAN]));
    let inner = graph.floats(&[count, knots - 1], inner.collect());
    let passed = graph.op("GreaterOrEqual", &[&values, &inner]);
    let passed = graph.cast(&passed, INT64);
    let segment = graph.op_with("ReduceSum", &[&passed, &last_axis], [Attribute::int("keepdims", 0)]);
    let [before, after] = [0, 1].map(|side| {
        let firsts = graph.ints(&[count], (0..count).map(|curve| (curve * knots + side) as i64).collect());
        graph.op("Add", &[&segment, &firsts])
    });
    let mut segment_of = |width: usize, numbers: Vec<f32>| {
        let table = graph.floats(&[count * knots, width], numbers);
        let start = graph.op("Gather", &[&table, &before]);
        let end = graph.op("Gather", &[&table, &after]);
        let change = graph.op("Sub", &[&end, &start]);
        (start, change)
    };
    let (knot, length) = segment_of(1, curves.iter().flat_map(|curve| curve.knots.clone()).collect());
    let (start, rise) = segment_of(curves[0].width(), curves.iter().flat_map(|curve| curve.values.clone()).collect());

    let gone = graph.op("Sub", &[&values, &knot]);
    let fraction = graph.op("Div", &[&gone, &length]);
    let fraction = graph.clip(&fraction, 0.0, 1.0);
    let risen = graph.op("Mul", &[&fraction, &rise]);
    let heights = graph.op("Add", &[&start, &risen]);
    graph.op("Flatten", &[&heights])
}

const CURVE: &str = r#"
/* `knots` are followed by `width` values for each. Returns where the next values go. */
static inline float *@_curve(float x, const float *knots, long count, long width, float *next) {
    long knot = 0;
    while (knot + 2 < count && x >= knots[knot + 1]) knot++;
    const float fraction = @_held((x - knots[knot]) / (knots[knot + 1] - knots[knot]), 0.0f, 1.0f);
    const float *values = knots + count + knot * width;
    for (long at = 0; at < width; at++) *next++ = values[at] + fraction * (values[width + at] - values[at]);
    return next;
}
"#;

pub fn to_c(source: &mut Source, curves: &[Curve]) {
    source.needs(HELD);
    source.needs(CURVE);
    let places = source.places(&curves.iter().map(|curve| curve.input).collect::<Vec<_>>());
    let numbers = source.floats(curves.iter().flat_map(|curve| curve.knots.iter().chain(&curve.values)));
    let knots = curves[0].knots.len();
    let width = curves[0].width();
    let size = curves[0].parameters();
    line!(source, "    for (long at = 0; at < {}; at++)", curves.len());
    line!(source, "        next = @_curve(inputs[{places}[at]], {numbers} + {size} * at, {knots}, {width}, next);");
}
