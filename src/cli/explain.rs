//! `bohta explain`

use std::path::{Path, PathBuf};

use clap::Args;

use super::{
    explanation,
    flags::ReadFlags,
    output::{Done, Out, figure, json, notice, row, shown, table},
    plots::signed_bar,
};
use crate::{
    Error,
    data::{Table, inert},
    explain::{Contributions, Explainer, RowContributions},
    network::Choice,
    store::load_model,
};

/// As text, so many rows are explained, and so many columns of each.
const SHOWN_ROWS: usize = 10;
const SHOWN_COLUMNS: usize = 12;

#[derive(Args)]
pub struct Explain {
    /// A run's folder, or with --test or --rows also a model's JSON file
    #[arg(value_name = "RUN_OR_MODEL")]
    model: PathBuf,
    /// chosen, best, or an index into the front
    #[arg(long, value_name = "M", default_value_t)]
    member: Choice,
    /// Judge the columns on this table, which has the target too [default: the run's test rows]
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Show what each column added to the answer for each row of this table
    #[arg(long, value_name = "FILE", conflicts_with = "test")]
    rows: Option<PathBuf>,
    /// The class whose probability to explain [default: the one predicted for each row]
    #[arg(long, value_name = "LABEL", requires = "rows")]
    class: Option<String>,
    /// Print one line of CSV for each row
    #[arg(long, requires = "rows", conflicts_with = "json")]
    csv: bool,
    /// Columns of the table to copy in front of each line, such as an identifier
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "csv")]
    keep: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Explain {
    pub fn run(self, out: Out<'_>) -> Done {
        let explainer = || Explainer::new(&load_model(&self.model)?, self.member);
        if let Some(rows) = &self.rows {
            return self.explain_rows(out, explainer()?, rows);
        }
        let explanation = match &self.test {
            Some(test) => {
                let (explanation, notices) = explainer()?.explain(&Table::open(test, &self.reading.options())?)?;
                notices.iter().for_each(|line| notice(line));
                explanation
            }
            None if self.model.is_file() => {
                let cause = format!("{} is a model, which holds no rows to judge it on", self.model.display());
                return Err(Error::input(cause, "Give the run's folder, or a table with --test or --rows.").into());
            }
            None => crate::engine::explain(&self.model, self.member)?,
        };
        if self.json { json(out, &explanation) } else { explanation::print(out, &explanation) }
    }

    fn explain_rows(&self, out: Out<'_>, mut explainer: Explainer, path: &Path) -> Done {
        let table = Table::open(path, &self.reading.options())?;
        let kept = self.keep.iter().map(|name| table.require(name, "to keep")).collect::<Result<Vec<_>, _>>()?;
        let most = if self.json || self.csv { usize::MAX } else { SHOWN_ROWS };
        let (found, notices) = explainer.first_contributions(&table, most, self.class.as_deref())?;
        notices.iter().for_each(|line| notice(line));
        if self.json {
            return json(out, &found);
        }
        if self.csv {
            return print_csv(out, &found, &table, &kept);
        }
        found.rows.iter().enumerate().try_for_each(|(place, row)| print_row(out, &found, row, &table, place))?;
        let rows = table.examples().len();
        if rows > found.rows.len() {
            writeln!(out, "--csv and --json have all {rows} rows.")?;
        }
        Ok(())
    }
}

fn print_csv(out: Out<'_>, found: &Contributions, table: &Table, kept: &[usize]) -> Done {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    let has_classes = found.rows.iter().any(|row| row.class.is_some());
    let own: &[&str] = if has_classes { &["class", "probability", "base"] } else { &["prediction", "base"] };
    let kept_names: Vec<_> = kept.iter().map(|&column| inert(table.column_name(column))).collect();
    let names: Vec<_> = found.columns.iter().map(|column| format!("from_{column}")).collect();
    csv.serialize((kept_names, own, names))?;
    for (place, row) in found.rows.iter().enumerate() {
        let cells = kept.iter().map(|&column| table.cell(column, place)).chain(row.class.as_deref());
        csv.serialize((cells.map(inert).collect::<Vec<_>>(), row.answer, row.base, &row.contributions))?;
    }
    Ok(csv.flush()?)
}

fn print_row(out: Out<'_>, found: &Contributions, row: &RowContributions, source: &Table, place: usize) -> Done {
    // Probabilities need no more digits where they are tiny.
    let number = |value: f64| if row.class.is_some() { format!("{value:.3}") } else { figure(value) };
    let signed = |value: f64| format!("{}{}", if value < 0.0 { '-' } else { '+' }, number(value.abs()));
    let answer = match &row.class {
        Some(class) => format!("the probability of {class:?} is {}", number(row.answer)),
        None => format!("the prediction is {}", number(row.answer)),
    };
    writeln!(out, "{}: {answer}\n", shown(&source.place_of_row(place)))?;

    let mut order: Vec<_> = (0..found.columns.len()).collect();
    order.sort_by(|&a, &b| row.contributions[b].abs().total_cmp(&row.contributions[a].abs()));
    let largest = row.contributions[order[0]].abs();
    let mut lines = vec![row!["column", "here", "typical", "adds"], row!["the typical row", "", "", number(row.base)]];
    for &column in order.iter().take(SHOWN_COLUMNS) {
        let name = &found.columns[column];
        let cell = source.find(name).map_or("", |column| source.cell(column, place));
        let added = row.contributions[column];
        let [name, cell, typical] = [name, cell, &found.typical[column]].map(explanation::brief);
        lines.push(row![name, cell, typical, signed(added), signed_bar(added / largest, 12)]);
    }
    if let Some(others) = order.get(SHOWN_COLUMNS..).filter(|others| !others.is_empty()) {
        let added = others.iter().map(|&column| row.contributions[column]).sum();
        lines.push(row![format!("{} more", others.len()), "", "", signed(added)]);
    }
    table(out, &lines, &[0, 4])?;
    Ok(writeln!(out)?)
}
