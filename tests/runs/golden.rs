//! Pinned digests, which say when a revision must go up.

use std::fs;

use bohta::{Registry, engine::REVISION, search::scenario::BUILT_IN};
use xxhash_rust::xxh3::xxh3_64;

use crate::{common, support::*};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runs/golden.txt");
const REWRITE: &str = "run `BOHTA_REWRITE=golden cargo test --test runs golden`";

#[test]
fn every_scenario_computes_what_this_engine_revision_always_has() {
    let mut lines = vec![format!("revision {REVISION}")];
    // One table has classes, categories and gaps, and the other a numeric target.
    for table in ["penguins", "concrete"].map(common::table) {
        for (name, _) in BUILT_IN {
            let plan = common::plan(&table, name, &[], if *name == "auto" { 3 } else { 24 });
            let revisions = plan.scenario.revisions(&Registry::default());
            let found = unbroken(&plan);
            let model = xxh3_64(&found.model.to_json());
            lines.push(format!("{name} on {}, {revisions:?}: {}{model:016x}", table.name(), found.digest));
        }
    }
    if is_to_rewrite("golden") {
        fs::write(FILE, lines.join("\n") + "\n").unwrap();
    }

    let golden = fs::read_to_string(FILE).unwrap();
    assert_eq!(golden.lines().next(), Some(&*lines[0]), "The revision is new, so {REWRITE}.");
    for line in &lines[1..] {
        let case = line.trim_end_matches(|letter: char| letter.is_ascii_hexdigit());
        let pinned = golden.lines().find(|pinned| pinned.starts_with(case));
        assert_eq!(
            pinned.unwrap_or_else(|| panic!("{case}has no digest yet, so {REWRITE}.")),
            line,
            "Stored runs can no longer be recomputed, unless only the scenario's file has changed. \
             Raise the revision of the method that changed, or engine::REVISION if all did, then {REWRITE}."
        );
    }
}
