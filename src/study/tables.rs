//! The tables of a plan: its own entries, filled in from a manifest.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{
    Error, Result,
    data::{BUILT_IN, DateOrder, DecimalMark, ReadOptions, Roles, Table, Task},
    search::{Metric, scenario::require},
};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableEntry {
    /// A code in the manifest, or else the file if none is given.
    pub name: String,
    pub file: Option<PathBuf>,
    pub target: Option<String>,
    pub task: Option<Task>,
    pub ignore: Vec<String>,
    pub categorical: Vec<String>,
    pub numeric: Vec<String>,
    pub dates: Vec<String>,
    pub keep_case: bool,
    pub keep_wild: bool,
    group: Option<String>,
    /// A column, or several with commas between them.
    ordered_by: Option<String>,
    weight: Option<String>,
    pub metric: Option<Metric>,
    /// A name or a number.
    sheet: Option<toml::Value>,
    encoding: Option<String>,
    missing: Vec<toml::Value>,
    delimiter: Option<String>,
    decimal: Option<DecimalMark>,
    date_order: Option<DateOrder>,
    header: Option<bool>,
    pub folds: Option<usize>,
    pub set: toml::Table,
}

impl TableEntry {
    pub fn roles(&self, test_fraction: f64) -> Roles {
        let own = self.clone();
        Roles {
            target: own.target,
            ignore: own.ignore,
            categorical: own.categorical,
            numeric: own.numeric,
            dates: own.dates,
            keep_case: own.keep_case,
            keep_wild: own.keep_wild,
            group: own.group,
            ordered_by: own.ordered_by.iter().flat_map(|names| names.split(',')).map(String::from).collect(),
            weight: own.weight,
            // A study splits only as its plan says, so that it can repeat a published design.
            independent_rows: true,
            task: own.task,
            test_fraction,
            fold: None,
        }
    }

    pub fn reading(&self) -> Result<ReadOptions> {
        let delimiter = self.delimiter.as_deref().map(str::parse).transpose();
        let encoding = self.encoding.as_deref().map(str::parse).transpose();
        let as_text = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        Ok(ReadOptions {
            encoding: encoding.map_err(|why| Error::input(format!("encoding: {why}"), "Correct that."))?,
            missing: self.missing.iter().map(as_text).collect(),
            delimiter: delimiter.map_err(|why| Error::input(format!("delimiter: {why}"), "Correct that."))?,
            decimal: self.decimal,
            date_order: self.date_order,
            header: self.header,
            sheet: self.sheet.as_ref().map(as_text),
        })
    }
}

/// Its columns `ignore` and `leaks` both name columns to leave out, separated by spaces.
fn read_manifest(path: &Path) -> Result<Vec<TableEntry>> {
    let list = Table::open(path, &ReadOptions { header: Some(true), ..ReadOptions::default() })?;
    let codes = list.texts("code", "to name the tables")?;
    let files = list.texts("file", "to find the tables")?;
    let [tasks, targets, ignored, leaks, sheets] =
        ["task", "target", "ignore", "leaks", "sheet"].map(|name| list.optional_texts(name));
    let entry = |row: usize| {
        let task = [Task::Classification, Task::Regression]
            .into_iter()
            .find(|task| task.to_string().eq_ignore_ascii_case(tasks[row]));
        let cause = format!("{}: {:?} is not a task", list.place_of_row(row), tasks[row]);
        require(task.is_some() || tasks[row].is_empty(), cause, "Write classification or regression, or nothing.")?;
        Ok(TableEntry {
            name: codes[row].into(),
            file: Some(path.with_file_name(files[row])),
            target: Some(targets[row].to_owned()).filter(|target| !target.is_empty()),
            task,
            sheet: Some(sheets[row]).filter(|sheet| !sheet.is_empty()).map(Into::into),
            ignore: [ignored[row], leaks[row]].into_iter().flat_map(str::split_whitespace).map(String::from).collect(),
            ..TableEntry::default()
        })
    };
    (0..codes.len()).map(entry).collect()
}

/// Gives every entry its name and its file. Without entries, all of the manifest's tables are meant.
pub fn resolve(mut entries: Vec<TableEntry>, manifest: Option<&Path>, folder: &Path) -> Result<Vec<TableEntry>> {
    let listed = manifest.map(read_manifest).transpose()?.unwrap_or_default();
    if entries.is_empty() {
        return Ok(listed);
    }
    for entry in &mut entries {
        if let Some(row) = listed.iter().find(|row| row.name == entry.name && entry.file.is_none()) {
            entry.file = row.file.clone();
            entry.task = entry.task.or(row.task);
            entry.target = entry.target.take().or(row.target.clone());
            entry.sheet = entry.sheet.take().or(row.sheet.clone());
            entry.ignore.extend_from_slice(&row.ignore);
            continue;
        }
        let given = entry.file.clone().unwrap_or_else(|| entry.name.clone().into());
        let path = folder.join(&given);
        let is_built_in = BUILT_IN.iter().any(|(name, _)| given == Path::new(name));
        if !path.is_file() && !is_built_in && entry.file.is_none() {
            let cause = format!("the table {:?} is not a file, a built-in table or a code in a manifest", entry.name);
            return Err(Error::input(cause, "Files are relative to the plan. For codes, pass --manifest FILE."));
        }
        if entry.name.is_empty() || entry.file.is_none() {
            entry.name = given.file_stem().unwrap_or_default().to_string_lossy().into();
        }
        entry.file = Some(if is_built_in && !path.is_file() { given } else { path });
    }
    Ok(entries)
}
