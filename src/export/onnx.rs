//! A model as an ONNX graph. Like `predict`, it encodes in doubles and runs the network in floats.

use super::{
    graph::{Attribute, DOUBLE, FLOAT, Graph, ML_DOMAIN, STRING},
    onnx_dates::Dates,
};
use crate::{
    Model,
    data::{Asinh, Feature, Kind, Measure, Target, UNLISTED},
    kernel::{Activation, Layer},
};

const OUTPUTS: [&str; 2] = ["prediction", "probabilities"];
const GAP_CODE: i64 = UNLISTED as i64 - 1;

/// `model` has one member.
pub fn file(model: &Model) -> Vec<u8> {
    let encoding = &model.encoding;
    let network = model.front[0].leader();
    let columns: Vec<&str> = encoding.features.iter().map(|feature| feature.column.as_str()).collect();
    let mut graph = Graph::new(&columns);
    let mut parts = Vec::new();
    for feature in &encoding.features {
        // A graph has one name space, and no empty name.
        let mut name = feature.column.clone();
        while name.is_empty() || OUTPUTS.contains(&&*name) || name != feature.column && columns.contains(&&*name) {
            name.push('_');
        }
        graph.input(&name, if let Kind::Number { .. } = feature.kind { FLOAT } else { STRING });
        match feature.kind {
            Kind::Category { .. } => parts.push(categories(&mut graph, &name, feature, encoding.keep_case)),
            _ => parts.extend(amounts(&mut graph, &name, feature)),
        }
    }
    let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
    let mut values = graph.op_with("Concat", &parts, [Attribute::int("axis", 1)]);
    if let Some(places) = &network.selection {
        values = graph.gather(&values, &[places.len()], places.iter().map(|&place| place.into()).collect());
    }
    let outputs = network.layers().fold(values, |values, layer| dense(&mut graph, &values, layer));

    let mut metadata = vec![("target", encoding.target.column().to_owned())];
    match &encoding.target {
        Target::Number { offset, scale, .. } => {
            let scaled = graph.cast(&outputs, DOUBLE);
            let amount = graph.chain(&scaled, &[("Mul", *scale), ("Add", *offset)]);
            graph.output(OUTPUTS[0], &amount, DOUBLE, 1);
        }
        Target::Classes { labels, .. } => {
            let class = graph.op_with("ArgMax", &[&outputs], [Attribute::int("axis", 1)]);
            let names = graph.texts(labels.clone());
            let skews = graph.floats(&[labels.len()], model.logit_offsets[0].clone());
            let label = graph.op("Gather", &[&names, &class]);
            let upright = graph.op("Sub", &[&outputs, &skews]);
            let probabilities = graph.op("Softmax", &[&upright]);
            graph.output(OUTPUTS[0], &label, STRING, 1);
            graph.output(OUTPUTS[1], &probabilities, FLOAT, labels.len());
            metadata.push(("labels", serde_json::to_string(labels).expect("labels are text")));
        }
    }
    graph.into_file(metadata)
}

/// All the feature's inputs at once: each is on for one code, and otherwise off.
fn categories(graph: &mut Graph, column: &str, feature: &Feature, keep_case: bool) -> String {
    let vocabulary = feature.vocabulary(keep_case).into_iter();
    let (texts, codes) =
        vocabulary.map(|(text, code)| (text, if code.is_nan() { GAP_CODE } else { code as i64 })).unzip();
    let table = [
        Attribute::texts("keys_strings", texts),
        Attribute::ints("values_int64s", codes),
        Attribute::int("default_int64", UNLISTED as i64),
    ];
    let code = graph.op_with("LabelEncoder", &[column], table);
    graph.last_node().domain = ML_DOMAIN.into();

    let shape = [feature.inputs.len()];
    let wanted = feature.inputs.iter().zip(0..).map(|(input, position)| match input.measure {
        Measure::Gap => GAP_CODE,
        Measure::Other => UNLISTED as i64,
        _ => position,
    });
    let wanted = graph.ints(&shape, wanted.collect());
    let [on, off] = [1.0, 0.0]
        .map(|measure| graph.floats(&shape, feature.inputs.iter().map(|input| input.scaled(measure)).collect()));
    let is_on = graph.op("Equal", &[&code, &wanted]);
    graph.op("Where", &[&is_on, &on, &off])
}

/// Each input of a column of numbers or dates.
fn amounts(graph: &mut Graph, column: &str, feature: &Feature) -> Vec<String> {
    let dates = matches!(feature.kind, Kind::Date { .. }).then(|| Dates::parse(graph, column));
    let mut is_gap = dates.as_ref().map_or_else(|| graph.op("IsNaN", &[column]), |dates| dates.is_gap.clone());
    for &code in &feature.gap_codes {
        let code = graph.floats(&[], vec![code]);
        let is_code = graph.op("Equal", &[column, &code]);
        is_gap = graph.op("Or", &[&is_gap, &is_code]);
    }
    let inputs = feature.inputs.iter().enumerate().map(|(position, input)| {
        let present = match &dates {
            _ if input.measure == Measure::Gap => graph.double(0.0),
            Some(dates) => dates.measure(graph, &input.measure),
            None => graph.cast(column, DOUBLE),
        };
        let filled = graph.double(feature.measure(position, f64::NAN));
        let mut measure = graph.op("Where", &[&is_gap, &filled, &present]);
        if let Some(bend) = input.bend {
            measure = bent(graph, &measure, bend);
        }
        let scaled = graph.chain(&measure, &[("Sub", input.offset), ("Div", input.scale)]);
        graph.cast(&scaled, FLOAT)
    });
    inputs.collect()
}

/// ONNX Runtime has no Asinh of doubles, so this is sign(x) ln(|x| + √(x² + 1)).
fn bent(graph: &mut Graph, measure: &str, Asinh { centre, width }: Asinh) -> String {
    let x = graph.chain(measure, &[("Sub", centre), ("Div", width)]);
    let sign = graph.op("Sign", &[&x]);
    let size = graph.op("Abs", &[&x]);
    let square = graph.op("Mul", &[&x, &x]);
    let radicand = graph.chain(&square, &[("Add", 1.0)]);
    let root = graph.op("Sqrt", &[&radicand]);
    let sum = graph.op("Add", &[&size, &root]);
    let logarithm = graph.op("Log", &[&sum]);
    graph.op("Mul", &[&sign, &logarithm])
}

fn dense(graph: &mut Graph, values: &str, layer: Layer) -> String {
    let all = layer.weights();
    let shape = [layer.outputs];
    let weights = graph.floats(&[layer.outputs, layer.inputs], all.rows(1, layer.inputs).iter().copied().collect());
    let biases = graph.floats(&shape, all.row(0).iter().copied().collect());
    let net = graph.op_with("Gemm", &[values, &weights, &biases], [Attribute::int("transB", 1)]);
    match layer.activation {
        Activation::Linear | Activation::HardSwish => net,
        Activation::Relu => graph.op("Relu", &[&net]),
        Activation::Sigmoid => graph.op("Sigmoid", &[&net]),
        Activation::Tanh => graph.op("Tanh", &[&net]),
        Activation::Prelu | Activation::TwoSlope => {
            let [below, above] =
                [0, 1].map(|side| graph.floats(&shape, layer.slopes().row(side).iter().copied().collect()));
            let zero = graph.floats(&[], vec![0.0]);
            let is_below = graph.op("Less", &[&net, &zero]);
            let slope = graph.op("Where", &[&is_below, &below, &above]);
            graph.op("Mul", &[&net, &slope])
        }
    }
}
