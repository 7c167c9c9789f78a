// What page_data.cpp writes into the page, and the types that the scripts share.

declare const Plotly: any;

/** An axis or a variable. A row has one number for each: the axes first, and NaN for no value. */
interface Field {
  name: string;
  meaning: string;
  unit: string;
  kind: "real" | "integer" | "boolean" | "name";
  labels: string[];
  role?: "outcome" | "metric" | "best" | "input";
  purpose?: string;
  /** The condition that a choice by this metric implies, if any. */
  requirement?: string;
}

interface Axis extends Field {
  values: number[];
  /** What each adds to a cell's number in the whole cube. */
  offsets: number[];
  /** Before the cube was thinned. */
  wholeLength: number;
}

type Encoding = "float32" | "float64" | "uint8" | "uint16" | "uint32";
/** Shuffled by byte, deflated, and in base 64. */
type Packed = string;

interface Variable extends Field {
  axes: number[];
  encoding: Encoding;
  packed: Packed;
}

/** A metric that was found by evaluating some plans again. */
interface Detail extends Field {
  partOf: string;
  packed: Packed;
}

type Row = number[];
/** Its name may be a formula. */
type Goal = { name: string; maximize: boolean };
type Texts = Record<string, string>;

/** With `then`: of the plans `within` that share of the best, the best by `then`. */
interface Rule {
  goal: Goal;
  then: Goal | null;
  within: number;
  requirement: string;
}

/** A plan over time. */
interface Day {
  /** By column. */
  periods: Record<string, (number | null)[]>;
  /** The plan's circumstances that are numbers, such as its targets. */
  given: Record<string, number>;
}

/** One value for each circumstance, and what the question that the page opens on found there. */
interface Situation {
  values: number[];
  /** Its number in the whole cube. */
  winner: number | null;
  warnings: string[];
  obstacles: { meaning: string; cells: number; nearest: string }[];
  frontGoals: Goal[];
}

/** An upper bound that has a field of its own. Without a formula, the cube lacks `missing`. */
type LimitField = { id: string; label: string; formula: string; unit: string; missing: string };

interface AtlasData {
  title: string;
  at: string[];
  /** Pending, ok, infeasible and failed. */
  counts: number[];
  axes: Axis[];
  variables: Variable[];
  reasons: string[];
  /** For each unit in the cube, what other symbols are in it. */
  units: Record<string, Record<string, number>>;
  question: Rule & { where: string[] };
  /** Whether the question was left to the atlas, which then saves what buys hardly any speed. */
  economises: boolean;
  /** The share of the best speed that it then gives up for a cheaper plan. */
  speedNotWorthBuying: number;
  limits: LimitField[];
  /** The plans of the whole cube that win under some bounds on these goals and limits. */
  contenders: {
    goals: Goal[];
    limits: string[];
    fixed: string[];
    requirement: string;
    cells: Packed;
    columns: Packed[];
  };
  details: { cells: Packed; metrics: Detail[]; days: Record<string, Day>; obstacle: string };
  /** Why the commands may not give the cube's figures, as of when the page was made. */
  stale: string[];
  /** The name of a fleet's cost a month or a day, where that is the cost to lead with. */
  bill: string;
  changesOverTime: boolean;
  canLaunch: boolean;
  kneeEfficiency: number;
  opening: { situation: number; across?: number; up?: number; along?: number; colour?: number };
  /** Of the whole cube, if `validate` made it. */
  agreement?: {
    feasibilityDiffers: number;
    bottleneckDiffers: number;
    metrics: { name: string; cells: number; median: number; p95: number; worst: number }[];
  };
  /** The axes that the reader is given, and does not choose. */
  circumstances: number[];
  /** At least one; with no circumstances, just one. */
  situations: Situation[];
  /** Before they were thinned. */
  wholeSituations: number;
  provenance: {
    version: string;
    model: string;
    fidelity: string;
    seed: string;
    sweepPath: string;
    sweep: string;
    overrides: string[];
    assumptions: string[];
    resolved: Texts;
    evalArguments: Texts;
    inputFiles: Texts;
    fingerprints: string[];
  };
}

type Column = ArrayLike<number>;
/** A formula's value at a cell. */
type Reading = (cell: number) => number;
type Token = { type: "name" | "number" | "quoted" | "symbol"; text: string; from: number; to: number };

/** One of the conditions that `and` joins. */
interface Condition {
  text: string;
  value: Reading;
  /** Of an inequality: `lesser` must be the smaller. */
  sides?: { lesser: Reading; greater: Reading };
  /** Where it compares a formula, given without spaces, with a number. */
  bound?: { formula: string; sign: string; limit: number };
}

/** Something in a figure to point at. Without a `y`, its whole height is. */
interface Mark {
  x: number;
  y?: number;
  /** "2" on a second pair of axes. */
  panel?: string;
  cell?: number;
  describe?: () => Node[];
  isStar?: boolean;
}

/** For each axis, the position that it is held at, or null to take the best over it. */
type Pins = (number | null)[];
/** A value and its text. */
type Choice = [number, string];
type XY = [number, number];
type Content = Node | string;
/** `target` names one of `Day.given`. */
type DayPanel = { title: string; columns: string[]; target?: string; isFilled?: boolean };
/** Traces and layouts, which plotly.js checks itself. */
type PlotlyObject = Record<string, any>;
