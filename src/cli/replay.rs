//! `bohta replay`

use std::{io, path::PathBuf};

use clap::Args;
use indicatif::HumanCount;
use serde::Serialize;

use super::{
    dynamics,
    flags::MachineFlags,
    front,
    output::{Done, Out, figure, json, row, table},
};
use crate::{
    Error,
    engine::{
        self,
        replay::{Message, name_of},
    },
    network::Choice,
    observe::GeneLog,
    search::{Registry, ranking::Standing, recipes::Recipe},
};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("view").args(["history", "messages", "population", "ancestry", "genes", "verify"]))]
pub struct Replay {
    /// The run's folder
    run: PathBuf,
    /// Look at the run as it was after this generation; alone, print its front then
    #[arg(long, value_name = "N")]
    to: Option<u64>,
    /// Leave out earlier generations from --history or --messages
    #[arg(long, value_name = "N", requires = "view", conflicts_with_all = ["population", "ancestry", "genes", "verify"])]
    from: Option<u64>,
    /// Print CSV with a row for each generation and sub-algorithm
    #[arg(long, conflicts_with = "json")]
    history: bool,
    /// Print the messages as JSON lines
    #[arg(long)]
    messages: bool,
    /// Print every member of the population
    #[arg(long)]
    population: bool,
    /// Print a front member's line of descent: chosen, best, or an index
    #[arg(long, value_name = "M", num_args = 0..=1, default_missing_value = "chosen")]
    ancestry: Option<Choice>,
    /// Print how each gene of the recipes moved, and which went with a lower loss
    #[arg(long)]
    genes: bool,
    /// Recompute the run, and name the first message that differs from the journal
    #[arg(long)]
    verify: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    machine: MachineFlags,
}

impl Replay {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        let replay = &engine::Replay::open(&self.run, self.to, &self.machine.options(registry))?;
        let first = self.from.unwrap_or(0);
        let last = replay.last_generation();
        if first > last {
            return Err(
                Error::input(format!("--from {first} is past generation {last}"), "Pass an earlier one.").into()
            );
        }
        let breeds_recipes = replay.saved_summary(last)?.is_some_and(|summary| summary.out_of_fold);
        if self.history {
            history(out, replay, first)
        } else if self.messages {
            replay.transcripts(first..=last, |transcript| {
                Message::all_of(&transcript, &replay.manifest().roster).iter().try_for_each(|message| {
                    serde_json::to_writer(&mut *out, message).map_err(io::Error::from)?;
                    Ok(writeln!(out)?)
                })
            })
        } else if self.population {
            self.print_population(out, replay)
        } else if let Some(choice) = self.ancestry {
            self.print_ancestry(out, replay, choice)
        } else if self.genes {
            let mut log = GeneLog::default();
            if breeds_recipes {
                log.read(&mut replay.records(), last)?;
            }
            let cause = format!("{} has no recipes in its journal", self.run.display());
            let mend = "Only a search of recipes, such as the default scenario, has named genes.";
            self.print(out, &log.genes().ok_or_else(|| Error::input(cause, mend))?, dynamics::print_genes)
        } else if self.verify {
            self.print(out, &replay.verify()?, |out, verified| {
                let first = HumanCount(verified.first_generation);
                let last = HumanCount(verified.generations);
                writeln!(out, "Generations {first} to {last} were recomputed, and match the journal, the history and the snapshots.")?;
                Ok(writeln!(out, "Digest: {}", verified.digest)?)
            })
        } else if self.to.is_some() {
            self.print(out, &replay.summary(last)?, front::print)
        } else {
            self.print(out, &replay.dynamics(10)?, |out, all| dynamics::print(out, all, breeds_recipes))
        }
    }

    fn print<T: Serialize>(&self, out: Out<'_>, value: &T, as_text: impl FnOnce(Out<'_>, &T) -> Done) -> Done {
        if self.json { json(out, value) } else { as_text(out, value) }
    }

    fn print_population(&self, out: Out<'_>, replay: &engine::Replay) -> Done {
        #[derive(Serialize)]
        struct Member {
            id: String,
            /// 0 is the front, and a network that failed has none.
            rank: Option<usize>,
            loss: f32,
            size: u32,
            /// Of a recipe, those that it asks for.
            widths: Vec<usize>,
            #[serde(skip_serializing_if = "Option::is_none")]
            recipe: Option<Recipe>,
        }
        let population = replay.population(replay.last_generation())?;
        let members = population.members().iter().zip(population.standings()).map(|(member, standing)| {
            let recipe = (*member.genome.layout == Recipe::layout()).then(|| Recipe::of(&member.genome));
            let asked_for = recipe.map(|recipe| vec![recipe.width as usize; recipe.layers as usize]);
            Member {
                id: name_of(member.id, &replay.manifest().roster),
                rank: Some(standing.rank).filter(|&rank| rank != Standing::FAILED),
                loss: member.score.loss,
                size: member.score.size,
                widths: asked_for.unwrap_or_else(|| member.genome.active_widths()),
                recipe,
            }
        });
        let mut members: Vec<_> = members.collect();
        members.sort_by_key(|member| (member.rank.unwrap_or(usize::MAX), member.size));
        self.print(out, &members, |out, members| {
            let rows = members.iter().map(|member| {
                let rank = member.rank.map_or("failed".into(), |rank| rank.to_string());
                row![member.id, rank, figure(member.loss.into()), member.size, front::layers(&member.widths)]
            });
            table(
                out,
                &[vec![row!["network", "rank", "loss", "size", "hidden layers"]], rows.collect()].concat(),
                &[0, 4],
            )
        })
    }

    fn print_ancestry(&self, out: Out<'_>, replay: &engine::Replay, choice: Choice) -> Done {
        let last = replay.last_generation();
        // A live search of recipes is not trained again unless a generation is asked for.
        let saved = replay.saved_summary(last)?.filter(|saved| saved.out_of_fold && self.to.is_none());
        let summary = saved.map_or_else(|| replay.summary(last), Ok)?;
        let member = &summary.front[choice.place(summary.chosen, summary.best, summary.front.len())?];
        self.print(out, &replay.ancestry(member.id)?, |out, line| {
            let rows = line.iter().map(|step| {
                row![
                    step.generation,
                    step.made_by,
                    figure(step.loss.into()),
                    step.size,
                    step.id,
                    step.parents.join(" ")
                ]
            });
            let titles = row!["generation", "made by", "loss", "size", "network", "parents"];
            table(out, &[vec![titles], rows.collect()].concat(), &[1, 4, 5])
        })
    }
}

fn history(out: Out<'_>, replay: &engine::Replay, first: u64) -> Done {
    let mut csv = csv::Writer::from_writer(out);
    let titles = "generation,sub_algorithm,offspring,survivors,subset_rows,evaluations,rows_scored,best_loss,hypervolume,\
                  stage,front_size,validation_loss,non_finite,seconds,credit,diversity,work,gain,weight";
    csv.write_record(titles.split(','))?;
    replay.history(|step| -> Done {
        let counts = step.counts;
        for (place, name) in replay.manifest().roster.iter().enumerate().filter(|_| counts.generations >= first) {
            let share = step.shares.get(place).copied().unwrap_or_default();
            let own = (counts.generations, name, share.offspring, share.survivors);
            let work = (step.subset_rows, counts.evaluations, counts.rows_scored);
            let levels = (step.best_loss, step.hypervolume, step.stage, step.front_size, step.validation_loss);
            let contribution = step.contributions.get(place + 1);
            let credit = contribution.map(|own| own.credit);
            let accounts = contribution.map_or([None; 3], |own| [own.work, own.gain, own.weight].map(Some));
            csv.serialize((own, work, levels, counts.non_finite, step.seconds, credit, step.diversity, accounts))?;
        }
        Ok(())
    })?;
    Ok(csv.flush()?)
}
