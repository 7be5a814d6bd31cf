//! Settings that make no sense together are refused by name, before a run folder exists.

use crate::common::refusal;

#[test]
fn nonsense_is_refused_by_name() {
    let cases = [
        ("pso --set continuation.stages=5 --set continuation.fraction=0.25", "continuation.fraction 0.25 ×"),
        ("pso --set continuation.stages=0", "continuation.stages"),
        ("pso --set continuation.stages=3 --set continuation.growth=adaptive", "continuation.stages is 3"),
        ("nsga2 --set population=1", "population"),
        ("nsde --set population=3", "population"),
        ("nsde --set population=5 --set nsde.donor=rand2", "at least 6"),
        ("omopso --set population=1", "population"),
        ("pso --set population=1", "population"),
        ("firefly --set population=1", "population"),
        ("cuckoo --set population=1", "population"),
        ("bohta --set population=2", "population 2 is too small for 3"),
        ("bohta --set portfolio.floor=0.4", "portfolio.floor"),
        ("bohta --set portfolio.members=[pso,wolf]", "\"wolf\""),
        ("bohta --task regression", "species"),
        ("bohta --set objective.loss=squared-error", "objective.loss"),
        ("bohta --set nsga2.mutation={weights=2,slopes=0,structure=0}", "nsga2.mutation"),
        ("bohta --set nsde.crossover={weights=1}", "nsde.crossover"),
        ("bohta-i --set data.validation=0 --generations 5", "refine.when"),
        ("pso --evaluations 39", "evaluations"),
        ("pso --set pso.inertia=nan", "pso.inertia"),
        ("firefly --set firefly.absorption=-1", "firefly.absorption"),
        ("cuckoo --set cuckoo.discovery=1.5", "cuckoo.discovery"),
        ("cma --set cma.step=0", "cma.step"),
        ("sgd --set sgd.momentum=1", "sgd.momentum"),
        ("adam --set adam.batch=0", "adam.batch"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (flags, named) in cases {
        let line = format!("train iris --scenario {flags}");
        let message = refusal(folder.path(), &line.split(' ').collect::<Vec<_>>(), 2);
        assert!(message.contains(named), "{flags}: {message}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
