// What `api/runs` answers.

type ComparedRun = {
  name: string;
  origin: Parentage | null;
  seed: number;
  group: number;
  state: Status["state"];
  generations: number;
  seconds: number;
  best: Member;
  chosen: Member;
};
type Sample = Spread & { difference: number | null; p: number | null; is_paired: boolean };
type RunComparison = {
  runs: ComparedRun[];
  settings: { key: string; values: (string | null)[] }[];
  groups: { runs: string[]; validation_loss: Sample | null; test_score: Sample | null }[];
  warnings: string[];
};

type Rivals = { comparison: RunComparison; runs: Run[] };
type RivalsView = Rivals & { isByTime: boolean };
