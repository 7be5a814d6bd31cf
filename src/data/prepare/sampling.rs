//! How the rows were sampled: which belong together, when each was taken, and how much each counts.

use serde::{Deserialize, Serialize};

use super::{Columns, Preparation, Roles, Rows, dependence::Splitter, order::Split, signs};
use crate::{
    Error, Result,
    data::{
        Notation, Table, Task, counted,
        learn::{kinds::Declared, survey::amounts_in, target::Answers},
        parse::{
            cell,
            source::{Purpose, Quantity, Source},
        },
        quoted,
    },
};

/// After `--ordered-by`, this stands for the table's own order, unless a column has that name.
pub const TABLE_ORDER: &str = "rows";

/// The columns behind the groups, times and weights of a dataset's [`Rows`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sampling {
    /// The user's, or one that was found to mark repeated subjects.
    pub group: Option<String>,
    pub ordered_by: Vec<String>,
    pub weight: Option<String>,
    pub suspected_order: Option<SuspectedOrder>,
}

/// An order in which time may run, and which the split ignores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SuspectedOrder {
    /// A column of dates, or [`TABLE_ORDER`].
    pub ordered_by: String,
    pub are_neighbours_alike: bool,
}

/// What [`Sampling`] says of each row of a table.
#[derive(Default)]
pub(super) struct Sample {
    sampling: Sampling,
    /// Those that have a target and a weight.
    pub rows: Vec<usize>,
    groups: Option<Vec<u32>>,
    times: Option<Vec<u32>>,
    suspected_times: Option<Vec<u32>>,
    weights: Option<Vec<f64>>,
}

impl Sample {
    /// A column that turns out to mark subjects becomes the group of `columns`, and is no input any more.
    pub fn read(
        table: &Table,
        columns: &mut Columns,
        answers: &Answers,
        roles: &Roles,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let mut sample = Self::weighed(table, columns.weight, answers, notices)?;
        if answers.task() == Task::Classification {
            sample.check_classes(table, columns, answers)?;
        }
        if columns.group.is_none() && !roles.independent_rows {
            notices.extend(sample.find_subjects(table, columns, answers, roles));
        }
        sample.groups = columns.group.map(|column| number_groups(&source(table, column), roles.keep_case));
        if !roles.ordered_by.is_empty() {
            let keys = columns.ordered_by.iter().map(|&column| times(table, column, &sample.rows));
            sample.times = Some(ranks(&keys.collect::<Result<Vec<_>>>()?));
        }
        let name = |column: usize| table.column_name(column).to_owned();
        sample.sampling = Sampling {
            group: columns.group.map(name),
            ordered_by: columns.ordered_by.iter().map(|column| column.map_or(TABLE_ORDER.into(), name)).collect(),
            weight: columns.weight.map(name),
            suspected_order: None,
        };
        Ok(sample)
    }

    /// The same for the user's own test rows, which need only have the weights.
    pub fn of_test(
        test: &Table,
        trained: &Sampling,
        answers: &Answers,
        keep_case: bool,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let weight = trained.weight.as_ref().map(|name| test.require(name, "to weigh the rows by")).transpose()?;
        let group = trained.group.as_ref().and_then(|name| test.require(name, "to group by").ok());
        Ok(Self {
            groups: group.map(|column| number_groups(&source(test, column), keep_case)),
            times: (!trained.ordered_by.is_empty()).then(|| (0..test.rows() as u32).collect()),
            ..Self::weighed(test, weight, answers, notices)?
        })
    }

    /// Rows that weigh nothing are left out.
    fn weighed(table: &Table, column: Option<usize>, answers: &Answers, notices: &mut Vec<String>) -> Result<Self> {
        let mut rows = answers.rows();
        let Some(source) = column.map(|column| source(table, column)) else {
            return Ok(Self { rows, ..Self::default() });
        };
        let quantity = amounts_in(&source, &rows).filter(|&quantity| quantity != Quantity::Date);
        let all = table.examples();
        let weights: Vec<f64> = source.readable_amounts(quantity.unwrap_or(Quantity::Number(None)), &all).collect();
        if let Some(&row) = rows.iter().find(|&&row| weights[row].is_nan() || weights[row] < 0.0) {
            return Err(source.error(row, "is no weight", "Give every row a number of 0 or more."));
        }
        let weightless = rows.extract_if(.., |row| weights[*row] == 0.0).count();
        if rows.is_empty() {
            let cause = format!("{}: every weight is zero", source.place());
            return Err(Error::input(cause, "Give some rows a weight above 0."));
        }
        if weightless > 0 {
            notices.push(format!("{}: {} with a weight of 0 left out", source.place(), counted(weightless, "row")));
        }
        Ok(Self { rows, weights: Some(weights), ..Self::default() })
    }

    fn check_classes(&self, table: &Table, columns: &Columns, answers: &Answers) -> Result<()> {
        let mut has_weight = vec![false; answers.classes()];
        self.rows.iter().for_each(|&row| has_weight[answers.values[row] as usize] = true);
        let Some(row) = answers.rows().into_iter().find(|&row| !has_weight[answers.values[row] as usize]) else {
            return Ok(());
        };
        let mend = "Give one of its rows a weight above 0, or take them out of the table.";
        Err(source(table, columns.target).error(row, "is a class whose every weight is zero", mend))
    }

    /// Returns the notice, if there are any.
    fn find_subjects(&self, table: &Table, columns: &mut Columns, answers: &Answers, roles: &Roles) -> Option<String> {
        let has_no_role =
            |column: &usize| columns.weight != Some(*column) && !columns.ordered_by.contains(&Some(*column));
        let mut ignored = columns.ignored.iter().copied().filter(has_no_role).map(|column| source(table, column));
        let marker = ignored.find(|source| signs::marks_subjects(source, &self.rows, answers, roles.keep_case));
        let names_subjects = |&column: &usize| {
            // Only the name and the spellings are read, so the notation need not be settled.
            let source = Source::new(table, column, Purpose::Input, Notation::default());
            columns.inputs.len() > 1
                && columns.declared[column] == Declared::Nothing
                && signs::names_subjects_with_one_answer(&source, &self.rows, answers, roles.keep_case)
        };
        let (column, effect) = match marker {
            Some(source) => (source.column, "marks repeated subjects, so each"),
            None => (
                columns.inputs.iter().copied().filter(has_no_role).find(names_subjects)?,
                "names subjects that each have one answer, so it is no input, and each",
            ),
        };
        columns.group = Some(column);
        columns.inputs.retain(|&input| input != column);
        let place = source(table, column).place();
        Some(format!("{place}: {effect} stays on one side of every split (--independent-rows splits at random)"))
    }

    pub fn split(
        &self,
        table: &Table,
        answers: &Answers,
        roles: &Roles,
        preparation: &Preparation,
        notices: &mut Vec<String>,
    ) -> Result<Split> {
        let Preparation { seed, validation_fraction: validation, .. } = *preparation;
        let rows = &self.rows;
        let targets = &answers.values;
        let task = answers.task();
        let test = roles.test_fraction;
        let splitter = Splitter { groups: self.groups.as_deref(), times: self.times.as_deref(), targets, task, seed };
        let split = match roles.fold {
            fold if self.groups.is_some() || self.times.is_some() => splitter.split(rows, test, validation, fold),
            None => Split::new(rows, targets, task, seed, test, validation),
            Some(fold) => Split::folded(rows, targets, task, seed, test, validation, fold),
        };
        let split = split.ok_or_else(|| self.too_few(table))?;
        let unused = rows.len() - split.training.len() - split.validation.len() - split.test.len();
        if unused > 0 && roles.fold.is_none() {
            let unused = counted(unused, "row");
            notices.push(format!("{unused} left out, so that the test rows are both later and of other groups"));
        }
        Ok(split)
    }

    fn too_few(&self, table: &Table) -> Error {
        let distinct =
            |values: &[u32]| self.rows.iter().map(|&row| values[row]).collect::<foldhash::HashSet<_>>().len();
        let Sampling { group, ordered_by, .. } = &self.sampling;
        let groups = self
            .groups
            .as_ref()
            .zip(group.as_ref())
            .map(|(groups, name)| (counted(distinct(groups), "group"), name.clone()));
        let times = self.times.as_ref().map(|times| (counted(distinct(times), "time"), ordered_by.join(",")));
        let found: Vec<_> =
            groups.into_iter().chain(times).map(|(count, name)| format!("{count} in {}", quoted(&name))).collect();
        let name = table.name();
        if found.is_empty() {
            let cause = format!("{name} has too few rows to split: {} with a target", counted(self.rows.len(), "row"));
            return Error::input(cause, "Add rows, or hold fewer back with --test-fraction 0.");
        }
        Error::input(
            format!("{name} cannot be split with only {}", found.join(" and ")),
            "Name a column with more values, or several as in --ordered-by year,month. Or hold fewer rows back.",
        )
    }

    /// Looks for an order in time among the rows that are not for testing. `dates` are the inputs that hold some.
    pub fn suspect_order<'a>(
        &mut self,
        table: &'a Table,
        columns: &Columns,
        mut dates: Vec<Source<'a>>,
        answers: &Answers,
        split: &Split,
    ) {
        if self.times.is_some() {
            return;
        }
        let mut known = [split.training.as_slice(), &split.validation].concat();
        known.sort_unstable();
        let ignored = columns.ignored.iter().map(|&column| source(table, column));
        let ignored_dates = ignored.filter(|source| amounts_in(source, &known) == Some(Quantity::Date));
        dates.extend(ignored_dates);
        let found = signs::suspected_order(&dates, &known, answers, self.groups.as_deref());
        (self.sampling.suspected_order, self.suspected_times) = found.unzip();
    }

    pub fn into_sampling(self) -> Sampling {
        self.sampling
    }

    /// The mean weight of some `rows`.
    pub fn mean_weight(&self, rows: &[usize]) -> f64 {
        self.weights
            .as_ref()
            .map_or(1.0, |weights| rows.iter().map(|&row| weights[row]).sum::<f64>() / rows.len() as f64)
    }

    /// The table's `rows` with their `targets`, and as yet no inputs. A weight of `unit_weight` becomes 1.
    pub fn rows_at(&self, rows: &[usize], targets: Vec<f32>, unit_weight: f64) -> Rows {
        let bare = Rows::new(Default::default(), targets);
        if rows.is_empty() {
            return bare;
        }
        let pick = |values: &Vec<u32>| rows.iter().map(|&row| values[row]).collect();
        // A weight must not round to nothing.
        let scaled = |weight: f64| ((weight / unit_weight) as f32).clamp(1e-20, 1e20);
        Rows {
            weights: self
                .weights
                .as_ref()
                .map(|weights| Vec::from_iter(rows.iter().map(|&row| scaled(weights[row]))).into()),
            groups: self.groups.as_ref().map(pick),
            times: self.times.as_ref().map(pick),
            suspected_times: self.suspected_times.as_ref().map(pick),
            ..bare
        }
    }
}

/// A notice if the user's own `test` rows have groups that `table` has too.
pub fn shared_groups(table: &Table, test: &Table, sampling: &Sampling, keep_case: bool) -> Option<String> {
    let name = sampling.group.as_ref()?;
    let trained = source(table, table.require(name, "to group by").ok()?);
    let tested = source(test, test.require(name, "to group by").ok()?);
    let known: foldhash::HashSet<_> = group_keys(&trained, keep_case).flatten().collect();
    let shared = group_keys(&tested, keep_case).flatten().filter(|key| known.contains(key)).count();
    (shared > 0).then(|| {
        let rows = counted(shared, "row");
        format!(
            "{}: {rows} of groups that training has too, so the test score is not one for new groups",
            tested.place()
        )
    })
}

fn source(table: &Table, column: usize) -> Source<'_> {
    Source::settle(table, &[column], &table.examples(), Purpose::Input, Notation::default()).0[0]
}

fn group_keys<'a>(source: &Source<'a>, keep_case: bool) -> impl Iterator<Item = Option<std::borrow::Cow<'a, str>>> {
    let key = move |row: usize| (!source.is_gap(row)).then(|| cell::category_key(source.cell(row), keep_case));
    source.table.examples().into_iter().map(key)
}

/// Each row's group, as the first row that has its value. A row without a value stands alone.
pub fn number_groups(source: &Source, keep_case: bool) -> Vec<u32> {
    let mut firsts = foldhash::HashMap::default();
    let keys = group_keys(source, keep_case).zip(0..);
    keys.map(|(key, row)| key.map_or(row, |key| *firsts.entry(key).or_insert(row))).collect()
}

/// Each row's number or date in `column`, or without one its place. All of `rows` must have one.
fn times(table: &Table, column: Option<usize>, rows: &[usize]) -> Result<Vec<f64>> {
    let all = table.examples();
    let Some(source) = column.map(|column| source(table, column)) else {
        return Ok(all.into_iter().map(|row| row as f64).collect());
    };
    let quantity = amounts_in(&source, rows).unwrap_or(Quantity::Number(None));
    let times: Vec<f64> = source.readable_amounts(quantity, &all).collect();
    let Some(&row) = rows.iter().find(|&&row| times[row].is_nan()) else { return Ok(times) };
    let mend = format!(
        "Give every row a date or a number, and pass --date-order if dates could be read two ways. \
         If the table is sorted by time, pass --ordered-by {TABLE_ORDER}."
    );
    Err(source.error(row, "does not tell when its row was taken", &mend))
}

/// Each row's place among the distinct values of some `keys`, of which the first counts most.
pub fn ranks(keys: &[Vec<f64>]) -> Vec<u32> {
    let compare = |&a: &usize, &b: &usize| {
        keys.iter()
            .map(|key| key[a].total_cmp(&key[b]))
            .find(|order| order.is_ne())
            .unwrap_or(std::cmp::Ordering::Equal)
    };
    let mut order: Vec<usize> = (0..keys[0].len()).collect();
    order.sort_unstable_by(compare);
    let mut ranks = vec![0; order.len()];
    for (tied, rank) in order.chunk_by(|a, b| compare(a, b).is_eq()).zip(0..) {
        tied.iter().for_each(|&row| ranks[row] = rank);
    }
    ranks
}
