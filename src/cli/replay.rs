//! `bohta replay`

use std::{io, path::PathBuf};

use clap::Args;
use indicatif::HumanCount;
use serde::Serialize;

use super::{
    flags::MachineFlags,
    front,
    output::{Done, Out, figure, json, percent, row, table},
};
use crate::{
    Error,
    engine::{
        self,
        replay::{Dynamics, Message, Period, name_of},
    },
    network::Choice,
    search::{Registry, ranking::Standing},
};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("view").args(["history", "messages", "population", "ancestry", "verify"]))]
pub struct Replay {
    /// The run's folder
    run: PathBuf,
    /// Look at the run as it was after this generation; alone, print its front then
    #[arg(long, value_name = "N")]
    to: Option<u64>,
    /// Leave out earlier generations from --history or --messages
    #[arg(long, value_name = "N", requires = "view", conflicts_with_all = ["population", "ancestry", "verify"])]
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
            self.print(out, &replay.dynamics(10)?, dynamics)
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
            widths: Vec<usize>,
        }
        let population = replay.population(replay.last_generation())?;
        let members = population.members().iter().zip(population.standings()).map(|(member, standing)| Member {
            id: name_of(member.id, &replay.manifest().roster),
            rank: Some(standing.rank).filter(|&rank| rank != Standing::FAILED),
            loss: member.score.loss,
            size: member.score.size,
            widths: member.genome.active_widths(),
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
        let summary = replay.summary(replay.last_generation())?;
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

fn dynamics(out: Out<'_>, Dynamics { sub_algorithms, periods, whole }: &Dynamics) -> Done {
    let offspring = |period: &Period| period.tallies.iter().map(|tally| tally.offspring as f64).sum::<f64>();
    writeln!(out, "Each sub-algorithm's share of the offspring, and in brackets the share of those that survived:\n")?;
    let titles =
        [row!["generations"], sub_algorithms.clone(), row!["best loss", "hypervolume", "stage", "rows"]].concat();
    let rows = periods.iter().map(|period| {
        let shares = period.tallies.iter().map(|tally| {
            let made = tally.offspring as f64;
            let survivors = tally.survivors as f64;
            format!("{} {:>6}", percent(made, offspring(period)), format!("({})", percent(survivors, made)))
        });
        let span = format!("{}-{}", period.first_generation, period.last_generation);
        let levels = row![
            figure(period.best_loss.into()),
            format!("{:.4}", period.hypervolume),
            period.stage,
            period.subset_rows
        ];
        [row![span], shares.collect(), levels].concat()
    });
    table(out, &[vec![titles], rows.collect()].concat(), &[])?;

    writeln!(
        out,
        "\nOver the whole run. Superiority is the share of the generations in which it made the most offspring.\n"
    )?;
    let rows = sub_algorithms.iter().zip(&whole.tallies).map(|(name, tally)| {
        let superiority = percent(tally.superiority, whole.last_generation as f64);
        row![name, HumanCount(tally.offspring), HumanCount(tally.survivors), superiority]
    });
    table(out, &[vec![row!["sub-algorithm", "offspring", "survivors", "superiority"]], rows.collect()].concat(), &[0])
}
