//! A linear or very small network written out in the user's units, with the scaling folded into its weights.

use serde::Serialize;

use super::probe::Probe;
use crate::{
    data::{Feature, Input, Kind, Measure, Target, decimal, rounded},
    kernel::{Activation, Curve, Ensemble, Layer, Lookup, Network},
};

/// Beyond this, only a linear network is still easier to read as a formula than as plots.
const MOST_PARAMETERS: usize = 100;
const DIGITS: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Formula {
    /// Each may use those before it.
    pub equations: Vec<Equation>,
    /// What its notation means, and the limits within which it holds.
    pub notes: Vec<String>,
}

/// `name = function(intercept + terms)`
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Equation {
    pub name: String,
    /// With `#` in place of the sum, such as `max(0, #)`.
    pub function: String,
    pub intercept: f64,
    pub terms: Vec<Term>,
    /// The whole of it on one line.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Term {
    pub coefficient: f64,
    /// A column's name, an expression of one column, or the name of an earlier equation.
    pub of: String,
}

#[derive(Clone, Default)]
struct Sum {
    constant: f64,
    terms: Vec<Term>,
}

pub(super) fn suits(member: &Ensemble) -> bool {
    member.lone().is_some_and(|network| {
        let is_linear = network.hidden_widths().is_empty() && network.curves.is_empty();
        is_linear || network.parameters() <= MOST_PARAMETERS
    })
}

impl Formula {
    pub(super) fn of(probe: &Probe) -> Option<Self> {
        let network = probe.ensemble.lone().filter(|_| suits(&probe.ensemble))?;
        let inputs: Vec<_> = probe.encoding.each_input().collect();
        let mut values = first_values(network, &inputs);
        let mut equations = Vec::new();
        // A hidden neuron must not take a column's name.
        let mut prefix = String::from("h");
        while inputs.iter().any(|(feature, _)| feature.column.strip_prefix(&prefix).is_some_and(is_whole_number)) {
            prefix += "h";
        }
        let mut layers = network.layers();
        let last = layers.next_back()?;
        for layer in layers {
            let sums = nets(&layer, &values);
            values.clear();
            for (neuron, sum) in sums.into_iter().enumerate() {
                let name = format!("{prefix}{}", equations.len() + 1);
                values.push(Sum::of(0.0, 1.0, name.clone()));
                equations.push(Equation::new(name, activation(&layer, neuron), sum));
            }
        }
        let sums = nets(&last, &values);
        match &probe.encoding.target {
            Target::Number { column, offset, scale } => {
                equations.push(number(column, *offset, *scale, network, &last, &sums[0]));
            }
            Target::Classes { labels, .. } => equations.extend(classes(labels, &probe.logit_offsets, sums)),
        }
        let notes = notes(&equations, network, probe);
        Some(Self { equations, notes })
    }
}

impl Equation {
    fn new(name: String, function: String, Sum { constant, terms }: Sum) -> Self {
        let mut equation = Self { name, function, intercept: constant, terms, text: String::new() };
        equation.text = equation.pieces().join(" ");
        equation
    }

    /// Its text in parts, between which a line may break.
    pub fn pieces(&self) -> Vec<String> {
        let (before, after) = self.function.split_once('#').unwrap_or_default();
        let mut pieces = vec![format!("{} = {before}{}", self.name, decimal(self.intercept, DIGITS))];
        let term = |term: &Term| format!("{} * {}", signed(term.coefficient, DIGITS), term.of);
        pieces.extend(self.terms.iter().map(term));
        pieces.last_mut().expect("the intercept is a piece").push_str(after);
        pieces
    }
}

impl Sum {
    fn of(constant: f64, coefficient: f64, of: String) -> Self {
        Self { constant, terms: vec![Term { coefficient, of }] }
    }

    fn add(&mut self, factor: f64, other: &Self) {
        self.constant += factor * other.constant;
        let earlier = self.terms.len();
        for (place, Term { coefficient, of }) in other.terms.iter().enumerate() {
            // Sums over the same terms list them in the same order, which saves a search among thousands of categories.
            let own = &mut self.terms[..earlier];
            let found = own.get(place).filter(|term| term.of == *of).map(|_| place);
            match found.or_else(|| own.iter().position(|term| term.of == *of)) {
                Some(found) => own[found].coefficient += factor * coefficient,
                None if factor * coefficient == 0.0 => {}
                None => self.terms.push(Term { coefficient: factor * coefficient, of: of.clone() }),
            }
        }
    }
}

/// What the first dense layer receives.
fn first_values(network: &Network, inputs: &[(&Feature, &Input)]) -> Vec<Sum> {
    let mut values: Vec<_> = passed_inputs(network).map(|place| scaled(inputs[place].0, inputs[place].1)).collect();
    for curve in &network.curves {
        let (feature, input) = inputs[curve.input as usize];
        values.extend((0..curve.width()).map(|place| interpolated(curve, place, feature, input)));
    }
    for lookup in &network.lookups {
        values.extend((0..lookup.width).map(|place| looked_up(lookup, place, inputs[lookup.input as usize].0)));
    }
    values
}

/// The places of the inputs that pass as they are.
fn passed_inputs(network: &Network) -> impl Iterator<Item = usize> {
    let count = network.selection.as_ref().map_or(network.inputs(), |selection| selection.len());
    network.sources().take(count).map(|place| place as usize)
}

fn scaled(feature: &Feature, input: &Input) -> Sum {
    // Otherwise the intercept and the term would be huge, and their rounding would swamp their difference.
    if input.offset.abs() > 100.0 * input.scale {
        let digits = libm::log10(input.offset.abs() / input.scale) as usize + 1;
        let centre = rounded(input.offset, digits.min(16));
        let centred = format!("({} {})", bent(feature, input), signed(-centre, 16));
        return Sum::of((centre - input.offset) / input.scale, 1.0 / input.scale, centred);
    }
    Sum::of(-input.offset / input.scale, 1.0 / input.scale, bent(feature, input))
}

fn interpolated(curve: &Curve, place: usize, feature: &Feature, input: &Input) -> Sum {
    let list = |numbers: Vec<String>| numbers.join(", ");
    let digits = DIGITS + libm::log10(1.0 + input.offset.abs() / input.scale) as usize;
    let knots = curve.knots.iter().map(|&knot| decimal(input.offset + input.scale * f64::from(knot), digits.min(16)));
    let values = curve.values[place..].iter().step_by(curve.width()).map(|&value| decimal(value.into(), DIGITS));
    let of = format!("interp({}, [{}], [{}])", bent(feature, input), list(knots.collect()), list(values.collect()));
    Sum::of(0.0, 1.0, of)
}

/// The commonest category goes into the constant, as it does where each category has an input.
fn looked_up(lookup: &Lookup, place: usize, feature: &Feature) -> Sum {
    let value = |code: usize| f64::from(lookup.values[code.min(lookup.codes() - 1) * lookup.width + place]);
    let baseline = Measure::FIRST_LISTED_CODE - 1;
    let listed = feature.inputs[0].measure.categories().iter().cloned().map(Measure::Is);
    let measures =
        (Measure::FIRST_LISTED_CODE..).zip(listed).chain([(0, Measure::Gap), (Measure::UNLISTED_CODE, Measure::Other)]);
    let term = |(code, measure)| Term { coefficient: value(code) - value(baseline), of: measured(feature, &measure) };
    Sum { constant: value(baseline), terms: measures.map(term).collect() }
}

fn bent(feature: &Feature, input: &Input) -> String {
    let measure = measured(feature, &input.measure);
    match input.bend {
        Some(bend) => format!("asinh(({measure} {}) / {})", signed(-bend.centre, 12), decimal(bend.width, DIGITS)),
        None => measure,
    }
}

fn measured(feature: &Feature, measure: &Measure) -> String {
    let column = name(&feature.column);
    match measure {
        Measure::Value if matches!(feature.kind, Kind::Date { .. }) => format!("days({column})"),
        Measure::Value | Measure::Code(_) => column,
        Measure::Month => format!("month({column})"),
        Measure::Weekday => format!("weekday({column})"),
        Measure::Hour => format!("hour({column})"),
        Measure::Gap => format!("is_gap({column})"),
        Measure::Other => format!("is_rare({column})"),
        Measure::Is(category) => format!("({column} == {:?})", feature.spelled(category)),
    }
}

/// In backquotes unless it is one plain word.
fn name(column: &str) -> String {
    let is_word = column.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if is_word && !column.starts_with(char::is_numeric) { column.into() } else { format!("`{column}`") }
}

fn is_whole_number(text: &str) -> bool {
    text.parse::<usize>().is_ok()
}

/// Such as `- 2.5`.
fn signed(value: f64, digits: usize) -> String {
    format!("{} {}", if value < 0.0 { '-' } else { '+' }, decimal(value.abs(), digits))
}

/// Each neuron's net input.
fn nets(layer: &Layer, values: &[Sum]) -> Vec<Sum> {
    let weights = layer.weights();
    let net = |neuron: usize| {
        let mut net = Sum { constant: weights[(0, neuron)].into(), terms: Vec::new() };
        values.iter().zip(1..).for_each(|(value, place)| net.add(weights[(place, neuron)].into(), value));
        net
    };
    (0..layer.outputs).map(net).collect()
}

fn activation(layer: &Layer, neuron: usize) -> String {
    match layer.activation {
        Activation::Linear => "#".into(),
        Activation::Relu => "max(0, #)".into(),
        Activation::Sigmoid => "sigmoid(#)".into(),
        Activation::Tanh => "tanh(#)".into(),
        Activation::HardSwish => "swish(#)".into(),
        Activation::Prelu | Activation::TwoSlope => {
            let [below, above] = [0, 1].map(|side| decimal(layer.slopes()[(side, neuron)].into(), DIGITS));
            format!("slopes(#, {below}, {above})")
        }
    }
}

fn number(column: &str, offset: f64, scale: f64, network: &Network, last: &Layer, net: &Sum) -> Equation {
    let outer =
        |offset: f64, scale: f64, inner: &str| format!("{} {} * {inner}", decimal(offset, 12), signed(scale, DIGITS));
    let function = match network.link.and_then(|link| link.exponential) {
        // Its floor is the target's zero.
        Some(exponential) => format!("{} * exp(#)", decimal(scale * f64::from(exponential.unit), DIGITS)),
        None if last.activation != Activation::Linear => outer(offset, scale, &activation(last, 0)),
        None => {
            let mut answer = Sum { constant: offset, terms: Vec::new() };
            answer.add(scale, net);
            return Equation::new(name(column), "#".into(), answer);
        }
    };
    Equation::new(name(column), function, net.clone())
}

fn classes(labels: &[String], logit_offsets: &[f32], mut scores: Vec<Sum>) -> Vec<Equation> {
    scores.iter_mut().zip(logit_offsets).for_each(|(score, &offset)| score.constant -= f64::from(offset));
    if let [first, second] = &mut scores[..] {
        second.add(-1.0, first);
        return vec![Equation::new(format!("probability({:?})", labels[1]), "sigmoid(#)".into(), second.clone())];
    }
    labels
        .iter()
        .zip(scores)
        .map(|(label, score)| Equation::new(format!("score({label:?})"), "#".into(), score))
        .collect()
}

fn notes(equations: &[Equation], network: &Network, probe: &Probe) -> Vec<String> {
    const NOTATION: [(&str, &str); 11] = [
        ("score(", "A class's probability is exp(its score), divided by the sum of that over all classes."),
        ("sigmoid(", "sigmoid(s) is 1 / (1 + exp(-s))."),
        ("swish(", "swish(s) is s * min(1, max(0, s / 4 + 0.5))."),
        ("slopes(", "slopes(s, a, b) is a * s below zero, and b * s above."),
        ("interp(", "interp(x, xs, ys) runs straight from point to point, and is flat beyond the ends."),
        (" == ", "A comparison is 1 if it holds, and otherwise 0."),
        ("is_gap(", "is_gap(c) is 1 for a gap, and otherwise 0."),
        ("is_rare(", "is_rare(c) is 1 for a category that training saw seldom or never, and otherwise 0."),
        ("days(", "days(d) counts from the start of 1970."),
        ("month(", "month(d) runs from 1 to 12."),
        ("weekday(", "weekday(d) runs from 0 for Monday."),
    ];
    let used = NOTATION.iter().filter(|(mark, _)| equations.iter().any(|equation| equation.text.contains(mark)));
    let mut notes: Vec<_> = used.map(|(_, note)| (*note).to_owned()).collect();

    let inputs: Vec<_> = probe.encoding.each_input().collect();
    let amounts =
        passed_inputs(network).map(|place| inputs[place]).filter(|(_, input)| input.measure == Measure::Value);
    let limits = amounts.filter_map(|(feature, input)| {
        let limit = network.input_limit?;
        let digits = 3 + libm::log10(1.0 + input.offset.abs() / input.scale) as usize;
        let [low, high] = [-limit, limit].map(|end| feature.written(rounded(input.unscaled(end), digits.min(16))));
        Some(format!("{} from {low} to {high}", name(&feature.column)))
    });
    let limits: Vec<_> = limits.collect();
    if !limits.is_empty() {
        notes.push(format!("A value counts as the nearest one in its limits: {}.", limits.join(", ")));
    }
    if let (Some(link), &Target::Number { offset, scale, .. }) = (network.link, &probe.encoding.target) {
        let target = Input { measure: Measure::Value, bend: None, offset, scale };
        let in_units = |end: f32| if target.unscaled(end).abs() < 1e-6 * scale { 0.0 } else { target.unscaled(end) };
        let [low, high] = [link.low, link.high].map(|end| decimal(in_units(end), DIGITS));
        notes.push(format!("The answer is held between {low} and {high}."));
    }
    if probe.quantised.is_some() {
        notes.push("The member itself computes in integers, which moves its answers a little.".into());
    }
    notes
}
