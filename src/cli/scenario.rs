//! `bohta scenario`

use clap::Args;

use super::output::{Done, Out, row, table};
use crate::search::scenario::{BUILT_IN, DEFAULT, built_in};

#[derive(Args)]
pub struct Scenario {
    /// The scenario to print
    name: Option<String>,
}

impl Scenario {
    pub fn run(self, out: Out<'_>) -> Done {
        if let Some(name) = self.name {
            return Ok(out.write_all(built_in(&name)?.as_bytes())?);
        }
        let about = |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches("# ");
        table(out, &BUILT_IN.iter().map(|(name, text)| row![name, about(text)]).collect::<Vec<_>>(), &[0, 1])?;
        writeln!(out, "\nThe default is {DEFAULT}. To make your own:")?;
        Ok(writeln!(out, "  bohta scenario {DEFAULT} > mine.toml\n  bohta train DATA --scenario mine.toml")?)
    }
}
