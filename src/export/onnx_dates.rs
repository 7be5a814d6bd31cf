//! ISO 8601 dates taken apart inside an ONNX graph.

use super::graph::{Attribute, DOUBLE, Graph};
use crate::data::Measure;

const ISO: &str = r"(\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?)?";

/// The names of one column's values.
pub struct Dates {
    pub is_gap: String,
    /// Whole days since the start of 1970.
    days: String,
    month: String,
    seconds: String,
}

impl Dates {
    pub fn parse(graph: &mut Graph, column: &str) -> Self {
        // The first with operators on text.
        graph.opset = 20;
        let [is_gap, is_iso] = ["(?:)", ISO]
            .map(|pattern| graph.op_with("RegexFullMatch", &[column], [Attribute::text("pattern", pattern)]));
        // Any other spelling makes the cast below fail, where it might have been misread.
        let [refusal, any] = ["not-a-date", "1970-01-01"].map(|text| graph.texts(vec![text.into()]));
        let text = graph.op("Where", &[&is_iso, column, &refusal]);
        let mut text = graph.op("Where", &[&is_gap, &any, &text]);
        for separator in ["Z", "T"] {
            let [before, after] = split(graph, &text, "", separator);
            let space = graph.texts(vec![if separator == "T" { " " } else { "" }.into()]);
            let spaced = graph.op("StringConcat", &[&before, &space]);
            text = graph.op("StringConcat", &[&spaced, &after]);
        }
        let [date, time] = split(graph, &text, "", " ");
        let zero = graph.texts(vec!["0".into()]);
        let time = graph.op("StringConcat", &[&zero, &time]);
        let [year, month, day] = split(graph, &date, "", "-").map(|part| graph.cast(&part, DOUBLE));
        let [hour, minute, second] = split(graph, &time, ":0:0", ":").map(|part| graph.cast(&part, DOUBLE));
        let terms = [graph.chain(&hour, &[("Mul", 3600.0)]), graph.chain(&minute, &[("Mul", 60.0)]), second];
        Self { is_gap, seconds: sum(graph, terms), days: days(graph, &year, &month, &day), month }
    }

    pub fn measure(&self, graph: &mut Graph, measure: &Measure) -> String {
        match measure {
            Measure::Month => self.month.clone(),
            Measure::Weekday => {
                let since_monday = graph.chain(&self.days, &[("Add", 3.0)]);
                remainder(graph, &since_monday, 7.0)
            }
            Measure::Hour => {
                let seconds = graph.op("Round", &[&self.seconds]);
                graph.chain(&seconds, &[("Div", 3600.0)])
            }
            _ => {
                let fraction = graph.chain(&self.seconds, &[("Div", 86_400.0)]);
                graph.op("Add", &[&self.days, &fraction])
            }
        }
    }
}

/// The first parts of `text` and then `padding`. Those that it lacks are empty.
fn split<const N: usize>(graph: &mut Graph, text: &str, padding: &str, separator: &str) -> [String; N] {
    let ending = graph.texts(vec![padding.to_owned() + &separator.repeat(N) + "end"]);
    let padded = graph.op("StringConcat", &[text, &ending]);
    let parts = graph.op_with("StringSplit", &[&padded], [Attribute::text("delimiter", separator)]);
    let counts = graph.fresh_name();
    graph.last_node().output.push(counts);
    std::array::from_fn(|place| graph.gather(&parts, &[], vec![place as i64]))
}

/// In years that begin in March, the leap day comes last and the months' lengths follow a line.
fn days(graph: &mut Graph, year: &str, month: &str, day: &str) -> String {
    let since_march = graph.chain(month, &[("Sub", 3.0)]);
    let borrowed = quotient(graph, &since_march, 12.0);
    let month = remainder(graph, &since_march, 12.0);
    let year = graph.op("Add", &[year, &borrowed]);
    let fifths = graph.chain(&month, &[("Mul", 153.0), ("Add", 2.0)]);
    let centuries = quotient(graph, &year, 100.0);
    let terms = [
        graph.chain(&year, &[("Mul", 365.0), ("Sub", 719_469.0)]),
        quotient(graph, &year, 4.0),
        graph.op("Neg", &[&centuries]),
        quotient(graph, &year, 400.0),
        quotient(graph, &fifths, 5.0),
        day.into(),
    ];
    sum(graph, terms)
}

fn quotient(graph: &mut Graph, value: &str, divisor: f64) -> String {
    let ratio = graph.chain(value, &[("Div", divisor)]);
    graph.op("Floor", &[&ratio])
}

fn remainder(graph: &mut Graph, value: &str, divisor: f64) -> String {
    let times = quotient(graph, value, divisor);
    let whole = graph.chain(&times, &[("Mul", divisor)]);
    graph.op("Sub", &[value, &whole])
}

fn sum<const N: usize>(graph: &mut Graph, terms: [String; N]) -> String {
    graph.op("Sum", &terms.each_ref().map(String::as_str))
}
