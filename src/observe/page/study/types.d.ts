// What `api/study` answers.

type Spread = {
  count: number;
  mean: number;
  deviation: number | null;
  min: number;
  lower_quartile: number;
  median: number;
  upper_quartile: number;
  max: number;
};
type Standing = Spread & { method: string; mean_rank: number | null; first_or_tied: boolean };
type Contest = { blocks: number; friedman_p: number | null; critical_difference: number | null; standings: Standing[] };
type StudyMetric = { name: string; higher_is_better: boolean; warnings: string[]; tables: Contest[]; across: Contest };
type StudyMember = { name: string; superiority: number; shares: number[] };
type StudyCell = { runs: number; members: StudyMember[]; widths: Spread[] };
type Saving = {
  dataset: string;
  method: string;
  predicted: number | null;
  per_evaluation: number;
  work: number;
  against: string | null;
  time: number | null;
};

type Study = {
  name: string;
  level: number;
  seeds: number;
  runs: number;
  done: number;
  failed: number;
  is_running: boolean;
  failures: { table: string; method: string; cause: string; runs: number }[];
  tables: string[];
  methods: string[];
  metrics: StudyMetric[];
  /** By table and method. */
  cells: StudyCell[][];
  savings: Saving[];
};

/** What the reader has picked. The table −1 is all of them, and `hasRuns` is of that method there. */
type StudyView = {
  study: Study;
  metric: StudyMetric;
  contest: Contest;
  table: number;
  method: number;
  hasRuns: boolean;
};
