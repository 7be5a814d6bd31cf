//! Each view of a run's past, on the real program where it is one of text.

use std::collections::{BTreeMap, BTreeSet};

use bohta::Replay;
use serde_json::{Value, json};

use crate::support::*;

const LAST: u64 = 20;

fn sample() -> (Run, Found) {
    Run::of(&tiny(&["population=12", "continuation.stages=3"], LAST), &quick())
}

fn messages(run: &Run, flags: &str) -> Vec<Value> {
    run.printed(&format!("replay run --messages {flags}")).lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn the_history_has_a_row_for_each_generation_and_sub_algorithm() {
    let (run, _) = sample();
    let text = run.printed("replay run --history");
    let titles =
        "generation,sub_algorithm,offspring,survivors,subset_rows,evaluations,rows_scored,best_loss,hypervolume";
    assert!(text.starts_with(titles));
    let rows: Vec<Vec<_>> = text.lines().skip(1).map(|line| line.split(',').collect()).collect();
    assert_eq!(rows.len() as u64, 3 * (LAST + 1));
    for (rows, transcript) in rows.chunks(3).zip(run.journal()).skip(1) {
        for ((row, allotment), name) in rows.iter().zip(transcript.allotments).zip(["nsga2", "nsde", "omopso"]) {
            let survivors = allotment.offered.iter().filter(|id| transcript.survivors.contains(id)).count();
            assert_eq!(
                row[..4].join(","),
                format!("{},{name},{},{survivors}", transcript.generation, allotment.budget)
            );
        }
    }
    let summary = run.status().summary;
    let last = rows.last().unwrap();
    assert_eq!(last[5..7].join(","), format!("{},{}", summary.evaluations, summary.rows_scored));
    assert_eq!((rows[0][9], last[9]), ("1", "3"), "the continuation stages");
    let part = run.printed("replay run --history --from 4 --to 5");
    assert_eq!(part.lines().skip(1).collect::<Vec<_>>(), text.lines().skip(1 + 3 * 4).take(6).collect::<Vec<_>>());
}

#[test]
fn the_history_says_who_was_credited_and_who_gained() {
    let (run, _) = Run::of(&tiny(&["data.batch=0", "continuation.stages=1"], 30), &quick());
    let steps = run.history();
    for (step, transcript) in steps.iter().zip(run.journal()).skip(1) {
        for (share, own) in step.shares.iter().zip(&step.contributions[1..]) {
            assert_eq!(own.credit, (f64::from(share.survivors) / f64::from(share.offspring.max(1))) as f32);
        }
        let fall = steps[transcript.generation as usize - 1].best_loss - step.best_loss;
        let mut scored = transcript.exchanges.iter().flat_map(|exchange| &exchange.entries);
        let finder = scored.find(|entry| entry.score.loss == step.best_loss).filter(|_| fall > 0.0);
        for (maker, own) in step.contributions.iter().enumerate() {
            let has_found = finder.is_some_and(|entry| usize::from(entry.id.maker) == maker);
            assert_eq!(own.gain, if has_found { fall } else { 0.0 });
        }
        assert!((step.contributions.iter().map(|own| own.weight).sum::<f32>() - 1.0).abs() < 1e-5);
    }
    assert!(steps[30].best_loss < steps[0].best_loss);
    let text = run.printed("replay run --history");
    let rows: Vec<BTreeMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let column = |name: &str| rows.iter().map(|row| row[name].parse().unwrap()).collect::<Vec<f32>>();
    assert!(column("seconds").is_sorted() && column("seconds")[0] > 0.0);
    assert_eq!(column("credit")[3 * 7 + 1], steps[7].contributions[2].credit);
    assert!(column("diversity")[0] > 0.0 && column("diversity")[90] != column("diversity")[0]);
}

#[test]
fn the_dynamics_add_up_to_the_history() {
    let (run, _) = sample();
    let dynamics = run.replay().dynamics(10).unwrap();
    let spans: Vec<_> =
        dynamics.periods.iter().map(|period| (period.first_generation, period.last_generation)).collect();
    assert_eq!(spans, Vec::from_iter((1..=10).map(|part| (2 * part - 1, 2 * part))));
    for (place, tally) in dynamics.whole.tallies.iter().enumerate() {
        let survivors: u32 = run.history().iter().map(|step| step.shares[place].survivors).sum();
        let offspring: u64 = dynamics.periods.iter().map(|period| period.tallies[place].offspring).sum();
        assert_eq!((tally.offspring, tally.survivors), (offspring, survivors.into()));
    }
    let superiority: f64 = dynamics.whole.tallies.iter().map(|tally| tally.superiority).sum();
    assert!((superiority - LAST as f64).abs() < 1e-9);
    assert_eq!(run.json("replay run")["whole"]["last_generation"], LAST);
    for words in ["omopso", "superiority", "hypervolume", "19-20"] {
        assert_says(run.printed("replay run"), words);
    }
}

#[test]
fn the_messages_of_a_generation_come_in_the_order_of_the_protocol() {
    let (run, _) = sample();
    let lines = messages(&run, "--from 1 --to 1");
    let steps = lines.iter().map(|line| format!("{} {}", line["from"], line["type"]).replace('"', ""));
    let steps = steps.collect::<Vec<_>>().join(", ");
    assert!(steps.starts_with("coordinator job, evaluators scores, coordinator order, nsga2 job"), "{steps}");
    assert_says(&steps, "nsga2 job, evaluators scores, nsga2 brood, coordinator order, nsde job");
    assert!(steps.ends_with("coordinator selection") && lines.iter().all(|line| line["generation"] == 1));

    let population = run.json("replay run --population --to 1");
    let ids: BTreeSet<_> = population.as_array().unwrap().iter().map(|member| member["id"].to_string()).collect();
    let survivors = lines.last().unwrap()["survivors"].as_array().unwrap();
    assert_eq!((ids.len(), ids), (12, survivors.iter().map(Value::to_string).collect()));
    assert_says(run.printed("replay run --population"), "hidden layers");
}

#[test]
fn the_front_at_any_generation_is_that_of_a_run_that_stopped_there() {
    let (run, _) = sample();
    for generation in [0, 7, LAST] {
        let plan = tiny(&["population=12", "continuation.stages=3"], generation);
        let short = json!(bohta::train(&plan, &quick()).unwrap().summary);
        let then = run.json(&format!("replay run --to {generation}"));
        for key in ["generations", "evaluations", "digest", "chosen", "best"] {
            assert_eq!(then[key], short[key], "{key}");
        }
    }
    assert_says(run.refusal("replay run --to 21", 2), "Pass --to 0 to 20");
    assert_says(run.refusal("replay run --history --from 9 --to 8", 2), "--from 9 is past generation 8");
    assert_says(run.refusal("replay run --ancestry 99", 2), "99");
}

#[test]
fn an_ancestry_is_an_unbroken_line_from_the_first_population() {
    let (run, _) = sample();
    let (thinned, _) = Run::of(&tiny(&["population=12", "continuation.stages=3", EAGER, NO_ROOM], LAST), &quick());
    let replay = run.replay();
    let mut longest = 0;
    for member in replay.population(LAST).unwrap().members() {
        let line = replay.ancestry(member.id).unwrap();
        assert_eq!((&*line[0].made_by, line.last().unwrap().generation), ("start", member.id.generation));
        for pair in line.windows(2) {
            assert_eq!(pair[1].parents[0], pair[0].id);
            assert_says(&pair[1].id, &format!("/{}/", pair[1].made_by));
        }
        assert_eq!(json!(thinned.replay().ancestry(member.id).unwrap()), json!(line));
        longest = longest.max(line.len());
    }
    assert!(longest > 2);
    let summary = run.status().summary;
    let line = run.json("replay run --ancestry best");
    assert_eq!(line.as_array().unwrap().last().unwrap()["generation"], summary.front[summary.best].id.generation);
    assert_says(run.printed("replay run --ancestry"), "made by");
}

#[test]
fn journal_genomes_keeps_every_new_network_whole() {
    let (run, result) = Run::of(&tiny(&["journal.genomes=true"], 6), &quick());
    assert_eq!(result, unbroken(&tiny(&[], 6)));
    let exchanges = run.journal().into_iter().flat_map(|transcript| transcript.exchanges);
    let kept: Vec<_> =
        exchanges.flat_map(|one| one.entries).filter_map(|entry| Some((entry.id, entry.genome?))).collect();
    assert_eq!(kept.len(), 7 * 6);
    for member in run.replay().population(6).unwrap().members() {
        assert!(kept.contains(&(member.id, member.genome.clone())));
    }
    assert_eq!(messages(&run, "--to 0")[1]["networks"][0]["genome"]["widths"], json!([4, 3, 3]));
}

#[test]
fn a_run_that_stopped_at_generation_0_has_every_view() {
    let (run, whole) = Run::of(&tiny(&[], 0), &quick());
    for flags in ["", " --history", " --messages", " --population", " --ancestry", " --to 0"] {
        assert!(!run.printed(&format!("replay run{flags}")).is_empty());
    }
    assert_says(run.printed("replay run --verify"), &whole.digest);
}

#[test]
fn verify_and_resume_name_the_first_message_that_differs() {
    let (run, whole) = Run::of(&drifting(&[], 9), &with_drift::<NEVER>());
    let verify = |last, options| Replay::open(&run.root, Some(last), &options).unwrap().verify();
    assert_eq!(verify(9, with_drift::<NEVER>()).unwrap().digest, whole.digest);
    assert_eq!(verify(4, with_drift::<5>()).unwrap().generations, 4);
    let difference = "of generation 5 (scores from evaluators to drift) differs: networks[0].";
    assert_says(verify(9, with_drift::<5>()).unwrap_err(), difference);

    run.keep_snapshots(&[0]);
    let before = run.files();
    assert_says(run.resume(&set(&[]), &with_drift::<5>()).unwrap_err(), difference);
    assert!(run.files() == before);
}

#[test]
fn verify_finds_a_difference_by_the_hash_of_a_thinned_stretch() {
    let (run, _) = Run::of(&drifting(&[EAGER, NO_ROOM], 9), &with_drift::<NEVER>());
    let replay = Replay::open(&run.root, None, &with_drift::<5>()).unwrap();
    assert_says(replay.verify().unwrap_err(), "the hash of generations 5 to 5 differs");
    assert_says(transcripts(&replay, 6, 7).unwrap_err(), "the hash of generations 5 to 5 differs");
}

#[test]
fn a_program_without_the_runs_sub_algorithm_reads_all_that_is_stored() {
    let (run, whole) = Run::of(&drifting(&[EAGER], 9), &with_drift::<NEVER>());
    run.keep_snapshots(&[0, 4, 9]);
    assert_eq!(run.json("status run")["digest"], whole.digest);
    assert_eq!(run.json("replay run --to 4")["generations"], 4);
    assert_says(run.printed("replay run --ancestry"), "start");
    for call in ["replay run", "replay run --history", "replay run --messages"] {
        assert_says(run.printed(call), "drift");
    }
    assert_eq!(run.json("replay run --population --to 4").as_array().unwrap().len(), 6);
    for call in ["replay run --verify", "replay run --to 5", "resume run", "fork run --at 4 --out other"] {
        assert_says(run.refusal(call, 2), "the run needs the sub-algorithm \"drift\", which this program lacks");
    }
}
