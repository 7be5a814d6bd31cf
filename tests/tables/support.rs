//! What the tests of tables share.

use bohta::{Result, data::*};

pub const PREPARATION: Preparation =
    Preparation { seed: 1, validation_fraction: 0.25, scaling: Scaling::Standard, categories: Categories::OneHot };

pub fn table(text: impl AsRef<[u8]>) -> Result<Table> {
    Table::parse("t.csv", text.as_ref(), &ReadOptions::default())
}

pub fn prepared(text: impl AsRef<[u8]>, roles: &Roles) -> Result<(Dataset, String)> {
    prepare(table(text)?, None, roles, &PREPARATION).map(|(dataset, notices)| (dataset, notices.join("\n")))
}

/// The encoding learnt when every row is a training row.
pub fn learnt(text: &str, roles: Roles) -> Encoding {
    let roles = Roles { test_fraction: 0.0, ..roles };
    let preparation = Preparation { validation_fraction: 0.0, ..PREPARATION };
    prepare(table(text).unwrap(), None, &roles, &preparation).unwrap().0.encoding
}

/// The inputs for `text` before scaling, to two decimals, row after row; and the notices.
pub fn measures(encoding: &Encoding, text: &str) -> (Vec<f64>, String) {
    let (matrix, notices) = encoding.encode(&table(text).unwrap()).unwrap();
    let inputs = encoding.features.iter().flat_map(|feature| &feature.inputs).cycle();
    let unscaled = matrix.iter().zip(inputs).map(|(&value, input)| input.offset + input.scale * f64::from(value));
    (unscaled.map(|value| (value * 100.0).round() / 100.0).collect(), notices.join("\n"))
}

pub fn lines(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    format!("{header}\n") + &(0..rows).map(|at| row(at) + "\n").collect::<String>()
}

/// 60 rows of a column `x` with these cells, a plain column `z`, and two classes in `y`.
pub fn with_x(cell: impl Fn(usize) -> String) -> String {
    lines("x,z,y", 60, |row| format!("{},{},{}", cell(row), row % 7, ["no", "yes"][row % 2]))
}

pub fn names(name: &str) -> Vec<String> {
    vec![name.to_owned()]
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Spread evenly from 0 to 1, and unrelated from one `row` or `column` to the next.
pub fn uniform(row: usize, column: usize) -> f64 {
    let hash = xxhash_rust::xxh3::xxh3_64_with_seed(&(row as u64).to_le_bytes(), column as u64);
    ((hash >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
}

/// The same with a standard normal spread.
pub fn normal(row: usize, column: usize) -> f64 {
    (-2.0 * libm::log(uniform(row, column))).sqrt() * libm::cos(std::f64::consts::TAU * uniform(row, column + 1000))
}

pub fn dataset(text: impl AsRef<[u8]>) -> Dataset {
    prepared(text, &Roles::default()).unwrap().0
}

pub fn notices(text: impl AsRef<[u8]>) -> String {
    prepared(text, &Roles::default()).unwrap().1
}

#[track_caller]
pub fn refusal(text: impl AsRef<[u8]>) -> String {
    let error = prepared(text, &Roles::default()).map(|(_, notices)| notices).unwrap_err();
    assert!(error.is_input());
    error.to_string()
}

pub fn rows_used(dataset: &Dataset) -> usize {
    dataset.training.len() + dataset.validation.len() + dataset.test.len()
}

/// The names and then each row, with bars between the cells.
pub fn cells(table: &Table) -> Vec<String> {
    let names: Vec<_> = table.column_names().collect();
    let row = |row| (0..names.len()).map(|column| table.cell(column, row)).collect::<Vec<_>>().join("|");
    [names.join("|")].into_iter().chain((0..table.rows()).map(row)).collect()
}

/// Three columns of numbers under their names, with `delimiter` between them.
pub fn plain(delimiter: &str) -> String {
    let row =
        |row| (0..3).map(|column| format!("{:.2}", 10.0 * uniform(row, column))).collect::<Vec<_>>().join(delimiter);
    lines(&["x", "z", "y"].join(delimiter), 60, row)
}
