//! The server, `/metrics` and the page's data, without a browser. `tests/browser` has the page itself.

#[path = "../common/mod.rs"]
mod common;

mod recipes;
mod several;

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Stdio},
    time::Duration,
};

use bohta::{
    Column, Options, Plan, Replay, Table,
    observe::{Address, Server, Viewer},
};
use common::{plan, printed, printed_json, program, refusal, table, threads};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

/// The status and the body.
fn ask(url: &str, request: &str) -> (u16, String) {
    let mut stream = connect(url);
    let mut answer = String::new();
    write!(stream, "{request}\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
}

fn connect(url: &str) -> TcpStream {
    TcpStream::connect(url.trim_start_matches("http://").trim_end_matches('/')).unwrap()
}

fn get(url: &str, path: &str) -> (u16, String) {
    ask(url, &format!("GET {path} HTTP/1.1\r\nHost: localhost"))
}

fn data(url: &str, path: &str) -> Value {
    let (status, body) = get(url, &format!("/api/{path}"));
    assert_eq!(status, 200, "{path}: {body}");
    serde_json::from_str(&body).unwrap()
}

/// Asks until it has been recomputed, as the page does.
fn front(url: &str, generation: u64) -> Value {
    std::iter::repeat_with(|| data(url, &format!("front/{generation}")))
        .find(|front| front["reached"].is_null())
        .unwrap()
}

/// How many numbers the CSV of a member has.
fn listed(url: &str, member: &str) -> usize {
    let blocks = data(url, &format!("numbers/{member}"));
    let count = |block: &Value| {
        let [values, from, to] = ["values", "from", "to"].map(|key| block[key].as_array().unwrap().len());
        assert_eq!(values, from * to);
        values
    };
    blocks.as_array().unwrap().iter().map(count).sum()
}

/// The answers inside a report, by their paths.
fn recorded(page: &str) -> BTreeMap<String, Value> {
    let recording = page.split_once("id=\"recording\">").unwrap().1.split_once("</script>").unwrap().0;
    let recording: Value = serde_json::from_str(recording).unwrap();
    let answer =
        |place: &Value| recording["texts"][place.as_u64().unwrap() as usize].as_str().unwrap().parse().unwrap();
    recording["paths"].as_object().unwrap().iter().map(|(path, place)| (path.clone(), answer(place))).collect()
}

fn metrics(url: &str) -> BTreeMap<String, f64> {
    let text = get(url, "/metrics").1;
    let samples = text.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(name, value)| (name.into(), value.parse().unwrap())).collect()
}

fn trained(plan: Plan<'_>) -> TempDir {
    let folder = tempdir().unwrap();
    bohta::train(&Plan { out: Some(folder.path()), ..plan }, &threads(1)).unwrap();
    folder
}

fn serve(root: &Path) -> Server {
    Server::start(Viewer::new(root, threads(1)), Address::loopback(0)).unwrap()
}

/// As the page receives it, with each `f32` in its shortest spelling.
fn as_sent(value: &impl serde::Serialize) -> Value {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// The population, in the form of a frame's.
fn recomputed(replay: &Replay, generation: u64) -> Value {
    let population = replay.population(generation).unwrap();
    let dots = population.members().iter().zip(population.standings()).map(|(member, standing)| {
        let id = member.id;
        let score = member.score;
        (id.generation, id.maker, id.slot, score.loss, score.size, standing.rank == 0)
    });
    as_sent(&dots.collect::<Vec<_>>())
}

fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

/// A command that serves the page, which ends with the test.
struct Serving(Child, String);

impl Serving {
    fn start(folder: &Path, command: &str) -> Self {
        let mut command = program(folder, &words(command));
        let mut child = command.args(["--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        match command.get_args().any(|word| word == "watch") {
            true => BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap(),
            false => BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap(),
        };
        Self(child, line.trim_start_matches("Dashboard: ").trim().into())
    }

    fn metrics_once(&self, holds: impl Fn(&BTreeMap<String, f64>) -> bool) -> BTreeMap<String, f64> {
        let scrape = |_| {
            std::thread::sleep(Duration::from_millis(50));
            metrics(&self.1)
        };
        (0..6000).map(scrape).find(holds).expect("the run never got there")
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn recorded_frames_are_what_replay_reads_and_recomputes() {
    let iris = table("iris");
    let cases: [(&str, &[&str]); 4] = [
        ("bohta", &[]),
        ("bohta", &["data.batch=0", "continuation.stages=3"]),
        ("bohta-i", &["data.batch=0", "refine.most_epochs=2"]),
        ("pso", &["continuation.stages=4"]),
    ];
    for (scenario, changes) in cases {
        let run = trained(plan(&iris, scenario, &[changes, &["population=20"]].concat(), 600));
        let server = serve(run.path());
        let replay = Replay::open(run.path(), None, &threads(1)).unwrap();
        let mut steps = Vec::new();
        let keep = |step: &bohta::search::Step| -> bohta::Result<()> {
            steps.push(as_sent(step));
            Ok(())
        };
        replay.history(keep).unwrap();
        for generation in [600, 0, 1, 7, 200, 201, 202, 333] {
            let frame = data(&server.url(), &format!("frame/{generation}"));
            assert_eq!(frame["population"], recomputed(&replay, generation), "{scenario} {changes:?} {generation}");
            assert_eq!(frame["step"], steps[generation as usize]);
            if generation > 0 {
                let so_far = Replay::open(run.path(), Some(generation), &threads(1)).unwrap().dynamics(1).unwrap();
                for (own, tally) in frame["tallies"].as_array().unwrap().iter().zip(so_far.whole.tallies) {
                    assert_eq!([&own["offspring"], &own["survivors"]], [tally.offspring, tally.survivors]);
                    assert!((own["superiority"].as_f64().unwrap() - tally.superiority).abs() < 1e-9);
                }
            }
        }
    }
}

#[test]
fn fronts_and_members_are_those_of_replay_in_any_order() {
    let run = trained(plan(&table("penguins"), "bohta", &["population=20"], 90));
    let url = serve(run.path());
    let replay = Replay::open(run.path(), None, &threads(1)).unwrap();
    let url = &url.url();
    for generation in [60, 59, 90, 0, 61] {
        let front = front(url, generation);
        let summary = replay.summary(generation).unwrap();
        assert_eq!(front["members"], as_sent(&summary.front));
        assert_eq!(front["is_final"], generation == 90);
        for (place, member) in summary.front.iter().enumerate() {
            let profile = data(url, &format!("member/{generation}/{place}"));
            assert_eq!(profile["portrait"]["parameters"], member.parameters);
            assert_eq!(listed(url, &format!("{generation}/{place}")), member.parameters);
            let counts = &profile["portrait"]["held_out"]["fit"]["counts"];
            let counts: Vec<Vec<f64>> = serde_json::from_value(counts.clone()).unwrap();
            let f1 = |class: usize| {
                let actual = counts[class].iter().sum::<f64>();
                let predicted = counts.iter().map(|row| row[class]);
                2.0 * counts[class][class] / (actual + predicted.sum::<f64>())
            };
            assert!(((0..3).map(f1).sum::<f64>() / 3.0 - member.scores.test_score.unwrap()).abs() < 1e-6);
            let line = replay.ancestry(member.id).unwrap();
            let own = profile["ancestry"].as_array().unwrap().iter().map(|dot| json!([dot[0], dot[3], dot[4]]));
            assert!(own.eq(line.iter().map(|step| as_sent(&(step.generation, step.loss, step.size)))));
            assert_eq!(profile["is_whole_line"], true);
        }
    }
}

#[test]
fn recomputing_goes_on_where_the_last_request_left_off() {
    let run = trained(plan(&table("iris"), "bohta", &["population=20", "journal.snapshot_every=1h"], 40));
    let viewer = Viewer::open(run.path(), threads(1)).unwrap();
    let ask = || serde_json::from_str::<Value>(&viewer.front(5, Duration::ZERO).unwrap()).unwrap();
    assert_eq!([(); 4].map(|()| ask()["reached"].as_u64()), [1, 2, 3, 4].map(Some));
    assert_eq!(ask()["generation"], 5);
}

#[test]
fn a_thinned_population_is_recomputed() {
    let run = trained(plan(&table("iris"), "bohta", &["journal.limit=200kB"], 600));
    let server = serve(run.path());
    assert_eq!(data(&server.url(), "frame/3")["population"], Value::Null);
    assert_eq!(front(&server.url(), 3)["population"].as_array().unwrap().len(), 65);
    assert_eq!(data(&server.url(), "member/3/0")["is_whole_line"], false);
}

#[test]
fn residuals_are_in_the_targets_units() {
    let run = trained(plan(&table("concrete"), "bohta", &["population=20", "network.hidden=[300]"], 3));
    let server = serve(run.path());
    let member = &front(&server.url(), 3)["members"][0];
    let profile = &data(&server.url(), "member/3/0")["portrait"];
    assert_eq!(member["parameters"], listed(&server.url(), "3/0"));
    let points: Vec<[f64; 2]> = serde_json::from_value(profile["held_out"]["fit"]["points"].clone()).unwrap();
    let error = points.iter().map(|[own, actual]| (own - actual) * (own - actual)).sum::<f64>() / points.len() as f64;
    assert!((error / member["test_mse"].as_f64().unwrap() - 1.0).abs() < 1e-4);
    let hidden = &profile["columns"][1];
    assert_eq!((&hidden["width"], hidden["neurons"].as_array().unwrap().len()), (&json!(300), 16));
}

#[test]
fn a_step_back_reads_the_front_that_was_last_saved() {
    let run = trained(plan(&table("iris"), "bohta", &["population=20", "journal.snapshot_every=1h"], 40));
    let server = serve(run.path());
    let saved = |generation: u64| data(&server.url(), &format!("saved/{generation}"));
    assert_eq!([0, 39, 40].map(|generation| saved(generation)["generation"].clone()), [0, 0, 40]);
    assert_eq!(saved(39)["members"], front(&server.url(), 0)["members"]);
    let overview = data(&server.url(), "run");
    let status = &overview["status"];
    let chosen = &status["front"][status["chosen"].as_u64().unwrap() as usize];
    assert_eq!(overview["checkpoints"][1]["chosen"]["score"], chosen["validation_score"]);
    assert_eq!(overview["improved"]["best"]["generation"], 40);
}

#[test]
fn a_page_gets_nothing_of_another_run_that_has_taken_the_folder() {
    let folder = tempdir().unwrap();
    let root = &folder.path().join("run");
    let iris = table("iris");
    let server = serve(root);
    let url = &server.url();
    let retrain = |changes: &[&str]| {
        _ = fs::remove_dir_all(root);
        let plan = Plan { out: Some(root), ..plan(&iris, "bohta", changes, 5) };
        let summary = bohta::train(&plan, &threads(1)).unwrap().summary;
        // Before the overview, as a page may.
        assert_eq!(data(url, "saved/5")["members"], as_sent(&summary.front));
        assert_eq!(data(url, "frame/5")["step"]["counts"]["evaluations"], summary.evaluations);
        data(url, "run")["identity"].as_str().unwrap().to_owned()
    };
    let as_page_of =
        |run: &str| ask(url, &format!("GET /api/frame/5 HTTP/1.1\r\nHost: localhost\r\nBohta-Run: {run}")).0;
    let old = retrain(&[]);
    assert_eq!(as_page_of(&old), 200);
    let new = retrain(&["population=20"]);
    assert_eq!([as_page_of(&old), as_page_of(&new)], [409, 200]);
    fs::rename(root, folder.path().join("moved")).unwrap();
    assert_eq!(data(url, "run")["identity"], Value::Null);
}

#[test]
fn runs_of_the_first_release_are_reported_whole() {
    for name in ["finished", "fork", "interrupted", "published-fork"] {
        let root = common::released(name);
        let answers = recorded(&Viewer::open(&root, threads(1)).unwrap().report(3, |_, _| {}).unwrap().0);
        let status = &answers["run"]["status"];
        let portrait = &answers[&format!("member/{}/{}", status["generations"], status["chosen"])]["portrait"];
        assert_eq!(portrait["held_out"]["rows"], "test", "{name}");
        assert_eq!(answers[&format!("saved/{}", status["generations"])]["members"], status["front"], "{name}");
    }
}

#[test]
fn a_viewer_follows_a_folder_from_empty_through_a_resume_to_another_run() {
    let folder = tempdir().unwrap();
    let iris = table("iris");
    let root = &folder.path().join("run");
    let options = &threads(1);
    let server = serve(root);
    let train =
        |generations| bohta::train(&Plan { out: Some(root), ..plan(&iris, "bohta", &[], generations) }, options);
    let evaluations = || metrics(&server.url())["bohta_evaluations_total"] as u64;
    assert_eq!((evaluations(), &data(&server.url(), "run")["status"]), (0, &Value::Null));
    assert_eq!(train(20).unwrap().summary.evaluations, evaluations());
    let longer =
        bohta::Changes { limits: bohta::Limits { generations: Some(35), ..Default::default() }, ..Default::default() };
    assert_eq!(bohta::resume(root, &longer, options).unwrap().summary.evaluations, evaluations());
    fs::remove_dir_all(root).unwrap();
    assert_eq!(train(5).unwrap().summary.evaluations, evaluations());
}

#[test]
fn the_server_only_reads_its_own_run_for_its_own_host() {
    let run = trained(plan(&table("iris"), "bohta", &[], 5));
    let server = serve(run.path());
    let url = &server.url();
    assert!(url.starts_with("http://127.0.0.1:"));
    assert_eq!(get(url, "/?from=bookmark").0, 200);
    assert_eq!(ask(url, "HEAD / HTTP/1.1\r\nHost: localhost:1"), (200, String::new()));
    assert_eq!(ask(url, "GET /metrics HTTP/1.1\r\nHost: example.com").0, 403);
    assert_eq!(ask(url, "GET /metrics HTTP/1.0").0, 403);
    assert_eq!(ask(url, "DELETE /api/run HTTP/1.1\r\nHost: localhost").0, 405);
    assert_eq!(ask(url, "hello").0, 400);
    for path in ["/model.json", "/../Cargo.toml", "/api/member/1/2/3"] {
        assert_eq!(get(url, path).0, 404, "{path}");
    }
    for path in ["/api/frame/-1", "/api/frame/x"] {
        assert_eq!(get(url, path).0, 400, "{path}");
    }
    for path in ["frame/6", "front/6", "front/18446744073709551615", "member/5/99", "member/5/99/1/0", "member/6/0"] {
        assert_eq!(get(url, &format!("/api/{path}")).0, 422, "{path}");
    }
}

#[test]
fn a_live_run_shows_every_metric_here_and_in_another_process_and_is_not_changed() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let train = "train iris --scenario bohta --threads 1 --quiet --set horizon.generations=50";
    let live = Serving::start(folder, &format!("{train} --out live --time 10m"));
    // One viewer never finishes its request, and another never reads its answer.
    let mut silent = connect(&live.1);
    let mut deaf = connect(&live.1);
    write!(silent, "GET /api").unwrap();
    write!(deaf, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let first = live
        .metrics_once(|all| all.contains_key("bohta_generations_per_second") && all["bohta_generations_total"] > 50.0);
    let watch = Serving::start(folder, "watch live");
    let later = watch.metrics_once(|all| all["bohta_generations_total"] > first["bohta_generations_total"]);
    assert!(first.keys().eq(later.keys()));
    let positive = "running evaluations_total rows_scored_total evaluations_per_second rows_per_second hypervolume \
        front_size stage subset_rows evaluators evaluator_use_ratio evaluator_busy_seconds_total memory_bytes disk_bytes \
        disk_growth_bytes_per_second generation_seconds{quantile=\"0.5\"} evaluation_seconds{quantile=\"0.99\"} \
        snapshot_seconds_count offspring_budget{sub_algorithm=\"nsde\"} survived_total{sub_algorithm=\"nsga2\"}";
    positive.split_whitespace().for_each(|name| assert!(later[&format!("bohta_{name}")] > 0.0, "{name}"));
    let shares = later.iter().filter(|(name, _)| name.starts_with("bohta_offspring_share{"));
    assert!((shares.map(|(_, share)| share).sum::<f64>() - 1.0).abs() < 1e-9);
    let status = printed(folder, &["status", "live"]);
    assert!(
        ["is running", "best loss", "each second", "p99", "memory"].iter().all(|part| status.contains(part)),
        "{status}"
    );
    assert!(["used, about", "last improved", " ago."].iter().all(|part| status.contains(part)), "{status}");
    let status = printed_json(folder, &["status", "live"]);
    let seconds = |key: &str| status[key].as_f64().unwrap();
    assert!((seconds("seconds_used") + seconds("seconds_left") - 600.0).abs() < 1e-6, "{status}");
    let predicted = program(folder, &words("predict live iris")).output().unwrap();
    assert!(String::from_utf8(predicted.stderr).unwrap().contains("live is still running. This is its model of"));
    front(&live.1, 30);

    drop(live);
    let ended = metrics(&watch.1);
    assert_eq!(["running", "rows_per_second", "memory_bytes"].map(|name| ended[&format!("bohta_{name}")]), [0.0; 3]);
    let last = ended["bohta_generations_total"];
    let unwatched = printed_json(folder, &words(&format!("{train} --out alone --generations {last}")));
    let watched = printed_json(folder, &words(&format!("resume live --generations {last} --port 0")));
    assert_eq!(watched["digest"], unwatched["digest"]);
}

#[test]
fn mistakes_are_refused_before_any_work() {
    let folder = tempdir().unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = folder.path();
    let port = taken.local_addr().unwrap().port();
    printed(folder, &words("train iris --scenario bohta --generations 3 --out run"));
    for command in ["train iris --out new", "resume run", "fork run --at 1 --out new", "watch run"] {
        let message = refusal(folder, &words(&format!("{command} --port {port}")), 2);
        assert!(message.contains(&format!("port {port} is in use")), "{message}");
    }
    let mistakes = [
        ("train iris --out new --allow-host lab", "--port"),
        ("watch new", "does not exist"),
        ("watch run new", "does not exist"),
        ("compare run run --pairs", "are for a study"),
        ("replay run --genes", "has no recipes"),
        ("report . --out x.html", "holds no run"),
        ("report run --out run/model.json", "is not a page"),
        ("report run --out new/x.html", "folder does not exist"),
        ("report run --out x.html --frames 0", "--frames"),
    ];
    for (command, cause) in mistakes {
        assert!(refusal(folder, &words(command), 2).contains(cause), "{command}");
    }
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
}

#[test]
fn a_report_holds_evenly_spaced_frames_and_keeps_labels_as_text() {
    let labels = (0..60).map(|row| ["</script><b>", "<!--"][row % 2].into()).collect();
    let x = Column::Numbers((0..60).map(|row| f64::from(row % 6)).collect());
    let table = Table::from_columns("t", vec![("x".into(), x), ("y".into(), Column::Text(labels))]).unwrap();
    let run = trained(plan(&table, "bohta", &["journal.snapshot_every=1h"], 20));
    let viewer = Viewer::open(run.path(), Options::default()).unwrap();
    for (frames, generations) in [(5, vec![0, 5, 10, 15, 20]), (1, vec![20]), (99, (0..=20).collect())] {
        let (page, count) = viewer.report(frames, |_, _| {}).unwrap();
        let (_, recording) = page.split_once("id=\"recording\">").unwrap();
        let recording = recording.split_once("</script>").unwrap().0;
        assert!(!recording.contains('<') && recording.contains(r"\u003c/script>"));
        assert_eq!(serde_json::from_str::<Value>(recording).unwrap()["generations"], json!(generations));
        assert_eq!(count, generations.len());
        assert!(!page.contains(run.path().to_str().unwrap()), "a report may be sent on");
    }
}
