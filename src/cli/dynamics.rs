//! What `bohta replay` prints of how a search went: who bred, who improved the result, and how the genes moved.

use indicatif::HumanCount;

use super::{
    front::duration,
    output::{Done, Out, figure, percent, row, shown, table},
};
use crate::{
    engine::replay::{Dynamics, Period, Tally},
    observe::{Gene, Genes},
};

pub fn print(out: Out<'_>, dynamics: &Dynamics, breeds_recipes: bool) -> Done {
    print_periods(out, dynamics, breeds_recipes)?;
    print_totals(out, dynamics, breeds_recipes)
}

fn print_periods(out: Out<'_>, dynamics: &Dynamics, breeds_recipes: bool) -> Done {
    let Dynamics { sub_algorithms, periods, whole } = dynamics;
    if periods.is_empty() {
        return Ok(writeln!(out, "Nothing has been bred yet.")?);
    }
    writeln!(out, "Each sub-algorithm's share of the offspring, and in brackets the share of those that survived:\n")?;
    // A column without cells is left out.
    let cell = |is_shown: bool, text: String| if is_shown { text } else { String::new() };
    let has_gains = whole.total(|tally| tally.gain) > 0.0;
    let levels = row![
        if breeds_recipes { "ensemble loss" } else { "best loss" },
        cell(!breeds_recipes, "hypervolume".into()),
        "stage",
        "rows",
        cell(whole.seconds.is_some(), "time".into()),
        cell(has_gains, "gained most".into())
    ];
    let titles = [row!["generations"], sub_algorithms.iter().map(|name| shown(name)).collect(), levels].concat();
    let rows = periods.iter().map(|period| {
        let shares = period.tallies.iter().map(|tally| {
            let made = tally.offspring as f64;
            let all = period.total(|tally| tally.offspring as f64);
            format!("{} {:>6}", percent(made, all), format!("({})", percent(tally.survivors as f64, made)))
        });
        let span = format!("{}-{}", period.first_generation, period.last_generation);
        let loss = period.validation_loss.filter(|_| breeds_recipes).unwrap_or(period.best_loss);
        let gainers = named(period, sub_algorithms).filter(|(_, tally)| tally.gain > 0.0);
        let gainer = gainers.max_by(|a, b| a.1.gain.total_cmp(&b.1.gain));
        let levels = row![
            figure(loss.into()),
            cell(!breeds_recipes, format!("{:.4}", period.hypervolume)),
            period.stage,
            period.subset_rows,
            period.seconds.map_or(String::new(), |seconds| duration(seconds.into())),
            cell(has_gains, gainer.map_or("-".into(), |(name, _)| name))
        ];
        [row![span], shares.collect(), levels].concat()
    });
    table(out, &[vec![titles], rows.collect()].concat(), &[])
}

fn named<'a>(period: &'a Period, names: &'a [String]) -> impl Iterator<Item = (String, &'a Tally)> {
    names.iter().map(|name| shown(name)).zip(&period.tallies).chain([("coordinator".into(), &period.coordinator)])
}

fn print_totals(out: Out<'_>, Dynamics { sub_algorithms, whole, .. }: &Dynamics, breeds_recipes: bool) -> Done {
    let has_accounts = whole.total(|tally| tally.work) > 0.0;
    let result = if breeds_recipes { "ensemble" } else { "front" };
    let titles =
        row!["sub-algorithm", "offspring", "survivors", "superiority", "credit", "work", "gains", result, "last gain"];
    let rows = named(whole, sub_algorithms).map(|(name, tally)| {
        let share = |figure: fn(&Tally) -> f64| percent(figure(tally), whole.total(figure));
        row![
            name,
            HumanCount(tally.offspring),
            HumanCount(tally.survivors),
            percent(tally.superiority, whole.last_generation as f64),
            share(|tally| tally.credit),
            share(|tally| tally.work),
            share(|tally| tally.gain),
            share(|tally| tally.weight.into()),
            tally.last_gain.map_or("-".into(), |generation| HumanCount(generation).to_string())
        ]
    });
    let mut rows: Vec<_> = [titles].into_iter().chain(rows).collect();
    if !has_accounts {
        rows.pop();
        rows.iter_mut().for_each(|row| row.truncate(4));
    }
    writeln!(out, "\nOver the whole run:\n")?;
    table(out, &rows, &[0])?;
    writeln!(out, "\nSuperiority is the share of the generations in which it made the most offspring.")?;
    if has_accounts {
        let (loss, held) = match breeds_recipes {
            true => ("the ensemble's out-of-fold loss", "its recipes' weight at the end"),
            false => ("the best loss on each generation's rows", "its share of the non-dominated networks at the end"),
        };
        writeln!(out, "Credit sets the next budget. Gains are falls in {loss}, and {result} is {held}.")?;
        writeln!(out, "The coordinator makes the first population, and rescores, refines and distils.")?;
    }
    Ok(())
}

pub fn print_genes(out: Out<'_>, Genes { recipes, generations, genes }: &Genes) -> Done {
    let last = generations.len() - 1;
    let mut places = vec![0, last / 3, 2 * last / 3, last];
    places.dedup();
    writeln!(out, "Each gene's median in the population, and its rank correlation with the loss:\n")?;
    let moments = places.iter().map(|&place| format!("at {}", generations[place]));
    let titles = [row!["gene"], moments.collect(), row!["correlation", "p"]].concat();
    let rows = genes.iter().map(|Gene { name, path, correlation, p, is_clear }| {
        let medians = places.iter().map(|&place| format!("{:.2e}", path[place][1]).parse().unwrap_or(f64::NAN));
        let verdict = match correlation.filter(|_| *is_clear) {
            Some(correlation) if correlation < 0.0 => "<- higher did better",
            Some(_) => "<- lower did better",
            None => "",
        };
        let correlation = correlation.map_or("-".into(), |correlation| format!("{correlation:+.2}"));
        let medians = medians.map(|median| median.to_string()).collect();
        [row![name], medians, row![correlation, format!("{p:.3}"), verdict]].concat()
    });
    table(out, &[vec![titles], rows.collect()].concat(), &[0, places.len() + 3])?;
    writeln!(
        out,
        "\nOf {recipes} recipes, each ranked within its generation. p is corrected for the number of genes."
    )?;
    Ok(writeln!(
        out,
        "Genes are inherited together, so a correlation shows what went with a low loss, and not its cause."
    )?)
}
