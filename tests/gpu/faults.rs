//! What is refused before a run starts, and what stops one.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bohta::{Changes, Device, Options};

use crate::{common, support::*};

#[test]
fn a_lost_device_stops_the_run_which_then_resumes_exactly() {
    let run = Run::vacant();
    let gpu = gpu();
    let (options, notices) = noting(during(6, on(Device::Opened(gpu.clone())), move || gpu.destroy()));
    let error = run.train(&tiny(10), &options).unwrap_err();
    for words in ["generation 6", "the device was lost", "bohta resume"] {
        assert_says(&error, words);
    }
    assert!(!error.is_input() && !notices().contains("restarted"));
    assert_eq!(run.replay().last_generation(), 5);
    assert_eq!(digest(run.resume(&Changes::default(), &usual())), digest(bohta::train(&tiny(10), &on(Device::Gpu))));
}

#[test]
fn a_run_whose_gpu_failed_at_once_goes_on_without_it() {
    let run = Run::vacant();
    let gpu = gpu();
    gpu.destroy();
    let failed = format!("{} failed", gpu.adapter());
    assert_says(run.train(&tiny(5), &on(Device::Opened(gpu))).unwrap_err(), &failed);
    assert_eq!(digest(run.resume(&Changes::default(), &on(Device::Cpu))), digest(bohta::train(&tiny(5), &usual())));
    assert_eq!(run.eras(), [(0, false)]);
}

#[test]
fn a_sub_algorithm_that_panics_leaves_no_other_waiting_for_the_gpu() {
    for threads in [1, 3] {
        let has_panicked = AtomicBool::new(false);
        let options = Options { device: Some(Device::Gpu), ..common::threads(threads) };
        let (options, notices) =
            noting(during(3, options, move || assert!(has_panicked.swap(true, Relaxed), "planted")));
        assert_eq!(digest(bohta::train(&tiny(6), &options)), digest(bohta::train(&tiny(6), &on(Device::Gpu))));
        assert_says(notices(), "restarted");
    }
}

#[test]
fn a_network_beyond_the_shader_and_an_unknown_adapter_are_refused_before_any_write() {
    let run = Run::vacant();
    let train = ["train", "iris", "--scenario", "pso", "--out", "run", "--set", "population=2"];
    let refusal = |more: &[&str]| common::refusal(run.home(), &[&train, more].concat(), 2);
    assert_says(refusal(&["--device", "gpu", "--set", "network.hidden=[2000, 2000]"]), "4-2000-2000-3 is too large");
    assert_says(refusal(&["--adapter", "abacus"]), "Pass --adapter 0 for the ");
    assert_says(refusal(&["--adapter", "9"]), "no adapter matches \"9\"");
    assert_says(refusal(&["--adapter", "0", "--device", "cpu"]), "Leave out one");
    assert!(!run.root.exists());
    assert_eq!(bohta::kernel::gpu::find(&gpu().adapter().name.to_uppercase()), Ok(0));
}

/// Vulkan is the only way to a GPU there, and its loader can be told to find no driver.
#[cfg(target_os = "linux")]
#[test]
fn without_an_adapter_all_that_is_stored_opens_and_only_the_user_moves_a_run_to_the_cpu() {
    let run = Run::crashed(&on(Device::Gpu));
    let call = |call: &str, status| {
        let mut program = common::program(run.home(), &call.split(' ').collect::<Vec<_>>());
        let output =
            program.envs([("VK_DRIVER_FILES", "none.json"), ("VK_ICD_FILENAMES", "none.json")]).output().unwrap();
        let words = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{call}: {words}");
        words
    };
    for refused in ["adapters", "train iris --device gpu --out new", "resume run", "fork run --at 4 --out new"] {
        assert_says(call(refused, 2), "no GPU adapter was found");
    }
    assert!(!run.home().join("new").exists() && run.replay().last_generation() == 9);
    assert_says(call("replay run --verify", 2), "which is not at hand");
    for read in
        ["status run", "predict run iris", "replay run --messages", "replay run --to 0", "report run --out r.html"]
    {
        call(read, 0);
    }

    let finished = Run::vacant();
    finished.train(&tiny(2), &on(Device::Gpu)).unwrap();
    std::fs::rename(&finished.root, run.home().join("finished")).unwrap();
    assert_says(call("resume finished", 0), "reached its limit");

    assert_says(call("resume run --device cpu", 0), "snapshot of generation 4");
    assert_says(call("replay run --verify", 0), "Generations 5 to 9");
}
