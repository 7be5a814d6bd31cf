//! From a table to encoded training, validation and test rows.

pub(super) mod dependence;
mod examples;
mod learning;
pub(super) mod meta;
pub(super) mod order;
pub(super) mod rows;
pub(super) mod sampling;
mod signs;
mod wild_rows;

use std::borrow::Cow;

use nalgebra::DMatrix;

use self::{
    learning::{InputColumn, Learning},
    order::{Fold, Split},
    rows::Rows,
    sampling::{Sample, Sampling, TABLE_ORDER, shared_groups},
    wild_rows::WildRows,
};
use crate::{
    Error, Result,
    data::{
        Categories, Encoder, Encoding, Kind, Notation, Scaling, Table, Task,
        encode::encoder::Feed,
        learn::{kinds::Declared, target::Answers},
        parse::source::{Purpose, Source},
        quoted,
    },
    helpers::Helpers,
};

/// What the user says of a table's columns and rows.
#[derive(Clone, Debug)]
pub struct Roles {
    /// By default the last column that has no other role.
    pub target: Option<String>,
    pub ignore: Vec<String>,
    /// Columns to read as categories, whatever they look like.
    pub categorical: Vec<String>,
    /// Columns to read as numbers, even if they look like identifiers or categories.
    pub numeric: Vec<String>,
    /// Columns to read as dates, even if they were saved as numbers.
    pub dates: Vec<String>,
    /// Whether letter case tells categories and labels apart.
    pub keep_case: bool,
    /// Whether to take every number as it stands, and look for no wild values or gap codes.
    pub keep_wild: bool,
    /// Rows that share this column's value stay on one side of every split and fold. It is no input.
    pub group: Option<String>,
    /// Rows are predicted only from earlier ones in the order of these columns, of which the first counts most.
    pub ordered_by: Vec<String>,
    /// The column of each row's weight in losses and scores. It is no input.
    pub weight: Option<String>,
    /// Whether to look for no signs of repeated subjects or of time.
    pub independent_rows: bool,
    /// By default inferred from the target.
    pub task: Option<Task>,
    /// 0 keeps no test rows.
    pub test_fraction: f64,
    /// Tests on one fold of the rows that `test_fraction` leaves. The rows that it takes are then not used at all.
    pub fold: Option<Fold>,
}

impl Default for Roles {
    fn default() -> Self {
        Self {
            target: None,
            ignore: Vec::new(),
            categorical: Vec::new(),
            numeric: Vec::new(),
            dates: Vec::new(),
            keep_case: false,
            keep_wild: false,
            group: None,
            ordered_by: Vec::new(),
            weight: None,
            independent_rows: false,
            task: None,
            test_fraction: 0.2,
            fold: None,
        }
    }
}

/// What a method asks of its data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preparation {
    pub seed: u64,
    /// The share of the rows that are not for testing: 0.25 gives 60/20/20, and 0 keeps none.
    pub validation_fraction: f64,
    pub scaling: Scaling,
    pub categories: Categories,
}

/// That of the published scenarios.
impl Default for Preparation {
    fn default() -> Self {
        Self { seed: 0, validation_fraction: 0.25, scaling: Scaling::Standard, categories: Categories::OneHot }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    pub encoding: Encoding,
    pub sampling: Sampling,
    /// In a stratified order, so that every prefix is a fair subset.
    pub training: Rows,
    pub validation: Rows,
    pub test: Rows,
}

/// Splits and encodes `table`, and returns notices for the user beside the result.
/// With a `test` table, no rows of `table` are held back for testing.
/// A table that is given, and not lent, is freed as it is encoded.
pub fn prepare<'a>(
    table: impl Into<Cow<'a, Table>>,
    test: Option<&Table>,
    roles: &Roles,
    preparation: &Preparation,
) -> Result<(Dataset, Vec<String>)> {
    prepare_with(table.into(), test, roles, preparation, &Helpers::default())
}

/// The same, with several columns learnt at a time.
pub(crate) fn prepare_with(
    table: Cow<Table>,
    test: Option<&Table>,
    roles: &Roles,
    preparation: &Preparation,
    helpers: &Helpers,
) -> Result<(Dataset, Vec<String>)> {
    /// Fewer are done before the threads have started.
    const LEAST_CELLS_TO_SHARE: usize = 20_000;
    let helpers = if table.rows() * table.width() >= LEAST_CELLS_TO_SHARE { helpers } else { &Helpers::default() };
    let hint = table.hint.clone();
    prepare_from(table, test, roles, preparation, helpers).map_err(|error| error.also(hint.as_deref()))
}

fn prepare_from(
    whole: Cow<Table>,
    test: Option<&Table>,
    roles: &Roles,
    preparation: &Preparation,
    helpers: &Helpers,
) -> Result<(Dataset, Vec<String>)> {
    let table = &*whole;
    let roles = &Roles { test_fraction: if test.is_some() { 0.0 } else { roles.test_fraction }, ..roles.clone() };
    check_fraction("test", roles.test_fraction)?;
    check_fraction("validation", preparation.validation_fraction)?;
    let mut columns = Columns::assign(table, roles)?;
    let mut notices = table.notices.clone();

    let (target, inputs) = settle_target(table, columns.target, &columns.inputs, Purpose::Target, Notation::default());
    let answers = Answers::read(target, &inputs, columns.task, roles, &mut notices)?;
    let mut sample = Sample::read(table, &mut columns, &answers, roles, &mut notices)?;
    let mut split = sample.split(table, &answers, roles, preparation, &mut notices)?;

    let learning = Learning { table, columns: &columns, answers: &answers, roles, preparation, helpers };
    let (encoding, inputs) = learning.encoding(&mut split, &mut notices)?;
    if !roles.independent_rows {
        let features = inputs.iter().zip(&encoding.features);
        let dates = features.filter(|(_, feature)| matches!(feature.kind, Kind::Date { .. }));
        sample.suspect_order(table, &columns, dates.map(|((source, _), _)| *source).collect(), &answers, &split);
    }
    let unit_weight = sample.mean_weight(&split.training);
    let [training, validation, held] = [&split.training, &split.validation, &split.test]
        .map(|rows| Ok(sample.rows_at(rows, encoding.target.encode(&answers, rows)?, unit_weight)));
    let mut parts = [training?, validation?, held?];
    let sampling = sample.into_sampling();
    let own_test =
        test.map(|test| own_test_rows(test, &encoding, &sampling, &inputs, &answers, &mut notices)).transpose()?;
    notices.extend(test.and_then(|test| shared_groups(table, test, &sampling, roles.keep_case)));
    let columns: Vec<_> = inputs.iter().map(|(source, _)| (source.column, source.notation)).collect();
    drop((answers, inputs));
    for (rows, features) in parts.iter_mut().zip(encode_parts(whole, &encoding, &columns, split)?) {
        rows.features = features;
    }
    let [training, validation, held] = parts;
    Ok((Dataset { encoding, sampling, training, validation, test: own_test.unwrap_or(held) }, notices))
}

/// The inputs of the training, validation and test rows. Each feature has a column of `table`, in some notation.
/// Gaps and rare categories are to be expected here, and the test rows are to raise no notice either.
fn encode_parts(
    mut table: Cow<Table>,
    encoding: &Encoding,
    columns: &[(usize, Notation)],
    split: Split,
) -> Result<[DMatrix<f32>; 3]> {
    // The cells are read in the table's order, which is far quicker than in the training order.
    let parts = [split.training, split.validation, split.test];
    let mut homes = vec![None; table.rows()];
    for (rows, part) in parts.iter().zip(0_u8..) {
        rows.iter().zip(0_u32..).for_each(|(&row, place)| homes[row] = Some((part, place)));
    }
    let sizes = parts.map(|rows| rows.len());
    let rows: Vec<usize> = (0..homes.len()).filter(|&row| homes[row].is_some()).collect();

    // Long numbers take more room than their inputs, and so make way for those one column at a time.
    let mut encoder = Encoder::new(encoding.clone());
    let mut scaled = vec![None; columns.len()];
    if let Cow::Owned(table) = &mut table {
        for (place, &(column, notation)) in columns.iter().enumerate() {
            if matches!(encoding.features[place].kind, Kind::Number { .. }) && table.cells(column).is_bulky() {
                let source = Source::new(table, column, Purpose::Input, notation);
                scaled[place] = Some(encoder.scale_ahead(place, source, &rows)?);
                table.release(column);
            }
        }
    }
    let feeds = columns.iter().zip(&scaled).map(|(&(column, notation), scaled)| match scaled {
        Some(inputs) => Feed::Scaled(inputs),
        None => Feed::Cells(Source::new(&table, column, Purpose::Input, notation), &rows),
    });
    let homes = homes.iter().flatten().map(|&(part, place)| (part.into(), place as usize));
    encoder.matrices(&feeds.collect::<Vec<_>>(), sizes, homes)
}

fn check_fraction(part: &str, fraction: f64) -> Result<()> {
    if (0.0..1.0).contains(&fraction) {
        return Ok(());
    }
    Err(Error::input(format!("the {part} fraction is {fraction}"), "Give a share from 0 to below 1, such as 0.2."))
}

/// [`Roles`] with the names looked up.
struct Columns {
    target: usize,
    task: Option<Task>,
    inputs: Vec<usize>,
    ignored: Vec<usize>,
    group: Option<usize>,
    weight: Option<usize>,
    /// Nothing stands for the table's own order.
    ordered_by: Vec<Option<usize>>,
    /// For every column of the table.
    declared: Vec<Declared>,
}

impl Columns {
    fn assign(table: &Table, roles: &Roles) -> Result<Self> {
        let clash = |column, flags: &str| {
            let cause = format!("the column {} is given to both {flags}", quoted(table.column_name(column)));
            Error::input(cause, "Take it out of one of them.")
        };
        let mut ignored = vec![false; table.width()];
        for name in &roles.ignore {
            ignored[table.require(name, "to ignore")?] = true;
        }
        let mut declared = vec![Declared::Nothing; table.width()];
        let types = [
            (Declared::Categorical, &roles.categorical, "to read as categories"),
            (Declared::Numeric, &roles.numeric, "to read as numbers"),
            (Declared::Dates, &roles.dates, "to read as dates"),
        ];
        for (kind, names, wanted) in types {
            for name in names {
                let column = table.require(name, wanted)?;
                let earlier = std::mem::replace(&mut declared[column], kind);
                if earlier != kind && earlier != Declared::Nothing {
                    let first = if earlier == Declared::Numeric { "--numeric" } else { "--categorical" };
                    let second = if kind == Declared::Numeric { "--numeric" } else { "--dates" };
                    return Err(clash(column, &format!("{first} and {second}")));
                }
            }
        }
        let group = roles.group.as_ref().map(|name| table.require(name, "to group by")).transpose()?;
        let weight = roles.weight.as_ref().map(|name| table.require(name, "to weigh the rows by")).transpose()?;
        let ordering = |name: &String| match table.require(name, "to order by") {
            Err(_) if name == TABLE_ORDER => Ok(None),
            found => found.map(Some),
        };
        let ordered_by: Vec<_> = roles.ordered_by.iter().map(ordering).collect::<Result<_>>()?;
        let other_flag = |column: usize| match Some(column) {
            _ if ignored[column] => Some("--ignore"),
            column if column == group => Some("--group"),
            column if column == weight => Some("--weight"),
            _ => None,
        };
        let target_flag = |column| other_flag(column).or(ordered_by.contains(&Some(column)).then_some("--ordered-by"));
        let target = match &roles.target {
            Some(name) => table.require(name, "to take as the target")?,
            None => (0..table.width())
                .rfind(|&column| target_flag(column).is_none())
                .ok_or_else(|| no_inputs(table, &[]))?,
        };
        if let Some(flag) = target_flag(target) {
            return Err(clash(target, &format!("--target and {flag}")));
        }
        let task = roles.task.or(match declared[target] {
            Declared::Nothing | Declared::Dates => None,
            Declared::Numeric => Some(Task::Regression),
            Declared::Categorical => Some(Task::Classification),
        });
        let inputs: Vec<usize> =
            (0..table.width()).filter(|&column| column != target && other_flag(column).is_none()).collect();
        if inputs.is_empty() {
            return Err(no_inputs(table, &[]));
        }
        let ignored = (0..table.width()).filter(|&column| ignored[column]).collect();
        Ok(Self { target, task, inputs, ignored, group, weight, ordered_by, declared })
    }
}

fn no_inputs(table: &Table, reasons: &[String]) -> Error {
    let reasons: String = reasons.iter().take(10).map(|reason| format!("\n  {reason}")).collect();
    let mend = match table.width() {
        1 => "It was read as one column. If it has more, pass --delimiter.",
        _ => "Give at least one column that varies, beside the target.",
    };
    Error::input(format!("{} has no usable input column{reasons}", table.name()), mend)
}

/// The target and the `others`. It is read before the split, and so is settled on all rows.
fn settle_target<'a>(
    table: &'a Table,
    target: usize,
    others: &[usize],
    purpose: Purpose,
    trained: Notation,
) -> (Source<'a>, Vec<Source<'a>>) {
    let (mut sources, _) = Source::settle(table, &[&[target], others].concat(), &table.examples(), purpose, trained);
    (sources.remove(0), sources)
}

fn own_test_rows<'a>(
    test: &'a Table,
    encoding: &Encoding,
    sampling: &Sampling,
    inputs: &[InputColumn],
    trained: &Answers<'a>,
    notices: &mut Vec<String>,
) -> Result<Rows> {
    notices.extend_from_slice(&test.notices);
    let target = test.require(encoding.target.column(), "to test against")?;
    let (source, others) = settle_target(test, target, &encoding.columns_in(test)?, Purpose::Model, encoding.notation);
    let answers = trained.read_alike(source, notices)?;
    if answers.rows().is_empty() {
        return Err(Error::input(
            format!("{}: the target is empty", source.place()),
            "Give test rows with their answers.",
        ));
    }
    let sample = Sample::of_test(test, sampling, &answers, encoding.keep_case, notices)?;
    let mut rows = sample.rows.clone();
    let mut wild = WildRows::default();
    others.iter().zip(inputs).for_each(|(source, (_, reading))| wild.look_in(source, reading, &rows));
    wild.remove_from(&mut rows, &answers);
    notices.extend(wild.notices(test));

    let mut encoder = Encoder::new(encoding.clone());
    let features = encoder.encode_rows(test, &rows)?;
    notices.extend(encoder.notices());
    let targets = encoding.target.encode(&answers, &rows)?;
    Ok(Rows { features, ..sample.rows_at(&rows, targets, sample.mean_weight(&rows)) })
}
