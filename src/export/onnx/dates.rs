//! ISO 8601 dates and times taken apart inside an ONNX graph.

use super::graph::{Attribute, DOUBLE, Graph};

const ISO: &str = r"(\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?Z?)?)?";
const TIME_ALONE: &str = r"\d\d?:.*";

/// The names of one column's values.
pub struct Dates {
    pub is_gap: String,
    /// Whole days since the start of 1970.
    days: String,
    pub month: String,
    seconds: String,
}

impl Dates {
    pub fn parse(graph: &mut Graph, column: &str) -> Self {
        // The first with operators on text.
        graph.opset = 20;
        let is_gap = matches(graph, column, "(?:)");
        let is_time = matches(graph, column, TIME_ALONE);
        let [refusal, first_day, before_time] =
            ["not-a-date", "1970-01-01", "1970-01-01 "].map(|text| graph.texts(vec![text.into()]));
        let dated = graph.op("StringConcat", &[&before_time, column]);
        let text = graph.op("Where", &[&is_time, &dated, column]);
        // Any other spelling makes the cast below fail, where it might have been misread.
        let is_iso = matches(graph, &text, ISO);
        let text = graph.op("Where", &[&is_iso, &text, &refusal]);
        let text = graph.op("Where", &[&is_gap, &first_day, &text]);
        // Splitting an empty batch would give no parts to pick from, so a spare row leads.
        let axis = graph.ints(&[1], vec![0]);
        let spare = graph.op("Unsqueeze", &[&first_day, &axis]);
        let mut text = graph.op_with("Concat", &[&spare, &text], [Attribute::int("axis", 0)]);
        for separator in ["Z", "T"] {
            let [before, after] = split(graph, &text, "", separator);
            let space = graph.texts(vec![if separator == "T" { " " } else { "" }.into()]);
            let spaced = graph.op("StringConcat", &[&before, &space]);
            text = graph.op("StringConcat", &[&spaced, &after]);
        }
        let [date, time] = split(graph, &text, "", " ");
        let zero = graph.texts(vec!["0".into()]);
        let time = graph.op("StringConcat", &[&zero, &time]);
        let date = split(graph, &date, "", "-");
        let time = split(graph, &time, ":0:0", ":");
        let [from, to] = [1, i64::MAX].map(|row| graph.ints(&[1], vec![row]));
        let mut number = |part: String| {
            let numbers = graph.cast(&part, DOUBLE);
            graph.op("Slice", &[&numbers, &from, &to, &axis])
        };
        let [year, month, day] = date.map(&mut number);
        let [hour, minute, second] = time.map(&mut number);
        let terms = [graph.chain(&hour, &[("Mul", 3600.0)]), graph.chain(&minute, &[("Mul", 60.0)]), second];
        Self { is_gap, seconds: graph.sum(&terms), days: days(graph, &year, &month, &day), month }
    }

    /// In days since the start of 1970.
    pub fn value(&self, graph: &mut Graph) -> String {
        let fraction = graph.chain(&self.seconds, &[("Div", 86_400.0)]);
        graph.op("Add", &[&self.days, &fraction])
    }

    pub fn weekday(&self, graph: &mut Graph) -> String {
        weekday(graph, &self.days)
    }

    pub fn hour(&self, graph: &mut Graph) -> String {
        let seconds = graph.op("Round", &[&self.seconds]);
        graph.chain(&seconds, &[("Div", 3600.0)])
    }
}

fn matches(graph: &mut Graph, text: &str, pattern: &str) -> String {
    graph.op_with("RegexFullMatch", &[text], [Attribute::text("pattern", pattern)])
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
    let borrowed = graph.quotient(&since_march, 12.0);
    let month = graph.remainder(&since_march, 12.0);
    let year = graph.op("Add", &[year, &borrowed]);
    let fifths = graph.chain(&month, &[("Mul", 153.0), ("Add", 2.0)]);
    let centuries = graph.quotient(&year, 100.0);
    let terms = [
        graph.chain(&year, &[("Mul", 365.0), ("Sub", 719_469.0)]),
        graph.quotient(&year, 4.0),
        graph.op("Neg", &[&centuries]),
        graph.quotient(&year, 400.0),
        graph.quotient(&fifths, 5.0),
        day.into(),
    ];
    graph.sum(&terms)
}

/// From 0 for Monday, of whole days since the start of 1970.
pub fn weekday(graph: &mut Graph, days: &str) -> String {
    let since_monday = graph.chain(days, &[("Add", 3.0)]);
    graph.remainder(&since_monday, 7.0)
}

/// From 1 for January, of the same. The leap days that centuries skip are put back first.
pub fn month(graph: &mut Graph, days: &str) -> String {
    let quarters = graph.chain(days, &[("Add", 719_468.0), ("Mul", 4.0), ("Add", 3.0)]);
    let centuries = graph.quotient(&quarters, 146_097.0);
    let skipped = graph.chain(&centuries, &[("Mul", 3.0), ("Add", 3.0)]);
    let skipped = graph.quotient(&skipped, 4.0);
    let skipped = graph.chain(&skipped, &[("Mul", 4.0)]);
    let quarters = graph.op("Add", &[&quarters, &skipped]);
    let in_year = graph.remainder(&quarters, 1461.0);
    let day = graph.quotient(&in_year, 4.0);
    let fifths = graph.chain(&day, &[("Mul", 5.0), ("Add", 2.0 + 2.0 * 153.0)]);
    let since_january = graph.quotient(&fifths, 153.0);
    let since_january = graph.remainder(&since_january, 12.0);
    graph.chain(&since_january, &[("Add", 1.0)])
}
