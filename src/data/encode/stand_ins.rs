//! Counts the gaps and unseen categories that an encoder has met, and says what stood in for them.

use std::cmp::Reverse;

use crate::{
    Error, Result,
    data::{Feature, Kind, Measure, counted, listed, quoted},
};

/// A notice names this many columns, from the worst.
const NAMED_COLUMNS: usize = 5;
/// One or two rows may well have a new category.
pub const LEAST_UNSEEN: usize = 3;
/// More may have a gap, or a new category in a column of many.
const LEAST_UNKNOWN: usize = 10;

/// Of one feature.
#[derive(Clone, Default)]
pub struct StandIns {
    pub gaps: usize,
    pub unlisted: usize,
    /// In quotes.
    pub first_unlisted: Option<String>,
}

impl StandIns {
    /// Refuses a column in which they took the place of nearly all `rows`, unless it was much like that in training.
    pub fn check(&self, table: &str, feature: &Feature, rows: usize) -> Result<()> {
        // A flag's offset is its share of the training rows, or 0 if the scaling does not keep that.
        let share = |flag: Measure| feature.inputs.iter().find(|input| input.measure == flag).map(|input| input.offset);
        let is_coded = feature.inputs.iter().any(|input| input.measure.codes().is_some());
        let expects_gaps = is_coded || share(Measure::Gap).is_some_and(|share| share == 0.0 || share > 0.3);
        let gaps = if expects_gaps { 0 } else { self.gaps };
        let cells = rows - (self.gaps - gaps);
        let unknown = gaps + self.unlisted;

        let known = || feature.inputs.iter().flat_map(|input| input.measure.categories());
        let (least, percent) = match share(Measure::Other) {
            Some(share) if share > 0.5 => return Ok(()),
            None if !is_coded => (if self.unlisted > gaps { LEAST_UNSEEN } else { LEAST_UNKNOWN }, 90),
            _ => ((known().count() / 2).clamp(LEAST_UNKNOWN, 10 * LEAST_UNKNOWN), 98),
        };
        if unknown < least || unknown * 100 < cells * percent {
            return Ok(());
        }
        let (what, mend) = match (&feature.kind, &self.first_unlisted) {
            (Kind::Category { baseline }, Some(first)) if self.unlisted > gaps => (
                format!("have a category that training did not see, such as {first}"),
                format!(
                    "Write them as training did: {}.",
                    listed([baseline].into_iter().chain(known()).map(String::as_str))
                ),
            ),
            _ => ("are gaps".to_owned(), "Fill the column.".to_owned()),
        };
        Err(Error::input(
            format!("{table}, column {}: {unknown} of {cells} cells {what}", quoted(&feature.column)),
            format!("{mend} Otherwise train without the column (--ignore), or predict all the same (--allow-unseen)."),
        ))
    }
}

/// The columns whose cells were read as the same thing.
struct Group<'a> {
    are_gaps: bool,
    read_as: &'static str,
    columns: Vec<(usize, &'a Feature, &'a StandIns)>,
}

const COMMONEST: &str = "the commonest category";

/// A few notices, however many columns there are.
pub fn notices<'a>(table: &str, features: impl Iterator<Item = (&'a Feature, &'a StandIns)>) -> Vec<String> {
    let mut groups: Vec<Group> = Vec::new();
    for (feature, seen) in features {
        for (are_gaps, count) in [(true, seen.gaps), (false, seen.unlisted)].into_iter().filter(|found| found.1 > 0) {
            let has = |own: Measure| {
                feature.inputs.iter().any(|input| input.measure == own || input.measure.codes().is_some())
            };
            let read_as = match feature.kind {
                Kind::Number { .. } | Kind::Date { .. } => "the training median",
                _ if are_gaps && has(Measure::Gap) => "a category of its own",
                _ if !are_gaps && has(Measure::Other) => "one of the rare categories",
                _ => COMMONEST,
            };
            match groups.iter_mut().find(|group| (group.are_gaps, group.read_as) == (are_gaps, read_as)) {
                Some(group) => group.columns.push((count, feature, seen)),
                None => groups.push(Group { are_gaps, read_as, columns: vec![(count, feature, seen)] }),
            }
        }
    }
    groups.sort_by_key(|group| !group.are_gaps);
    groups.into_iter().map(|group| group.notice(table)).collect()
}

impl Group<'_> {
    fn notice(mut self, table: &str) -> String {
        let cells = self.columns.iter().map(|column| column.0).sum();
        let read_as = self.read_as;
        let what = match self.are_gaps {
            true => counted(cells, "gap"),
            false => format!("{} with a category that training saw seldom or never", counted(cells, "cell")),
        };
        let example = |seen: &StandIns| {
            let first = seen.first_unlisted.as_ref().filter(|_| !self.are_gaps);
            first.map_or(String::new(), |first| format!(", such as {first}"))
        };
        if let [(_, feature, seen)] = self.columns[..] {
            let which = match &feature.kind {
                Kind::Category { baseline } if read_as == COMMONEST => format!(", {}", quoted(baseline)),
                _ => String::new(),
            };
            return format!(
                "{table}, column {}: {what}{}, read as {read_as}{which}",
                quoted(&feature.column),
                example(seen)
            );
        }
        self.columns.sort_by_key(|column| Reverse(column.0));
        let named = self.columns.iter().take(NAMED_COLUMNS);
        let named: Vec<_> = named
            .map(|(count, feature, seen)| format!("{} ({count}{})", quoted(&feature.column), example(seen)))
            .collect();
        let others = match self.columns.len() - named.len() {
            0 => String::new(),
            more => format!(" and {}", counted(more, "more column")),
        };
        format!("{table}: {what}, read as {read_as}, in {}{others}", named.join(", "))
    }
}
