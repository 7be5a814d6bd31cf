//! Whole runs on a GPU: what stays exact, and how a run moves between devices.

use std::{
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use bohta::{
    Changes, Device, Options,
    engine::{Seen, replay::Frames},
    search::{
        Scored,
        messages::{Job, Purpose},
    },
};

use crate::{common, support::*};

/// Each job that a search's first generations sent, with a part of its answers.
fn answers(plan: &bohta::Plan<'_>, device: Device) -> Vec<(Job, Vec<Scored>)> {
    let all = Arc::new(Mutex::new(Vec::new()));
    let seen_so_far = all.clone();
    let tap = move |seen: Seen<'_>| {
        if let Seen::Answers { job, scored } = seen {
            seen_so_far.lock().unwrap().push((job.clone(), scored.to_vec()));
        }
    };
    bohta::train(plan, &Options { tap: Some(Arc::new(tap)), ..on(device) }).unwrap();
    std::mem::take(&mut all.lock().unwrap())
}

#[test]
fn each_kind_of_job_gets_the_answers_that_a_cpu_evaluator_gives() {
    let concrete = common::table("concrete");
    let mut purposes = Vec::new();
    let mut trained = 0;
    let growing = ["population=8", "continuation.growth=adaptive"];
    let plans = [tiny(5), common::plan(&concrete, "pso", &growing, 30), common::plan(&IRIS, "bohta-i", &[], 8)];
    for plan in plans {
        let prepared = plan.clone().prepare(&usual()).unwrap();
        let bohta::data::Dataset { encoding, training, validation, .. } = prepared.dataset;
        let problem = bohta::search::Problem::new(&plan.scenario, &encoding, training, validation, &Default::default());
        let scenario = plan.scenario.clone();
        let Options { registry, isa, .. } = usual();
        let roster = scenario.portfolio.members.clone();
        let setup = bohta::search::Setup {
            seed: plan.seed,
            scenario,
            problem: problem.into(),
            roster,
            registry,
            isa,
            helpers: Default::default(),
        };
        let mut evaluator = bohta::search::Evaluator::new(setup.into());
        for (job, scored) in answers(&plan, Device::Gpu) {
            let expected = evaluator.evaluate(&job);
            for answer in scored {
                let own = expected.iter().find(|own| own.candidate.id == answer.candidate.id).unwrap();
                let [(loss, size), (expected, own_size)] =
                    [&answer, own].map(|scored| (scored.candidate.score.loss, scored.candidate.score.size));
                assert!(loss == expected || (loss - expected).abs() < 1e-4 * expected.max(1.0), "{loss}, {expected}");
                assert_eq!((size, answer.trained_rows), (own_size, own.trained_rows));
                trained += answer.trained_rows;
            }
            purposes.push(job.purpose);
        }
    }
    use Purpose::*;
    assert!([Start, Breed, Rescore, Probe, Check, Validate, Finish].iter().all(|kind| purposes.contains(kind)));
    assert!(trained > 0);
}

#[test]
fn one_seed_gives_one_result_on_any_thread_count() {
    for plan in [tiny(8), common::plan(&IRIS, "bohta-i", &[], 8)] {
        let train = |threads| bohta::train(&plan, &Options { device: Some(Device::Gpu), ..common::threads(threads) });
        let [one, three] = [1, 3].map(|threads| train(threads).unwrap());
        assert_eq!((&one.summary.digest, one.model), (&three.summary.digest, three.model));
        assert_ne!(one.summary.digest, digest(bohta::train(&plan, &usual())), "the CPU rounds otherwise");
    }
}

#[test]
fn a_generation_of_three_sub_algorithms_is_one_submission() {
    let submissions = |generations| {
        let gpu = gpu();
        let whole_rows = [&TINY[..], &["data.batch=0", "data.validation=0"]].concat();
        let options = Options { device: Some(Device::Opened(gpu.clone())), ..common::threads(3) };
        bohta::train(&common::plan(&IRIS, "bohta", &whole_rows, generations), &options).unwrap();
        gpu.submissions()
    };
    assert_eq!(submissions(30) - submissions(10), 20);
}

#[test]
fn kills_and_resumes_give_the_unbroken_digest() {
    let run = Run::vacant();
    let reached = || bohta::status(&run.root, &usual()).map_or(0, |status| status.last_generation);
    let train =
        "train iris --scenario bohta --device gpu --out run --generations 1000000000 --set journal.snapshot_every=50ms";
    let train: Vec<_> = train.split(' ').chain(TINY.iter().flat_map(|&setting| ["--set", setting])).collect();
    for call in [&train[..], &["resume", "run"], &["resume", "run", "--adapter", "0"]] {
        let before = reached();
        let mut program = common::program(run.home(), call).stderr(Stdio::null()).spawn().unwrap();
        while reached() <= before + 5 {
            assert_eq!(program.try_wait().unwrap(), None, "the program has ended");
            std::thread::sleep(Duration::from_millis(5));
        }
        program.kill().unwrap();
        program.wait().unwrap();
    }
    let last = reached() + 5;
    let unbroken = bohta::train(&tiny(last), &on(Device::Gpu)).unwrap().summary;
    let resumed = common::printed_json(run.home(), &["resume", "run", "--generations", &last.to_string()]);
    assert_eq!((&resumed["digest"], run.eras()), (&unbroken.digest.clone().into(), vec![(0, true)]));
    assert_eq!(resumed["adapter"], common::printed_json(run.home(), &["adapters"])[0]);
    assert_eq!(common::printed_json(run.home(), &["replay", "run", "--verify"])["digest"], unbroken.digest);
    assert_says(common::printed(run.home(), &["status", "run"]), &format!("Scored on {}.", unbroken.adapter.unwrap()));
}

#[test]
fn a_fork_takes_its_parents_device_unless_it_is_given_another() {
    let run = Run::vacant();
    let parent = digest(run.train(&tiny(10), &on(Device::Gpu)));
    let fork = |options: &Options| {
        let fork = Run::vacant();
        let found = digest(bohta::fork(&run.root, 6, &fork.root, &Changes::default(), options));
        let verified = fork.replay().verify().unwrap();
        assert_eq!((verified.first_generation, &verified.digest), (0, &found));
        (found == parent, fork.eras())
    };
    assert_eq!(fork(&usual()), (true, vec![(0, true)]));
    assert_eq!(fork(&on(Device::Gpu)), (true, vec![(0, true)]));
    assert_eq!(fork(&on(Device::Cpu)), (false, vec![(0, true), (6, false)]));
}

#[test]
fn a_resume_moves_a_run_between_devices_at_its_snapshot() {
    let run = Run::crashed(&on(Device::Gpu));
    let (options, notices) = noting(on(Device::Cpu));
    assert_eq!(run.resume(&until(8), &options).unwrap().summary.adapter, None);
    assert_says(notices(), "snapshot of generation 4");
    run.resume(&until(10), &usual()).unwrap();

    let (options, notices) = noting(on(Device::Gpu));
    let summary = run.resume(&until(12), &options).unwrap().summary;
    let adapter = summary.adapter.unwrap();
    assert_says(notices(), "computed by the CPU");
    assert_says(notices(), &format!("Scoring on the {} ", if adapter.software { "software adapter" } else { "GPU" }));
    assert_eq!(run.eras(), [(0, true), (4, false), (10, true)]);
    let verified = run.replay().verify().unwrap();
    assert_eq!((verified.first_generation, verified.digest), (0, summary.digest));
}

#[test]
fn a_run_of_another_adapter_driver_or_release_is_read_and_carried_on_but_not_recomputed() {
    let unbroken = digest(bohta::train(&tiny(12), &on(Device::Gpu)));
    type Edit = fn(&mut bohta::store::Era);
    let edits: [(Edit, _); 3] = [
        (|era| era.adapter.as_mut().unwrap().name = "Elsewhere 9000".into(), "Elsewhere 9000"),
        (|era| era.adapter.as_mut().unwrap().driver = "older 1.0".into(), "older 1.0), which is not at hand"),
        (|era| era.version = "0.0.1".into(), "another release"),
    ];
    for (edit, words) in edits {
        let run = Run::crashed(&on(Device::Gpu));
        run.edit_manifest(|manifest| edit(&mut manifest.eras[0]));
        assert_eq!(run.replay().summary(4).unwrap().generations, 4);
        assert_says(run.replay().summary(6).unwrap_err(), words);
        assert_says(run.replay().verify().unwrap_err(), words);
        let mut frames = Frames::open(&run.root, &usual()).unwrap();
        assert!(frames.scene(4, Duration::MAX).is_ok() && frames.scene(5, Duration::MAX).is_err());

        let fork = Run::vacant();
        let (options, notices) = noting(usual());
        // This adapter only goes by another name there, so the digest shows that nothing else was lost.
        assert_eq!(digest(bohta::fork(&run.root, 7, &fork.root, &until(12), &usual())), unbroken);
        assert_eq!(digest(run.resume(&until(12), &options)), unbroken);
        assert_says(notices(), words);
        assert_says(notices(), "snapshot of generation 4");
        assert_eq!([run.eras(), fork.eras()], [[(0, true), (4, true)]; 2]);
        assert_eq!(run.replay().verify().unwrap().first_generation, 5);
    }
}
