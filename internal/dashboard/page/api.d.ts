// The parts of the server's replies that the page reads. /openapi.json describes them in full.
// Numeric times are in Unix seconds.

interface Overview {
  now: number;
  version: string;
  notice: string;
  recommendation: Recommendation;
  pools: Pool[];
  burndowns: Burndown[];
}

interface Recommendation {
  ranking: Row[];
  skipped: (Row & { why: string })[];
  pair: { implementer: Row; reviewer: Row | null } | null;
  note: string | null;
  stale: boolean;
}

interface Row {
  id: string;
  rank: number | null;
  model: string;
  pool: string;
  family: string;
  score: number | null;
  paid: boolean;
  reasons: string[];
}

interface Pool {
  pool: string;
  status: "ok" | "low" | "exhausted" | "error";
  error?: string;
  why?: string;
  plan?: string;
  paid: boolean;
  age_s: number | null;
  reserve_pct: number;
  remaining_usd?: number;
  spent_usd: number;
  budget_usd?: number;
  held_calls: number;
  pricing?: { peak_now: boolean; factor: number };
  windows: PoolWindow[];
  outlook: { window: string; runs_out_at: number | null; unused_pct: number } | null;
  breakers: Breaker[];
}

interface PoolWindow {
  name: string;
  used_pct: number;
  resets_at?: number;
  calls: number | null;
}

interface Breaker {
  pool: string;
  model: string | null;
  state: "open" | "half_open" | "probing";
  class: string;
  cause: string;
  why: string;
  until: string | null;
}

interface Burndown {
  pool: string;
  window: string;
  starts_at: number;
  resets_at: number;
  past: Point[];
  forecast: Point[];
  full: boolean;
  runs_out_at: number | null;
}

interface Point {
  at: number;
  used_pct: number;
}

interface Run {
  id: string;
  kind: string;
  title: string;
  state: string;
  phase: string;
  accepted: boolean;
  reason: string;
  project: string;
  implementer: string;
  resumes: number;
  usage: { calls: number; cost_usd: number };
  verify: { command: string; passed: boolean; output: string } | null;
  review: (Opinion & { other_opinion: Opinion | null }) | null;
  flags: { path: string; line: number; text: string }[];
  started_at: string;
  active_at: string;
  ended_at: string | null;
}

interface Opinion {
  reviewer: string;
  verdict: string;
  summary: string;
  findings: { file: string; line: number; blocking: boolean; text: string }[];
}

interface RunEvent {
  seq: number;
  at: string;
  kind: string;
  label: string;
  line: string;
}

// The page's own types.

type Tone = "good" | "warn" | "bad" | "soft";
type Child = Node | string | null | undefined | false | Child[];
type Attributes = Record<string, string | number | boolean | undefined>;

/** What has been fetched of the run that is open. */
interface Opened {
  id: string;
  events: RunEvent[];
  /** The stream's last event, and the run's count of resumes when it was read to its end. */
  seq: number;
  followedTo: number | null;
  following: boolean;
  /** The texts of its tabs, each with the state of the run that it was fetched at. */
  texts: Record<string, { text: string | null; stamp: string; busy: boolean }>;
  stopping: boolean;
  problem: string;
  closed: AbortController;
}
