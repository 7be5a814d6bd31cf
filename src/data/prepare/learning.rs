//! Learns a table's encoding, column by column.

use super::{Columns, Preparation, Roles, no_inputs, order::Split, wild_rows::WildRows};
use crate::{
    Result,
    data::{
        Encoding, Feature, Kind, Notation, Table,
        encode::lexicon::Lexicon,
        learn::{
            Learner, Remarks, giveaway,
            kinds::{Reading, Surveyor},
            target::Answers,
        },
        parse::source::{Purpose, Source},
    },
    helpers::Helpers,
};

/// An input column, and how it is read.
pub type InputColumn<'a> = (Source<'a>, Reading<'a>);

pub struct Learning<'a, 'b> {
    pub table: &'a Table,
    pub(super) columns: &'b Columns,
    pub answers: &'b Answers<'b>,
    pub roles: &'b Roles,
    pub preparation: &'b Preparation,
    pub helpers: &'b Helpers,
}

impl<'a> Learning<'a, '_> {
    /// The encoding, and the column that each of its features reads. Rows with a wild input go from `split`.
    pub fn encoding(&self, split: &mut Split, notices: &mut Vec<String>) -> Result<(Encoding, Vec<InputColumn<'a>>)> {
        let mut remarks = Remarks::default();
        let (inputs, notation) = self.survey(split, &mut remarks)?;
        let mut training = split.training.clone();
        training.sort_unstable();
        let target = self.answers.target(&training, self.preparation.scaling)?;

        let sample = &split.training[..training.len().min(giveaway::SAMPLE_ROWS)];
        let learnt = self.helpers.map(&inputs, |input| Remarks::of(|own| self.feature(input, &training, sample, own)));
        let mut features = Vec::new();
        let mut used = Vec::new();
        for (input, (feature, own)) in inputs.into_iter().zip(learnt) {
            remarks.append(own);
            if let Some(feature) = feature? {
                features.push(feature);
                used.push(input);
            }
        }
        let remarks = remarks.finish(self.table.name());
        if features.is_empty() {
            return Err(no_inputs(self.table, &remarks));
        }
        notices.extend(remarks);
        Ok((Encoding { target, features, keep_case: self.roles.keep_case, notation }, used))
    }

    /// Nothing if the column is of no use. The `sample` shows whether it gives the target away.
    fn feature(
        &self,
        (source, reading): &InputColumn,
        training: &[usize],
        sample: &[usize],
        remarks: &mut Remarks,
    ) -> Result<Option<Feature>> {
        let keep_case = self.roles.keep_case;
        let Preparation { scaling, categories, .. } = *self.preparation;
        let mut learner = Learner { training, scaling, categories, keep_case, remarks };
        let Some(feature) = learner.feature(source, reading)? else { return Ok(None) };
        let mut values = Vec::new();
        feature.read(source, sample, &mut Lexicon::new(&feature, keep_case), &mut values)?;
        let pairs = values.into_iter().zip(sample.iter().map(|&row| self.answers.values[row])).collect();
        let is_category = matches!(feature.kind, Kind::Category { .. });
        if self.columns.inputs.len() > 1 && giveaway::gives_away(pairs, is_category, self.answers.task()) {
            remarks.notices.push(format!(
                "{}: gives the target away by itself (if it is not known beforehand, pass --ignore {})",
                source.place(),
                source.argument()
            ));
        }
        Ok(Some(feature))
    }

    /// Decides on the training and validation rows how the inputs are read, and takes wild rows out of `split`.
    /// Also returns the notation of the table as a whole.
    fn survey(&self, split: &mut Split, remarks: &mut Remarks) -> Result<(Vec<InputColumn<'a>>, Notation)> {
        let Self { table, columns, answers, .. } = *self;
        let mut known = [split.training.as_slice(), &split.validation].concat();
        known.sort_unstable();
        // The target comes along because its cells, too, can show the decimal mark.
        let with_target = [columns.inputs.as_slice(), &[columns.target]].concat();
        let (sources, notation) = Source::settle(table, &with_target, &known, Purpose::Input, Notation::default());
        let surveyor = Surveyor::new(&known, &split.training, answers, self.roles.keep_wild);
        let surveyed = self.helpers.map(&sources[..columns.inputs.len()], |source| {
            Remarks::of(|own| surveyor.reading(source, columns.declared[source.column], columns.inputs.len() == 1, own))
        });
        let mut inputs = Vec::new();
        let mut wild = WildRows::default();
        for (source, (found, own)) in sources.iter().zip(surveyed) {
            remarks.append(own);
            if let Some((reading, wild_rows)) = found? {
                wild.add(source.column, wild_rows);
                wild.look_in(source, &reading, &split.test);
                inputs.push((*source, reading));
            }
        }
        for part in [&mut split.training, &mut split.validation, &mut split.test] {
            wild.remove_from(part, answers);
        }
        remarks.notices.extend(wild.notices(table));
        Ok((inputs, notation))
    }
}
