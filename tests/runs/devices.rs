//! A run of a GPU that this program cannot reach, whether it is built with GPU support or not.
//! `tests/gpu` has all that needs an adapter.

use bohta::kernel::gpu::Adapter;

use crate::support::*;

/// It has finished at generation 4.
fn run_from_elsewhere() -> Run {
    let (run, _) = Run::of(&tiny(&[], 12), &stopping_at(4, quick()));
    run.resume(&until(4), &quick()).unwrap();
    let mut manifest = run.folder().manifest().unwrap();
    let name = "Elsewhere 9000".into();
    let api = "Vulkan".into();
    let driver = "1.0".into();
    manifest.eras[0].adapter = Some(Adapter { name, api, driver, software: false });
    run.folder().write_manifest(&manifest).unwrap();
    run
}

#[test]
fn it_is_read_and_goes_on_on_the_cpu_when_asked_to() {
    let run = run_from_elsewhere();
    assert_eq!((run.finish().generations, run.journal().len()), (4, 5));
    assert_says(run.refusal("replay run --verify", 2), "the GPU Elsewhere 9000 (Vulkan, 1.0), which is not at hand");
    assert_eq!(run.json("resume run --generations 12 --device cpu")["digest"], unbroken(&tiny(&[], 12)).digest);
    assert_eq!((run.eras(), run.replay().verify().unwrap().first_generation), (vec![0, 4], 5));
}

#[cfg(not(feature = "gpu"))]
#[test]
fn a_build_without_gpu_support_says_so_and_never_falls_back() {
    let run = run_from_elsewhere();
    let before = run.files();
    let calls = ["train iris --device gpu --out new", "train iris --adapter 0 --out new", "adapters"];
    for call in calls.into_iter().chain(["resume run --generations 12", "fork run --at 4 --out new"]) {
        assert_says(run.refusal(call, 2), "built without GPU support");
    }
    assert!(run.files() == before && !run.home.path().join("new").exists());
}
