// The shapes that the server sends. /api/openapi.json describes them in full.

export type Row = Record<string, unknown>;
export type Counts = Record<string, number>;
export type Level = "pass" | "warn" | "fail";

export interface Info { version: string; read_only: boolean; root: string; token_file?: boolean }
export interface Check { name: string; rule: string; level: Level }

export interface PipelineNode {
  name: string;
  kind: string;
  role: "input" | "step" | "output";
  in: number;
  out: number;
  sides?: Counts;
  dropped: Counts;
  rejected: Counts;
  counts?: Counts;
  open?: Counts;
  audit?: Row;
  from?: string[];
  streams?: string[];
  place?: string;
  archive?: string;
  keyed?: boolean;
  key?: string[];
  checks?: Check[];
}

export interface Connection { role: string; name: string; state: string; since: string; error?: string; lag?: number; fresh?: string }

export interface Pipeline {
  name: string;
  status: string;
  error?: string;
  stalled?: boolean;
  can_replay?: boolean;
  started?: string;
  since?: string;
  taken: string;
  read: number;
  written: number;
  rejected: number;
  open_rejects?: number;
  failed_files?: number;
  passed?: Counts;
  connections?: Connection[];
  watermark?: string;
  watermark_held_by?: string;
  lag_seconds?: number;
  commit_seconds: number;
  state_bytes: number;
  cluster?: string;
  nodes?: PipelineNode[];
  warnings?: string[];
}

export interface Partition { number: number; phase: string; error?: string; lag: number; watermark?: string; restored?: number; to_restore?: number }
export interface Member { name: string; answered: boolean; read: number; written: number; rejected: number; partitions: Partition[] }
export interface Roster { name: string; self: string; members: Member[]; unassigned?: number[]; layout?: string[] }

export interface GridQuery { search: string; failing: boolean; check: string; order: string; latest: boolean; offset: number; limit: number }
export interface GridRow { key: Row; id: string; cells: string; failed: number; warned: number; now: Level; silent?: boolean }

export interface Grid {
  columns: string[];
  per_column: number;
  unit_seconds: number;
  sessions?: boolean;
  rows: GridRow[];
  keys: number;
  failing_keys: number;
  failing_now: number;
  silent: number;
  matching: number;
  windows: number;
  failed: number;
  truncated: boolean;
  /** How many keys a report has, if that is not all. */
  listed?: number;
}

export interface Point { end: string; level: Level; row: Row }
export interface Series { points: Point[]; total: number; windows: number }
export interface Page { rows: Row[]; next?: string }
export interface Envelope { key: unknown; meta: Row; payload: Row }

export interface Reject { id?: string; reason: string; detail: string; step: string; source: string | null; line: number | null; record: unknown; truncated?: boolean }
export interface RejectQuery { reason: string; order: string; cursor?: string; limit: number }
export interface RejectPage { rows: Reject[]; next?: number; through: number; reasons: Record<string, { open: number; left_out?: number }> }
export interface Outcome { resubmitted: number; rejected_again: number; dismissed: number; not_open: number; incomplete: number }

export interface Traced {
  records: { source: string | null; line: number | null; role: string; record: unknown }[];
  total: number;
  rows: number;
  roles: Counts;
  warnings?: string[];
}

export interface Compared {
  rows: { change: string; key: Row; old: Row | null; new: Row | null; delta?: Row }[];
  same: number;
  changed: number;
  added: number;
  removed: number;
  totals?: { field: string; old: unknown; new: unknown; delta: unknown }[];
  warnings?: string[];
}

export interface Stage {
  after: "records" | "advance" | "finish";
  streams: { name: string; output: boolean; keys: boolean; count: number; envelopes: Envelope[] }[];
  rejects: Reject[];
  rejected: number;
  state: Row[];
  held: Counts;
}

export interface Trial { pipeline: string; records: string; others?: Record<string, string>; advance: string; finish: boolean }
export interface Result { inputs?: string[]; stages: Stage[]; log?: string; log_left_out?: number; problem?: { message: string; line?: number } }

/** A trial, with the name to run it under, and the pipeline as it was when the draft was begun. */
export interface Draft extends Trial { target: string; base?: string }

export interface Report {
  version: string;
  pipeline: Pipeline;
  rejects: RejectPage;
  quality: Record<string, { grids: Record<string, Grid>; series: Record<string, Series> }>;
}

/** Where views get one pipeline's data: a server, or a report. */
export interface Source {
  isLive: boolean;
  /** The folder that paths are shown from. */
  root: string;
  grid(step: string, query: GridQuery, signal?: AbortSignal): Promise<Grid>;
  series(step: string, id: string, latest: boolean, signal: AbortSignal): Promise<Series>;
  rejects(query: RejectQuery, signal: AbortSignal): Promise<RejectPage>;
  download(reason: string): Promise<Blob>;
}

export interface ViewProps {
  pipeline: Pipeline;
  source: Source;
  /** False while the server is not answering. */
  isKnown: boolean;
  canChange: boolean;
  /** Fetches the pipeline's figures at once. */
  refresh(): void;
}

type Child = import("preact").ComponentChildren;

/** Builds an element. A component's properties are checked, and a tag's are not. */
export interface Builder {
  (tag: string, attributes?: Record<string, unknown> | null, ...children: Child[]): Child;
  <P>(component: (props: P) => Child, props: (P & { key?: string }) | null, ...children: Child[]): Child;
}
