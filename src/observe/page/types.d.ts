// What the server answers. The Rust types of the same names are the source.

type Id = { generation: number; maker: number; slot: number };
/** Generation of birth, maker, slot, loss (null if not finite), size, and whether it is non-dominated. */
type Dot = [number, number, number, number | null, number, boolean];
/** The lowest, the highest and the last. */
type Levels = [number, number, number];
type Curve = "best_loss" | "validation_loss" | "hypervolume" | "diversity";

type Span = Record<Curve, Levels | null> & {
  first: number;
  last: number;
  seconds: number | null;
  /** These two are by maker, where 0 is the coordinator. */
  offspring: number[];
  gains: number[];
};

type Scores = Record<
  "validation_score" | "test_score" | "validation_loss" | "validation_mse" | "test_mse",
  number | null
> & {
  test_interval: { low: number; high: number } | null;
  test_metrics: { accuracy?: number } | null;
};
type Member = Scores & {
  id: Id;
  parameters: number;
  columns: number;
  widths: number[];
  /** How many networks it is the average of. */
  averaged?: number;
  objectives: { loss: number | null; size: number };
};

type Recipe = Record<string, number>;
type Ingredient = { id: string; weight: number; loss: number; recipe: Recipe };
type Parentage = { parent: string; at: number; changes: string[] };
type Moment = { generation: number; seconds: number };
type Limits = Record<"patience" | "stall" | "generations" | "evaluations" | "rows_scored", number | null> & {
  time: string | null;
};

type Status = {
  state: "running" | "finished" | "interrupted" | "crashed";
  stop_reason: string | null;
  /** Of the newest snapshot. */
  generations: number;
  last_generation: number;
  table: string;
  target: string;
  task: "classification" | "regression";
  metric: "macro-f1" | "accuracy" | "auc" | "average-precision" | "log-loss" | "r2" | "rmse" | "mae" | null;
  scenario: string;
  seed: number;
  seconds: number;
  seconds_used: number;
  seconds_left: number | null;
  model_age_seconds: number | null;
  limits: Limits;
  origin: Parentage | null;
  out_of_fold: boolean;
  front: Member[];
  chosen: number;
  best: number;
  baseline: Scores;
  linear_baseline: Scores | null;
  no_better_than_baseline: boolean | null;
  repeats: { repeated_rows: number } | null;
  later_rows: object | null;
  training_rows: number;
  validation_rows: number;
  test_rows: number;
  disk_bytes: number;
  disk_bytes_per_hour: number;
};

type Timing = Record<"count" | "p50" | "p90" | "p99" | "max", number>;
type Work = "generations" | "evaluations" | "rows_scored";
type Lap = Record<Work | "last_generation" | "seconds" | "busy_seconds", number>;
type Vitals = Record<"generation_seconds" | "evaluation_seconds" | "snapshot_seconds", Timing | null> & {
  evaluators: number;
  jobs_in_flight: number;
  restarts: number;
  memory_bytes: number | null;
  laps?: Lap[];
};

type Era = { after: number; floors: number[]; loss: string; size: string };

type Reading = { score: number | null; loss: number | null; parameters: number };
type Checkpoint = Moment & { best: Reading; chosen: Reading };
type Gene = { name: string; path: Levels[]; correlation: number | null; p: number; is_clear: boolean };
type Genes = { recipes: number; generations: number[]; genes: Gene[] };

/** A run that has its first generation. */
type Run = {
  occasion: "report" | "watching" | "searching" | "parting";
  name: string;
  /** The folder as a shell takes it. A report names no path. */
  typed: string | null;
  identity: string;
  silent_seconds: number | null;
  status: Status;
  timeline: { spans: Span[]; stages: number[] };
  checkpoints: Checkpoint[];
  improved: Record<"best" | "chosen", Moment | null>;
  genes: Genes | null;
  roster: string[];
  eras: Era[];
  vitals: Vitals | null;
};
/** The same of a folder that may hold no run, or no generation yet. */
type Overview = Pick<Run, "occasion" | "name" | "typed" | "silent_seconds"> & {
  identity: string | null;
  status: Status | null;
  timeline: Run["timeline"] | null;
};

type Tally = Record<"offspring" | "survivors" | "superiority" | "credit" | "work" | "gain" | "weight", number> & {
  last_gain: number | null;
};

type Frame = {
  step: {
    counts: Record<Work | "non_finite", number>;
    shares: { offspring: number; survivors: number }[];
    stage: number;
    subset_rows: number;
    best_loss: number | null;
    hypervolume: number;
    seconds: number | null;
  };
  validation_loss: number | null;
  tallies: Tally[];
  coordinator: Tally;
  population: Dot[] | null;
};

type Front = {
  generation: number;
  is_final: boolean;
  members: Member[];
  chosen: number;
  best: number;
  baseline: Scores;
  linear_baseline: Scores | null;
  recipes: Ingredient[];
  population: Dot[] | null;
};

type Neuron = { name: string; bias: number; through: string | null; weights: number[]; slopes: number[] };
type Column = { width: number; unused: number; activation: string | null; neurons: Neuron[] };
type Confusion = { kind: "confusion"; labels: (string | null)[]; counts: number[][] };
type Residuals = { kind: "residuals"; points: [number | null, number][] };
type HeldOut = { rows: "test" | "validation"; row_count: number; score: number | null; fit: Confusion | Residuals };
type Portrait = { parameters: number; networks: number; columns: Column[]; held_out: HeldOut | null };
type Profile = { portrait: Portrait | null; recipe: Recipe | null; ancestry: Dot[]; is_whole_line: boolean };
type Block = { network: number; layer: string; from: string[]; to: string[]; values: number[] };

type Effect = { column: string; aspect: string; values: (number | string | null)[]; answers: Record<string, number[]> };
type Explanation = {
  rows: string;
  row_count: number;
  metric: string;
  importance: { column: string; importance: number; spread: number }[];
  unused: string[];
  effects: Effect[];
};
type Result = { generation: number; portrait: Portrait | null; explanation: Explanation | null; trouble: string };
