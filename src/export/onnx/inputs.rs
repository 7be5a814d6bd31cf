//! From the graph's raw columns to the networks' inputs.

use super::{
    dates::Dates,
    graph::{Attribute, DOUBLE, FLOAT, Graph, ML_DOMAIN, STRING},
};
use crate::{
    data::{Asinh, Feature, Formula, Reading, UNLISTED},
    export::columns::{GAP_CODE, Passed, codes},
};

/// The names of what has been read from one column.
pub struct Column {
    pub is_gap: String,
    /// The number, the date in days, or the category's code, as a double.
    pub value: String,
    dates: Option<Dates>,
}

impl Column {
    /// Adds the graph's input `name`, and reads it.
    pub fn declare(graph: &mut Graph, name: &str, feature: &Feature, keep_case: bool) -> Self {
        match Passed::of(feature) {
            Passed::Float => Self::numbers(graph, name, FLOAT, &feature.gap_codes),
            Passed::Double => Self::numbers(graph, name, DOUBLE, &feature.gap_codes),
            Passed::Text => Self::categories(graph, name, feature, keep_case),
            Passed::Date => {
                graph.input(name, STRING);
                let dates = Dates::parse(graph, name);
                Self { is_gap: dates.is_gap.clone(), value: dates.value(graph), dates: Some(dates) }
            }
        }
    }

    fn numbers(graph: &mut Graph, name: &str, element: i32, gap_codes: &[f32]) -> Self {
        graph.input(name, element);
        let mut is_gap = graph.op("IsNaN", &[name]);
        for &code in gap_codes {
            let single = graph.cast(name, FLOAT);
            let is_code = graph.with_float("Equal", &single, code);
            is_gap = graph.op("Or", &[&is_gap, &is_code]);
        }
        Self { is_gap, value: graph.cast(name, DOUBLE), dates: None }
    }

    fn categories(graph: &mut Graph, name: &str, feature: &Feature, keep_case: bool) -> Self {
        graph.input(name, STRING);
        let (texts, codes) = codes(feature, keep_case).into_iter().map(|(text, code)| (text, i64::from(code))).unzip();
        let table = [
            Attribute::texts("keys_strings", texts),
            Attribute::ints("values_int64s", codes),
            Attribute::int("default_int64", UNLISTED as i64),
        ];
        let code = graph.op_with("LabelEncoder", &[name], table);
        graph.last_node().domain = ML_DOMAIN.into();
        let value = graph.cast(&code, DOUBLE);
        Self { is_gap: graph.chain(&value, &[("Equal", GAP_CODE.into())]), value, dates: None }
    }

    /// Matrices of floats that, side by side, are the feature's inputs.
    pub fn inputs(&self, graph: &mut Graph, feature: &Feature) -> Vec<String> {
        let formulas: Vec<_> = feature.formulas().collect();
        let runs = formulas.chunk_by(|a, b| code_of(a).and(code_of(b)).is_some());
        runs.map(|run| if code_of(&run[0]).is_some() { self.flags(graph, run) } else { self.input(graph, &run[0]) })
            .collect()
    }

    /// Many categories at once: each input is on for one code, and otherwise off.
    fn flags(&self, graph: &mut Graph, formulas: &[Formula]) -> String {
        let shape = [formulas.len()];
        let codes = graph.doubles(&shape, formulas.iter().filter_map(code_of).collect());
        let [on, off] = [1.0, 0.0]
            .map(|reading| graph.floats(&shape, formulas.iter().map(|formula| formula.scaled(reading)).collect()));
        let is_on = graph.op("Equal", &[&self.value, &codes]);
        graph.op("Where", &[&is_on, &on, &off])
    }

    fn input(&self, graph: &mut Graph, formula: &Formula) -> String {
        let present = match (formula.reading, &self.dates) {
            (Reading::Plus(addend), _) => graph.chain(&self.value, &[("Add", addend)]),
            (Reading::Month, Some(dates)) => dates.month.clone(),
            (Reading::Weekday, Some(dates)) => dates.weekday(graph),
            (Reading::Hour, Some(dates)) => dates.hour(graph),
            _ => graph.double(0.0),
        };
        let gap = graph.double(formula.gap);
        let mut reading = graph.op("Where", &[&self.is_gap, &gap, &present]);
        if let Some(bend) = formula.bend {
            reading = bent(graph, &reading, bend);
        }
        let scaled = graph.chain(&reading, &[("Sub", formula.offset), ("Div", formula.scale)]);
        graph.cast(&scaled, FLOAT)
    }
}

fn code_of(formula: &Formula) -> Option<f64> {
    if let Reading::Equals(code) = formula.reading { Some(code) } else { None }
}

/// ONNX Runtime has no Asinh of doubles, so this is sign(x) ln(|x| + √(x² + 1)).
fn bent(graph: &mut Graph, reading: &str, Asinh { centre, width }: Asinh) -> String {
    let x = graph.chain(reading, &[("Sub", centre), ("Div", width)]);
    let sign = graph.op("Sign", &[&x]);
    let size = graph.op("Abs", &[&x]);
    let square = graph.op("Mul", &[&x, &x]);
    let radicand = graph.chain(&square, &[("Add", 1.0)]);
    let root = graph.op("Sqrt", &[&radicand]);
    let sum = graph.op("Add", &[&size, &root]);
    let logarithm = graph.op("Log", &[&sum]);
    graph.op("Mul", &[&sign, &logarithm])
}
