//! `bohta leaders`

use std::path::PathBuf;

use clap::Args;

use super::{
    output::{Done, Out, json, notice, row, shown, typed},
    sections::{Format, Section},
    tune::refuse_foreign,
};
use crate::{
    search::scenario::Rule,
    study::{
        Ledger, Results,
        leaders::{Example, Guess, Lesson},
        replace,
    },
};

#[derive(Args)]
pub struct Leaders {
    /// A study's folder
    study: PathBuf,
    /// The method to learn from [default: the first in which sub-algorithms compete]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
    /// Tables to test on and not to learn from [default: each file in turn]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    test: Vec<String>,
    /// Write the scenario bohta-enhanced with these rules
    #[arg(long, value_name = "FILE.toml")]
    out: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

const MARK: &str = "# Learnt by `bohta leaders`";

impl Leaders {
    pub fn run(self, out: Out<'_>) -> Done {
        let results = Results::read(&Ledger::open(&self.study)?)?;
        let (method, examples) = Example::all(&results, self.method.as_deref())?;
        let lesson = Lesson::new(&examples, &self.test)?;
        let name = &results.design.methods[method].name;
        let lacking = results
            .places
            .iter()
            .filter(|place| place.method == method && results.records.measures(place.id).is_none());
        if let count @ 1.. = lacking.count() {
            notice(&format!("{count} runs of {name:?} are missing. `bohta compare` names them."));
        }
        let members: Vec<_> = examples[0].superiority.iter().map(|member| member.0.as_str()).collect();
        if let Some(path) = &self.out {
            refuse_foreign(path, MARK)?;
            let rules: String =
                lesson.rules.iter().map(|rule| format!("  {},\n", toml::Value::from(rule.to_string()))).collect();
            let members = toml::Value::from(members.clone());
            let from = shown(&format!("from the runs of {name}."));
            let text = format!(
                "{MARK} {from}\n\n[portfolio]\nmembers = {members}\n\n[leader]\nfloor = 0.2\nrules = [\n{rules}]\n"
            );
            replace(path, text.as_bytes())?;
            notice(&format!("Wrote {}, for use as --scenario.", typed(path)));
        }
        if self.json || self.format == Format::Json {
            return json(out, &lesson);
        }

        let guesses = lesson.guesses.iter().map(|guess| {
            let shares = members.iter().map(|name| guess.superiority.iter().find(|member| member.0 == *name));
            let shares = shares.map(|member| member.map_or("-".into(), |member| format!("{:.2}", member.1)));
            row![guess.dataset, guess.leader, guess.tree, guess.thesis].into_iter().chain(shares).collect()
        });
        let right = |name: &str, guess: fn(&Guess) -> &String| {
            row![name, lesson.guesses.iter().filter(|of| *guess(of) == of.leader).count(), lesson.guesses.len()]
        };
        let scores = [
            right("The tree", |of| &of.tree),
            right("The thesis's rules", |of| &of.thesis),
            right("Always the commonest leader", |of| &of.commonest),
        ];
        let rules = Section {
            notes: lesson.rules.iter().map(Rule::to_string).collect(),
            ..Section::new("Rules", 0, &[], [].into_iter())
        };
        let titles = [&["Table", "Leader", "Tree", "Thesis"], &members[..]].concat();
        let sections = [
            Section::new(format!("Superiority in {name}, and the guesses"), 4, &titles, guesses),
            rules,
            Section::new("On tables that were not learnt from", 1, &["Guess", "Right", "Of"], scores.into_iter()),
        ];
        sections.iter().try_for_each(|section| section.print(out, self.format))
    }
}
