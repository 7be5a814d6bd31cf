//! Rules that predict the leading sub-algorithm from a table's meta-features, and its raised floor (thesis §8.4).

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Floor, Scenario, require, require_within, settings};
use crate::{
    Result,
    data::{Dataset, MetaFeatures},
};

settings!(Leader { floor: f64 = 0.2, rules: Vec<Rule> = Vec::new() });

/// Written as `rows <= 4119 and outputs > 2 -> nsga2`, or as `always -> nsga2`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub conditions: Vec<Condition>,
    pub leader: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    pub feature: &'static str,
    pub is_above: bool,
    pub threshold: f64,
}

impl Condition {
    /// A feature that the table lacks is above no threshold.
    pub fn holds(&self, features: &MetaFeatures) -> bool {
        features.get(self.feature).is_some_and(|value| value > self.threshold) == self.is_above
    }

    fn parse(text: &str) -> Result<Self, String> {
        let unclear = || format!("\"{}\" is not a condition such as rows <= 500 or entropy > 1.5", text.trim());
        let (name, number) = text.split_once("<=").or_else(|| text.split_once('>')).ok_or_else(unclear)?;
        let feature = MetaFeatures::NAMES.into_iter().find(|known| *known == name.trim()).ok_or_else(|| {
            format!("\"{}\" is not one of the meta-features {}", name.trim(), MetaFeatures::NAMES.join(", "))
        })?;
        let threshold = number.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(unclear)?;
        Ok(Self { feature, is_above: !text.contains("<="), threshold })
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (conditions, leader) = text.split_once("->").ok_or("expected a rule such as \"rows > 500 -> nsde\"")?;
        let conditions = conditions.split(" and ").filter(|condition| condition.trim() != "always");
        Ok(Self {
            conditions: conditions.map(Condition::parse).collect::<Result<_, _>>()?,
            leader: leader.trim().into(),
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |of: &Condition| format!("{} {} {}", of.feature, if of.is_above { ">" } else { "<=" }, of.threshold);
        let conditions = self.conditions.iter().map(text).collect::<Vec<_>>().join(" and ");
        write!(out, "{} -> {}", if conditions.is_empty() { "always" } else { &conditions }, self.leader)
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

/// The first rule that holds.
pub fn predict<'a>(rules: &'a [Rule], features: &MetaFeatures) -> Option<&'a Rule> {
    rules.iter().find(|rule| rule.conditions.iter().all(|condition| condition.holds(features)))
}

impl Scenario {
    /// Replaces the rules with the floors that they give for `dataset`, and names the leader.
    pub fn favour_leader(&mut self, dataset: &Dataset) -> Option<String> {
        let Leader { floor, rules } = self.leader.take()?;
        let leader = predict(&rules, &MetaFeatures::of(dataset))?.leader.clone();
        let each =
            self.portfolio.members.iter().map(|member| (member.clone(), self.floor_under(&leader, floor, member)));
        self.portfolio.floor = Floor::Each(each.collect());
        Some(leader)
    }

    fn floor_under(&self, leader: &str, raised: f64, member: &str) -> f64 {
        self.portfolio.floor.of(member).max(if member == leader { raised } else { 0.0 })
    }

    pub(super) fn check_leader(&self) -> Result<()> {
        let (Some(Leader { floor, rules }), members) = (&self.leader, &self.portfolio.members) else { return Ok(()) };
        require_within("leader.floor", [*floor], 0.0..=1.0)?;
        rules.iter().try_for_each(|Rule { leader, .. }| {
            let cause = format!("leader.rules names {leader}, which is not in portfolio.members");
            require(members.contains(leader), cause, "Correct the name, or remove the rule.")?;
            let sum: f64 = members.iter().map(|member| self.floor_under(leader, *floor, member)).sum();
            let cause = format!("the floors sum to {sum:.3} when {leader} leads");
            require(sum <= 1.0 + 1e-12, cause, "Lower leader.floor or portfolio.floor.")
        })
    }
}
