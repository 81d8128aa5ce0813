// The shapes that the server sends. /api/openapi.json describes them in full.

export type Row = Record<string, unknown>;
export type Counts = Record<string, number>;
export type Level = "pass" | "warn" | "fail";

export interface Info { version: string; read_only: boolean }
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
  keyed?: boolean;
  key?: string[];
  checks?: Check[];
}

export interface Pipeline {
  name: string;
  status: string;
  error?: string;
  started?: string;
  taken: string;
  read: number;
  written: number;
  rejected: number;
  watermark?: string;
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

export interface GridQuery { search: string; failing: boolean; offset: number; limit: number }
export interface GridRow { key: Row; id: string; cells: string; failed: number; warned: number }

export interface Grid {
  columns: string[];
  per_column: number;
  rows: GridRow[];
  keys: number;
  failing_keys: number;
  matching: number;
  windows: number;
  failed: number;
  truncated: boolean;
}

export interface Point { end: string; level: Level; row: Row }
export interface Series { points: Point[]; total: number }
export interface Page { rows: Row[]; next?: string }
export interface Envelope { key: unknown; meta: Row; payload: Row }
export interface Reject { reason: string; detail: string; step: string; source: string | null; line: number | null; record: unknown }

export interface Stage {
  after: "records" | "advance" | "finish";
  streams: { name: string; output: boolean; count: number; envelopes: Envelope[] }[];
  rejects: Reject[];
  state: Row[];
}

export interface Trial { pipeline: string; records: string; advance: string; finish: boolean }
export interface Result { stages: Stage[]; log?: string; problem?: { message: string; line?: number } }

export interface Report {
  version: string;
  pipeline: Pipeline;
  rejects: Reject[];
  quality: Record<string, { grid: Grid; series: Record<string, Series> }>;
}

/** Where views get one pipeline's data: a server, or a report. */
export interface Source {
  grid(step: string, query: GridQuery): Promise<Grid>;
  series(step: string, id: string): Promise<Series>;
  rejects(reason: string): Promise<Reject[]>;
  /** Only a server has it. */
  tail?(stream: string, signal: AbortSignal): AsyncGenerator<(Envelope | { skipped: number })[]>;
}

/** Part of a page. It is updated whenever its pipeline's figures are fetched. */
export interface View {
  element: HTMLElement;
  update(pipeline: Pipeline): void | Promise<void>;
  close?(): void;
}
