//! Plans: what they stand for, what is refused, and names that must stay text.

use std::{fs, path::Path};

use bohta::{
    Registry,
    breeding::{Request, SubAlgorithm, Turn},
    study::{Narrowing, Study},
};

use crate::{Lab, assert_says};

#[test]
fn grids_single_changes_and_settings_for_one_table() {
    let lab = Lab::new(
        r#"
        seeds = 1
        manifest = "lists/manifest.csv"
        budget.generations = 0
        [[methods]]
        scenario = "bohta"
        grid = { population = [20, 30], portfolio.floor = [0.1, 0.2] }
        [[methods]]
        scenario = "nsde"
        name = "de"
        set.population = 10
        vary = { population = [12], nsde.donor = ["rand1"] }
        on.B.population = 11
        "#,
    );
    fs::create_dir(lab.path().join("lists")).unwrap();
    lab.write(
        "lists/manifest.csv",
        "code,file,task,target,ignore\nA,t.csv,,species,\nB,t.csv,regression,petal_width,species\n",
    );
    lab.write("lists/t.csv", include_str!("../../datasets/iris.csv"));
    lab.run("study plan.toml --out s");
    let rows = lab.results("s");
    let column = |name: &str| rows.iter().map(|row| row[name].as_str()).collect::<Vec<_>>();
    assert_eq!(
        column("method")[3..7],
        ["bohta population=30 portfolio.floor=0.2", "de", "de population=12", "de nsde.donor=rand1"]
    );
    assert_eq!(column("set.portfolio.floor")[..5], ["0.1", "0.2", "0.1", "0.2", ""]);
    assert_eq!(column("evaluations").join(" "), "20 20 30 30 10 12 10 20 20 30 30 11 12 11");
    assert_says(&lab.run("study plan.toml --out t --tables B --methods de --seeds 5 --dry-run"), "Runs: 15,");
}

#[test]
fn a_table_has_the_keys_of_the_reading_flags() {
    let lab = Lab::new(
        r#"
        seeds = 1
        methods = ["nsga2"]
        budget.generations = 0
        tables = [
            { name = "a", file = "t.csv", encoding = "latin1", missing = ["n.d.", -1] },
            { name = "b", file = "t.csv", encoding = "latin1", missing = ["n.d.", -1], keep_wild = true },
        ]
        "#,
    );
    let rows: String = (0..40).map(|row| format!("{row}.5,{}\n", row % 2)).collect();
    fs::write(lab.path().join("t.csv"), [b"gr\xf6\xdfe,y\n1e9,0\n2.5,n.d.\n2.5,-1\n", rows.as_bytes()].concat())
        .unwrap();
    lab.run("study plan.toml --out s");
    let study: serde_json::Value = serde_json::from_str(&lab.read("s/study.json")).unwrap();
    assert_eq!(
        [0, 1].map(|table| study["design"]["tables"][table]["features"]["rows"].as_f64()),
        [Some(40.0), Some(41.0)]
    );
}

#[test]
fn a_bad_plan_is_refused_before_any_run() {
    let sound = "seeds = 2\ntables = ['iris', 'concrete']\nmethods = ['adam', { scenario = 'nsde' }]\n";
    let cases = [
        ("seeds = 2", "seeds = 0", "it has no seeds"),
        ("seeds = 2", "seeds = [1, 1]", "the seed 1 comes twice"),
        ("seeds = 2", "seeds = 4000000000", "over 10000000 runs"),
        ("seeds = 2", "seed = 2", "unknown field `seed`"),
        ("seeds = 2", "seeds = 2\ntest_fraction = 0", "no test rows"),
        ("seeds = 2", "seeds = 2\nfolds = 500", "too few rows"),
        ("'concrete'", "'gone.csv'", "\"gone.csv\" is not a file"),
        ("'concrete'", "'iris'", "the table \"iris\" comes twice"),
        ("'concrete'", "{ name = 'concrete', target = 'strenght' }", "table \"concrete\""),
        ("'concrete'", "{ name = 'concrete', taget = 'age' }", "entry 2 of tables: unknown field `taget`"),
        ("'nsde'", "'adam'", "the method \"adam\" comes twice"),
        ("'nsde'", "'nsd'", "there is no scenario \"nsd\""),
        ("'nsde'", "'nsde', grid.population = 5", "grid.population is not a list"),
        ("'nsde'", "'nsde', grid.nsde.crossover = [0.5, 7]", "method \"nsde nsde.crossover=7\""),
        ("'nsde'", "'nsde', on.irs.population = 9", "`on` names \"irs\""),
        (
            "'nsde'",
            "'nsde', on.concrete.data.validation = 0",
            "table \"concrete\": method \"nsde\": stop.patience needs",
        ),
    ];
    for (old, new, message) in cases {
        let lab = Lab::new(&sound.replace(old, new));
        assert_says(&lab.refusal("study plan.toml --out s", 2), message);
        assert!(!lab.path().join("s").exists());
    }
    let lab = Lab::new(sound);
    assert_says(&lab.refusal("study plan.toml --out .", 2), "is not empty");
    assert_says(&lab.refusal("study plan.toml --out s --shard 0/3", 2), "I from 1 to N");
    assert_says(&lab.refusal("study plan.toml --out s --tables wine", 2), "it has no table \"wine\"");
}

#[test]
fn the_shipped_plans_are_sound() {
    let lab = Lab::new("");
    let datasets = Path::new(env!("CARGO_MANIFEST_DIR")).join("datasets");
    ["iris.csv", "concrete.csv"]
        .iter()
        .for_each(|name| _ = fs::copy(datasets.join(name), lab.path().join(name)).unwrap());
    let codes = (1..=49).map(|code| format!("C{code},iris.csv\n"));
    let codes = codes.chain(["CCS", "WQ", "CCPP", "BKS", "PLN", "PKG"].map(|code| format!("{code},concrete.csv\n")));
    lab.write("manifest.csv", &format!("code,file\n{}", codes.collect::<String>()));
    let narrowing = Narrowing { manifest: Some(lab.path().join("manifest.csv")), ..Narrowing::default() };
    for (name, shape) in [("small", (4, 5)), ("thesis-7", (39, 64)), ("thesis-8", (48, 10)), ("continuation", (6, 7))] {
        let plan = datasets.join(format!("../scenarios/studies/{name}.toml"));
        let design = Study::read(&plan, &narrowing, &Registry::default()).unwrap().design;
        assert_eq!((design.tables.len(), design.methods.len()), shape, "{name}");
    }
}

#[test]
fn names_stay_text_in_every_output() {
    let lab = Lab::new(
        r#"
        seeds = 2
        tables = [{ name = "</script><b>", file = "iris" }]
        methods = [{ scenario = "adam", name = '=cmd|x' }, { scenario = "sgd", name = '[a]\input{b}_%' }]
        budget.generations = 1
        "#,
    );
    lab.run("study plan.toml --out s");
    assert_eq!(lab.results("s")[0]["method"], "'=cmd|x");
    assert_says(&lab.run("compare s --format latex"), r"{[}a{]}\textbackslash{}input\{b\}\_\% &");
    let markdown = lab.run("compare s --format markdown");
    assert_says(&markdown, r"## \</script\>\<b\>");
    assert_says(&markdown, r"| =cmd\|x |");
    lab.run("report s --out s.html");
    assert!(!lab.read("s.html").contains("<b>"));
}

#[cfg(unix)]
#[test]
fn the_slurm_script_runs_its_shard_whatever_the_folder_is_called() {
    let lab = Lab::new("seeds = 150\ntables = ['iris']\nmethods = ['adam']\nbudget.generations = 1");
    let out = "it's\n#SBATCH $(touch ran)";
    crate::common::printed(lab.path(), &["study", "plan.toml", "--out", out, "--slurm", "--dry-run"]);
    assert_says(&lab.read(&format!("{out}/slurm.sh")), "#SBATCH --array=1-2\n");
    assert_eq!(lab.records(out), 0);
    let mut task = std::process::Command::new("sh");
    assert!(
        task.arg("slurm.sh")
            .current_dir(lab.path().join(out))
            .env("SLURM_ARRAY_TASK_ID", "2")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(lab.records(out), 75);
    assert!(!lab.path().join("ran").exists());
    assert_eq!(bohta::study::slurm::tasks_for(1_000_000), 1000);
}

#[test]
fn a_plan_limits_the_members_of_every_run() {
    let lab =
        Lab::new("seeds = 1\ntables = ['iris']\nmethods = ['auto']\nmax_parameters = 10\nset.recipes.work = 0.01\n");
    lab.run("study plan.toml --out s");
    assert!(lab.results("s")[0]["parameters"].parse::<u32>().unwrap() <= 10);
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Revised<const REVISION: u32> {}

impl<const REVISION: u32> SubAlgorithm for Revised<REVISION> {
    const NAME: &'static str = "revised";
    const REVISION: u32 = REVISION;
    type Settings = Self;

    fn ask(&mut self, _: &Self, _: &Turn<'_>) -> Vec<Request> {
        unreachable!("the plan is only read")
    }
}

#[test]
fn a_new_revision_of_one_method_changes_only_the_ids_of_the_runs_that_use_it() {
    let lab = Lab::new(
        r#"
        seeds = 1
        tables = ["iris"]
        budget.generations = 1
        methods = ["nsga2", { scenario = "bohta", set.portfolio.members = ["nsde", "revised"] }]
        "#,
    );
    let [before, after] = [Registry::default().with::<Revised<1>>(), Registry::default().with::<Revised<2>>()]
        .map(|registry| Study::read(&lab.path().join("plan.toml"), &Narrowing::default(), &registry).unwrap().jobs());
    assert!(before[0].id() == after[0].id() && before[1].id() != after[1].id());
}

#[test]
fn a_method_starts_from_a_runs_recipes_as_train_does() {
    let lab = Lab::new(
        r#"
        seeds = 1
        tables = ["iris"]
        budget.generations = 1
        set.recipes = { work = 0.01, folds = 3 }
        methods = ["auto", { name = "warm", scenario = "auto", from = "earlier" }]
        "#,
    );
    assert_says(&lab.refusal("study plan.toml --out s", 2), "earlier");
    let quick = "--generations 1 --set recipes.work=0.01 --set recipes.folds=3";
    lab.run(&format!("train wine {quick} --out earlier"));
    lab.run("study plan.toml --out s");
    let rows = lab.results("s");
    let digest = &lab.json(&format!("train iris {quick} --from earlier"))["digest"];
    assert!(*digest == rows[1]["digest"] && *digest != rows[0]["digest"]);
}
