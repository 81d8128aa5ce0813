// What a Weir script can use. Copy this file beside your scripts, and start each with
//   /// <reference path="weir.d.ts" />
// To describe your own records, add members to Payload and SessionData.

interface Payload { [field: string]: any }
interface SessionData { [name: string]: any }

/** The current record. It is undefined in `on_timeout`. An integer beyond 2^53 is a BigInt. */
declare const payload: Payload;
/** The current record's metadata, such as `file`. It is undefined in `on_timeout`. */
declare const meta: Record<string, any>;
/** The session of the record's key. Its methods take effect at once, awaited or not. */
declare const session: Session;
/** Emits any record. */
declare function push(record: object): Promise<void>;

interface Session {
  /** The key as text, or as an array of text if it has several fields. */
  readonly key: string | string[];
  /** The script's own data, which starts as {} and is saved when the call ends. */
  data: SessionData;
  /** Goes out as the metadata of each push, with any properties that the script adds. */
  readonly meta: SessionMeta;
  readonly timeoutAt: Date | undefined;
  /** Emits a snapshot of `data`. `excludeCurrentPayload` gives it the metadata from before this record. */
  push(excludeCurrentPayload?: boolean, flushType?: string): Promise<void>;
  /** Pushes, and then deletes the session. */
  flush(excludeCurrentPayload?: boolean, flushType?: string): Promise<void>;
  /** Deletes the session. The rest of the call can neither push it nor save to it. */
  delete(): Promise<void>;
  /** Empties the session, drops its deadline and counts this record as its first. */
  clear(): Promise<void>;
  /** Sets the deadline, in place of any other. */
  setTimeout(at: Date | { toDate(): Date } | string | number): void;
  clearTimeout(): void;
}

interface SessionMeta {
  /** The records matched, including this one. */
  readonly count: number;
  /** ISO 8601, in UTC. */
  readonly firstEvent: string;
  readonly lastEvent: string;
  [name: string]: any;
}

/** Writes to Weir's log. The first argument may have %s, %d and %j. */
declare const log: Record<'debug' | 'info' | 'warn' | 'warning' | 'error', (...parts: unknown[]) => void>;

/** Figures for the run's summary. */
declare const audit: {
  count(name: string): void;
  sum(name: string, amount: Numeric): void;
  set(name: string, value: unknown): void;
};

/** One object that all keys share. A step that uses it runs on one worker. */
declare const state: { stream: Record<string, any>; [name: string]: any };

/** Values that all keys share, copied in and out. A step that uses it runs on one worker. */
declare const store: {
  get(key: string): Promise<any>;
  set(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<void>;
};

declare function require(name: 'moment' | 'moment-timezone'): typeof import('moment');
declare function require(name: string): any;
declare function structuredClone<T>(value: T): T;

type Numeric = Decimal | number | bigint | string;
type Rounding = 'half_even' | 'half_up' | 'half_down' | 'up' | 'down' | 'ceiling' | 'floor';

/** An exact decimal, which is written as a JSON number. It never changes, and operators refuse it. */
interface Decimal {
  plus(other: Numeric): Decimal;
  minus(other: Numeric): Decimal;
  times(other: Numeric): Decimal;
  /** Keeps 34 digits. */
  div(other: Numeric): Decimal;
  mod(other: Numeric): Decimal;
  neg(): Decimal;
  abs(): Decimal;
  round(places: number, mode: Rounding): Decimal;
  toFixed(places: number, mode: Rounding): string;
  cmp(other: Numeric): -1 | 0 | 1;
  eq(other: Numeric): boolean;
  lt(other: Numeric): boolean;
  lte(other: Numeric): boolean;
  gt(other: Numeric): boolean;
  gte(other: Numeric): boolean;
  isZero(): boolean;
  toNumber(): number;
  toString(): string;
}
declare const Decimal: { (value: Numeric): Decimal; new (value: Numeric): Decimal };

/** The built-in moment. If you install the package, delete these two modules. */
declare module 'moment' {
  type Input = Moment | Date | string | number | number[] | Record<string, number> | null;
  type Layout = string | string[] | object;
  type Amount = [amount: number | string, unit?: string] | [amounts: Record<string, number> | Duration];
  type Part = 'year' | 'quarter' | 'month' | 'date' | 'day' | 'weekday' | 'isoWeekday' | 'dayOfYear' | 'week' | 'isoWeek'
    | 'hour' | 'minute' | 'second' | 'millisecond';
  type Comparison = 'isBefore' | 'isSame' | 'isAfter' | 'isSameOrBefore' | 'isSameOrAfter';
  type Create = (input?: Input, layout?: Layout, strict?: boolean) => Moment;

  interface Moment extends
    Record<Part | `${Part}s`, { (): number; (value: number | string): Moment }>,
    Record<Comparison, (other?: Input, unit?: string) => boolean>,
    Record<'isValid' | 'isLeapYear' | 'isDST' | 'isUTC' | 'isLocal', () => boolean>,
    Record<'unix' | 'daysInMonth' | 'weekYear' | 'isoWeekYear', () => number> {
    add(...amount: Amount): Moment;
    subtract(...amount: Amount): Moment;
    startOf(unit: string): Moment;
    endOf(unit: string): Moment;
    get(unit: string): number;
    set(unit: string, value: number): Moment;
    set(values: Record<string, number>): Moment;
    diff(other: Input, unit?: string, exact?: boolean): number;
    isBetween(from: Input, to: Input, unit?: string | null, ends?: '()' | '[)' | '(]' | '[]'): boolean;
    utc(keepTime?: boolean): Moment;
    local(keepTime?: boolean): Moment;
    utcOffset(): number;
    utcOffset(offset: number | string, keepTime?: boolean): Moment;
    tz(): string | undefined;
    tz(zone: string, keepTime?: boolean): Moment;
    zoneAbbr(): string;
    format(layout?: string): string;
    toISOString(keepOffset?: boolean): string;
    toDate(): Date;
    toArray(): number[];
    toObject(): Record<string, number>;
    valueOf(): number;
    clone(): Moment;
  }

  interface Duration extends Record<
    `as${'Years' | 'Months' | 'Weeks' | 'Days' | 'Hours' | 'Minutes' | 'Seconds' | 'Milliseconds'}` | 'hours' | 'minutes' | 'seconds' | 'milliseconds',
    () => number> {
    as(unit: string): number;
  }

  const moment: Create & {
    utc: Create;
    parseZone: Create;
    tz(zone: string): Moment;
    tz(input: Input, zone: string): Moment;
    tz(input: Input, layout: Layout, zone: string): Moment;
    tz(input: Input, layout: Layout, strict: boolean, zone: string): Moment;
    unix(seconds: number): Moment;
    duration(...amount: Amount): Duration;
    min(...moments: Moment[] | [Moment[]]): Moment;
    max(...moments: Moment[] | [Moment[]]): Moment;
    isMoment(value: unknown): value is Moment;
    ISO_8601: object;
  };
  export = moment;
}

declare module 'moment-timezone' {
  import moment = require('moment');
  export = moment;
}
