//! The limits that every member of the front keeps to.

use super::{Candidates, Finish, Scenario, Size, require, require_within, settings::settings};
use crate::{
    Result,
    data::{Dataset, Encoding},
    helpers::Helpers,
    int8::Quantised,
    kernel::Ensemble,
    search::recipes::{CrossValidation, smallest_members},
};

settings!(
    #[derive(Copy)]
    FrontLimits {
        max_parameters: Option<usize> = None,
        max_columns: Option<usize> = None,
        /// Of flash, for a Cortex-M0+ program that only calls the int8 header's `NAME_answer`.
        /// With it, every member is scored and predicts in integers.
        max_bytes: Option<usize> = None,
    }
);

impl FrontLimits {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// These, and those of `other` where these have none.
    pub fn or(self, other: Self) -> Self {
        Self {
            max_parameters: self.max_parameters.or(other.max_parameters),
            max_columns: self.max_columns.or(other.max_columns),
            max_bytes: self.max_bytes.or(other.max_bytes),
        }
    }

    /// As `--set` would give them.
    pub fn changes(&self) -> Vec<String> {
        let keys = [("parameters", self.max_parameters), ("columns", self.max_columns), ("bytes", self.max_bytes)];
        keys.into_iter().filter_map(|(key, most)| Some(format!("front.max_{key}={}", most?))).collect()
    }

    pub fn bound_size(&self) -> bool {
        self.max_parameters.is_some() || self.max_bytes.is_some()
    }

    pub fn admit(&self, encoding: &Encoding, member: &Ensemble) -> bool {
        self.max_parameters.is_none_or(|most| member.parameters() <= most)
            && self.max_columns.is_none_or(|most| encoding.columns_of(&member.read_inputs()).len() <= most)
            && self.max_bytes.is_none_or(|most| Quantised::footprint_of(encoding, member).flash <= most)
    }
}

impl Scenario {
    pub(super) fn check_front(&self) -> Result<()> {
        let front = &self.front;
        let limits = [front.max_parameters, front.max_columns, front.max_bytes];
        require_within("a limit on the front", limits.into_iter().flatten(), ..=i32::MAX as usize)?;
        require(front.max_columns != Some(0), "no member can read 0 columns", "The least --max-columns is 1.")?;
        let counts_columns = self.objective.size == Size::Columns;
        require(
            front.is_empty() && !counts_columns || self.policy.candidates == Candidates::Recipes,
            "only a search of recipes can keep to limits on the front, or count its size in columns",
            "Use the default scenario. Here, network.hidden fixes the size, and --ignore leaves columns out.",
        )?;
        require(
            !front.bound_size() && !counts_columns || self.policy.finish == Finish::Distil,
            "policy.finish leaves out the small members that the front needs",
            "Make it \"distil\".",
        )
    }

    /// Refuses limits that even a linear model of one input is beyond.
    pub(super) fn check_front_with(&self, dataset: &Dataset) -> Result<()> {
        if !self.front.bound_size() {
            return Ok(());
        }
        let encoding = &dataset.encoding;
        let table = CrossValidation::new(
            self,
            encoding,
            &dataset.training.clone().into(),
            &dataset.validation,
            &Helpers::default(),
        );
        let sizes = smallest_members(&table, self)
            .map(|member| (member.parameters(), Quantised::footprint_of(encoding, &member).flash));
        let sizes: Vec<_> = sizes.collect();
        let most_parameters = self.front.max_parameters.unwrap_or(usize::MAX);
        let parameters = sizes.iter().map(|(parameters, _)| *parameters).min().unwrap_or(0);
        require(
            parameters <= most_parameters,
            format!("no model of this table fits {most_parameters} parameters"),
            &format!("The least --max-parameters that can be met is {parameters}."),
        )?;
        let most_bytes = self.front.max_bytes.unwrap_or(usize::MAX);
        let allowed = sizes.iter().filter(|(parameters, _)| *parameters <= most_parameters);
        let bytes = allowed.map(|(_, bytes)| *bytes).min().unwrap_or(0);
        require(
            bytes <= most_bytes,
            format!("no model of this table fits {most_bytes} bytes"),
            &format!("The least --max-bytes that can be met is {bytes}."),
        )
    }
}
