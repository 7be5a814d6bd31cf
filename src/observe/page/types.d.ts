// What the server answers. The Rust types of the same names are the source.

type Id = { generation: number; maker: number; slot: number };
/** Generation of birth, maker, slot, loss (null if not finite), size, and whether it is non-dominated. */
type Dot = [number, number, number, number | null, number, boolean];
/** The lowest, the highest and the last. */
type Levels = [number, number, number];
type Curve = "best_loss" | "validation_loss" | "hypervolume";

type Span = Record<Curve, Levels | null> & {
  first: number;
  last: number;
  /** Offspring, survivors and superiority, by sub-algorithm. */
  tallies: [number, number, number][];
};

type Scores = Record<"validation_score" | "test_score" | "validation_mse" | "test_mse", number | null>;
type Member = Scores & {
  id: Id;
  parameters: number;
  widths: number[];
  /** How many networks it is the average of. */
  averaged?: number;
  objectives: { loss: number | null; size: number };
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
  data_hash: string;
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

/** A run that has its first generation. */
type Run = {
  folder: string;
  typed: string;
  status: Status;
  timeline: { spans: Span[]; stages: number[] };
  roster: string[];
  eras: Era[];
  vitals: Vitals | null;
};

type Frame = {
  step: {
    counts: Record<Work | "non_finite", number>;
    shares: { offspring: number; survivors: number }[];
    stage: number;
    subset_rows: number;
    best_loss: number | null;
    hypervolume: number;
    front_size: number;
  };
  validation_loss: number | null;
  tallies: { offspring: number; survivors: number; superiority: number }[];
  population: Dot[] | null;
};

type Front = {
  generation: number;
  is_final: boolean;
  members: Member[];
  chosen: number;
  best: number;
  baseline: Scores;
  population: Dot[] | null;
};

type Neuron = { name: string; bias: number; weights: number[]; slopes: number[] };
type Column = { width: number; unused: number; activation: string | null; neurons: Neuron[] };
type Confusion = { kind: "confusion"; labels: (string | null)[]; counts: number[][] };
type Residuals = { kind: "residuals"; points: [number | null, number][] };
type Profile = {
  parameters: number;
  columns: Column[];
  rows: string;
  row_count: number;
  score: number | null;
  fit: Confusion | Residuals;
  ancestry: Dot[];
  is_whole_line: boolean;
};
