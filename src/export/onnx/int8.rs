//! A member that was trained for integers, as a graph that computes the same integers. Doubles hold them exactly.

use super::{
    graph::{Attribute, DOUBLE, FLOAT, Graph, INT64},
    inputs::Column,
};
use crate::int8::{
    self, Amount, Bend, Bounds, Channel, Dense, EXP2_SERIES, FLAG_ON, Form, GAP, HELD_STEP, IntegerNetwork, LOG_BITS,
    LOGIT_STEPS, MOST_ACTIVATION, Part, Quantised, Shape, TABLE_STEP, Transfer,
};

/// A regression's answer as a double, or each class's output as a float.
pub fn outputs(graph: &mut Graph, columns: &[Column], quantised: &Quantised) -> String {
    let integers: Vec<_> =
        columns.iter().zip(&quantised.columns).map(|(read, own)| integer(graph, read, own)).collect();
    let outputs: Vec<_> = quantised.networks.iter().map(|own| network(graph, &integers, own)).collect();
    let mut sums = graph.sum(&outputs);
    if let Some(unit) = quantised.answer {
        return graph.chain(&sums, &[("Div", unit.factor), ("Add", unit.origin)]);
    }
    if quantised.outputs() == 1 {
        let first = graph.chain(&sums, &[("Mul", 0.0)]);
        sums = graph.side_by_side(&[first, sums]);
    }
    let logits = graph.chain(&sums, &[("Div", LOGIT_STEPS.into())]);
    graph.cast(&logits, FLOAT)
}

fn integer(graph: &mut Graph, read: &Column, column: &int8::Column) -> String {
    let raised = graph.chain(&read.value, &[("Sub", column.unit.origin), ("Mul", column.unit.factor), ("Add", 0.5)]);
    let rounded = graph.op("Floor", &[&raised]);
    let rounded = held(graph, &rounded, -i32::MAX, i32::MAX);
    let gap = graph.double(GAP.into());
    column.gap_codes.iter().fold(graph.op("Where", &[&read.is_gap, &gap, &rounded]), |integer, &code| {
        let is_code = graph.chain(&integer, &[("Equal", code.into())]);
        graph.op("Where", &[&is_code, &gap, &integer])
    })
}

fn network(graph: &mut Graph, integers: &[String], network: &IntegerNetwork) -> String {
    let channels: Vec<_> = network.channels.iter().map(|own| channel(graph, integers, own)).collect();
    let values = graph.side_by_side(&channels);
    let outputs = network.layers.iter().fold(values, |values, layer| dense(graph, &values, layer));
    let Some(Bounds { gain, base, range, low }) = network.bounds else { return outputs };
    let grown = if gain == 0 { exp2(graph, &outputs) } else { graph.chain(&outputs, &[("Mul", gain.into())]) };
    let raised = graph.chain(&grown, &[("Add", base.into())]);
    let bounded = held(graph, &raised, 0, range);
    graph.chain(&bounded, &[("Add", low.into())])
}

fn channel(graph: &mut Graph, integers: &[String], channel: &Channel) -> String {
    let integer = &integers[channel.column as usize];
    match &channel.form {
        Form::Flag(wanted) => {
            let is_on = graph.chain(integer, &[("Equal", (*wanted).into())]);
            let is_on = graph.cast(&is_on, DOUBLE);
            graph.chain(&is_on, &[("Mul", FLAG_ON.into())])
        }
        Form::Lookup(values) => {
            let code = held(graph, integer, 0, values.len() as i32 - 1);
            look_up(graph, &code, values.iter().map(|&value| i32::from(value) * TABLE_STEP))
        }
        Form::Amount(own) => amount(graph, integer, own),
    }
}

fn amount(graph: &mut Graph, integer: &str, amount: &Amount) -> String {
    let read = amount.part.map_or_else(|| integer.into(), |own| part(graph, integer, own));
    let shifted = graph.quotient(&read, libm::ldexp(1.0, amount.shift.into()));
    let centred = graph.chain(&shifted, &[("Sub", amount.centre.into())]);
    let is_gap = graph.chain(integer, &[("Equal", GAP.into())]);
    let zero = graph.double(0.0);
    let steps = graph.op("Where", &[&is_gap, &zero, &centred]);
    let steps = amount.bend.into_iter().fold(steps, |steps, bend| bent(graph, &steps, bend));
    match &amount.shape {
        &Shape::Held { low, high } => held(graph, &steps, i32::from(low) * HELD_STEP, i32::from(high) * HELD_STEP),
        Shape::Curve { start, shift, lengths, heights } => {
            let lengths: Vec<_> = lengths.iter().map(|&length| i32::from(length) << shift).collect();
            curve(graph, &steps, *start, &lengths, heights)
        }
    }
}

fn part(graph: &mut Graph, minutes: &str, part: Part) -> String {
    let days = graph.quotient(minutes, 1440.0);
    let value = match part {
        Part::Minute => graph.remainder(minutes, 1440.0),
        Part::Weekday => super::dates::weekday(graph, &days),
        Part::Month => super::dates::month(graph, &days),
    };
    graph.chain(&value, &[("Mul", part.stretch().into())])
}

fn bent(graph: &mut Graph, steps: &str, bend: Bend) -> String {
    let steps = graph.chain(steps, &[("Add", bend.offset.into())]);
    let size = graph.op("Abs", &[&steps]);
    let (size, mut log) = within_bits(graph, &size, 15, 17);
    let width = look_up(graph, &log, (0..=17).map(|shift| (bend.usable_width() >> shift) as i32));
    let squares = [&size, &width].map(|side| graph.op("Mul", &[side, side]));
    let radicand = graph.sum(&squares);
    let root = graph.op("Sqrt", &[&radicand]);
    let root = graph.op("Floor", &[&root]);
    let sum = graph.op("Add", &[&size, &root]);
    let mut size = graph.chain(&sum, &[("Mul", 32.0)]);
    for _ in 0..=LOG_BITS {
        let (mantissa, halvings) = within_bits(graph, &size, 16, 6);
        let square = graph.op("Mul", &[&mantissa, &mantissa]);
        size = graph.quotient(&square, 32_768.0);
        let counted = graph.op("Add", &[&log, &halvings]);
        log = graph.chain(&counted, &[("Mul", 2.0)]);
    }
    let log = graph.chain(&log, &[("Div", 2.0), ("Sub", bend.log_at_zero().into())]);
    let sign = graph.op("Sign", &[&steps]);
    graph.op("Mul", &[&sign, &log])
}

/// `size` halved until it has at most `bits` bits, and how often that was, which is at most `most`.
fn within_bits(graph: &mut Graph, size: &str, bits: i32, most: i32) -> (String, String) {
    let halvings = passed(graph, size, (bits..bits + most).map(|bit| libm::ldexp(1.0, bit)).collect());
    let divisor = look_up(graph, &halvings, (0..=most).map(|shift| 1 << shift));
    (floor_of_ratio(graph, size, &divisor), halvings)
}

fn curve(graph: &mut Graph, steps: &str, start: i32, lengths: &[i32], heights: &[i8]) -> String {
    let mut knots = vec![start];
    lengths.iter().for_each(|length| knots.push(knots[knots.len() - 1] + length));
    let steps = held(graph, steps, start, knots[lengths.len()]);
    let count = passed(graph, &steps, knots.iter().copied().map(f64::from).collect());
    let segment = graph.chain(&count, &[("Sub", 1.0)]);
    let knot = look_up(graph, &segment, knots);
    let length = look_up(graph, &segment, lengths.iter().copied().chain([1]));
    let rise =
        look_up(graph, &segment, heights.windows(2).map(|pair| i32::from(pair[1]) - i32::from(pair[0])).chain([0]));
    let height = look_up(graph, &segment, heights.iter().map(|&height| i32::from(height) * TABLE_STEP));

    let gone = graph.op("Sub", &[&steps, &knot]);
    let gone = graph.chain(&gone, &[("Mul", 256.0)]);
    let fraction = floor_of_ratio(graph, &gone, &length);
    let risen = graph.op("Mul", &[&rise, &fraction]);
    let risen = graph.quotient(&risen, 16.0);
    graph.op("Add", &[&height, &risen])
}

fn dense(graph: &mut Graph, values: &str, layer: &Dense) -> String {
    let outputs = layer.biases.len();
    let weights = layer.weights.iter().copied().map(f64::from).collect();
    let weights = graph.doubles(&[outputs, layer.weights.len() / outputs], weights);
    let weights = graph.op("Transpose", &[&weights]);
    let sums = graph.op("MatMul", &[values, &weights]);
    let divisors =
        graph.doubles(&[outputs], layer.shifts.iter().map(|&shift| libm::ldexp(1.0, shift.into())).collect());
    let shifted = floor_of_ratio(graph, &sums, &divisors);
    let biases = graph.doubles(&[outputs], layer.biases.iter().copied().map(f64::from).collect());
    let net = graph.op("Add", &[&shifted, &biases]);
    let mut bounded = |low| held(graph, &net, low, MOST_ACTIVATION);
    match layer.transfer {
        Transfer::Output => net,
        Transfer::Relu => bounded(0),
        Transfer::HardSwish => {
            let net = bounded(-MOST_ACTIVATION);
            let gate = graph.chain(&net, &[("Add", 1024.0)]);
            let gate = held(graph, &gate, 0, 2048);
            let product = graph.op("Mul", &[&net, &gate]);
            graph.quotient(&product, 2048.0)
        }
        Transfer::Slopes => {
            let net = bounded(-MOST_ACTIVATION);
            let [below, above] = [0, 1]
                .map(|side| graph.doubles(&[outputs], layer.slopes.iter().map(|slopes| slopes[side].into()).collect()));
            let is_below = graph.chain(&net, &[("Less", 0.0)]);
            let slope = graph.op("Where", &[&is_below, &below, &above]);
            let product = graph.op("Mul", &[&net, &slope]);
            graph.quotient(&product, 4096.0)
        }
        Transfer::Sigmoid => {
            let net = bounded(-MOST_ACTIVATION);
            let exponent = graph.chain(&net, &[("Mul", -8.0), ("Add", 49_152.0)]);
            let power = exp2(graph, &exponent);
            let divisor = graph.chain(&power, &[("Add", 4096.0)]);
            let dividend = graph.double(f64::from(1 << 24));
            floor_of_ratio(graph, &dividend, &divisor)
        }
    }
}

fn exp2(graph: &mut Graph, exponent: &str) -> String {
    let exponent = held(graph, exponent, 0, 30 << 12);
    let fraction = graph.remainder(&exponent, 4096.0);
    let series = EXP2_SERIES.iter().fold(graph.double(0.0), |sum, &coefficient| {
        let sum = graph.chain(&sum, &[("Add", coefficient.into())]);
        let product = graph.op("Mul", &[&sum, &fraction]);
        graph.quotient(&product, 4096.0)
    });
    let mantissa = graph.chain(&series, &[("Add", 32_768.0), ("Mul", 32_768.0)]);
    let whole = graph.quotient(&exponent, 4096.0);
    let divisor = look_up(graph, &whole, (0..=30).rev().map(|shift| 1 << shift));
    floor_of_ratio(graph, &mantissa, &divisor)
}

/// How many of `thresholds` a value has reached.
fn passed(graph: &mut Graph, value: &str, thresholds: Vec<f64>) -> String {
    let thresholds = graph.doubles(&[thresholds.len()], thresholds);
    let passed = graph.op("GreaterOrEqual", &[value, &thresholds]);
    let passed = graph.cast(&passed, DOUBLE);
    let axis = graph.ints(&[1], vec![1]);
    graph.op_with("ReduceSum", &[&passed, &axis], [Attribute::int("keepdims", 1)])
}

fn look_up(graph: &mut Graph, place: &str, table: impl IntoIterator<Item = i32>) -> String {
    let table: Vec<_> = table.into_iter().map(f64::from).collect();
    let table = graph.doubles(&[table.len()], table);
    let place = graph.cast(place, INT64);
    graph.op("Gather", &[&table, &place])
}

fn held(graph: &mut Graph, value: &str, low: i32, high: i32) -> String {
    graph.chain(value, &[("Max", low.into()), ("Min", high.into())])
}

fn floor_of_ratio(graph: &mut Graph, dividend: &str, divisor: &str) -> String {
    let ratio = graph.op("Div", &[dividend, divisor]);
    graph.op("Floor", &[&ratio])
}
