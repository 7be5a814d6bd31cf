//! `bohta inspect`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{
    columns,
    flags::{ReadFlags, RoleFlags},
    output::{Done, Out, figure, json, notice, row, shown},
    sections::{Format, Section},
};
use crate::{
    data::MetaFeatures,
    engine::Source,
    search::{Registry, scenario::predict},
    study::{Subject, leaders::thesis_rules},
};

#[derive(Args)]
pub struct Inspect {
    /// A CSV, xlsx, Parquet or ARFF file, - for standard input, or a built-in table
    data: PathBuf,
    /// The scenario whose rules predict the leader
    #[arg(long, value_name = "NAME|FILE", default_value = "bohta-enhanced")]
    scenario: PathBuf,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Inspect {
    pub fn run(self, registry: &Registry, out: Out<'_>) -> Done {
        let rules = Source::read(&self.scenario, "".as_ref())?.parse(&[], registry)?.leader.unwrap_or_default().rules;
        let subject = Subject::open("", &self.data, &self.reading.options(), self.roles.roles(0.0), 1)?;
        let (dataset, notices) = subject.whole()?;
        let thesis = thesis_rules();
        let encoding = &dataset.encoding;
        let features = MetaFeatures::of(&dataset);
        let columns = columns::report(&subject.table, encoding);
        let [own, published] = [&rules, &thesis].map(|rules| predict(rules, &features));
        if self.json {
            let [own, published] = [own, published].map(|rule| rule.map(|rule| &rule.leader));
            return json(
                out,
                &json!({
                    "task": encoding.task(), "target": encoding.target.column(), "columns": columns, "notices": notices,
                    "meta_features": features, "predicted_leader": own, "thesis_leader": published,
                }),
            );
        }
        notices.iter().for_each(|text| notice(&shown(text)));
        let number = |value: f64| if value.fract() == 0.0 { value.to_string() } else { figure(value) };
        let values = MetaFeatures::NAMES.into_iter().filter_map(|name| Some(row![name, number(features.get(name)?)]));
        let leaders = [(self.scenario.display().to_string(), own), ("the thesis".into(), published)];
        let leaders = leaders.into_iter().filter_map(|(source, rule)| Some(row![source, rule?.leader, rule?]));
        let sections = [
            columns::section(&columns),
            Section::new("Meta-features", 1, &["Name", "Value"], values),
            Section::new("Predicted leader", 3, &["Rules of", "Leader", "Rule"], leaders),
        ];
        sections.iter().try_for_each(|section| section.print(out, Format::Text))
    }
}
