// What atlas.cpp writes into the page, and the types that the scripts share.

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
}

interface Axis extends Field {
  values: number[];
  /** Before the cube was thinned. */
  wholeLength: number;
}

type Encoding = "float32" | "float64" | "uint8" | "uint16" | "uint32";

interface Variable extends Field {
  axes: number[];
  encoding: Encoding;
  /** Shuffled by byte, deflated, and in base 64. */
  packed: string;
}

type Row = number[];
type Goal = { name: string; maximize: boolean };
type Texts = Record<string, string>;

interface Answer {
  goal: Goal;
  rule: string;
  where: string[];
  winners: (number | null)[][];
  warnings: string[];
  limits: { meaning: string; cells: number; nearest: string }[];
  /** The feasible plans that were left out unasked. */
  misses: { condition: string; cells: number; nearest: string };
  frontGoals: Goal[];
  front: (number | null)[][];
  wholeFront: number;
}

/** A plan over time. It has no periods if it does not change, or could not be evaluated again. */
interface Day {
  /** By column. */
  periods: Record<string, (number | null)[]>;
  /** The plan's circumstances that are numbers, such as its targets. */
  given: Record<string, number>;
  obstacle: string;
}

/** One value for each circumstance, and what is best there. */
interface Situation {
  values: number[];
  answer: Answer;
  day: Day;
}

interface AtlasData {
  title: string;
  at: string[];
  /** Pending, ok, infeasible and failed. */
  counts: number[];
  axes: Axis[];
  variables: Variable[];
  reasons: string[];
  admitted: string;
  /** Why the commands may not give the cube's figures, as of when the page was made. */
  stale: string[];
  /** The name of a fleet's cost a month or a day, where that is the cost to lead with. */
  bill: string;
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

/** For each axis, the position that it is held at, or null to take the best over it. */
type Pins = (number | null)[];
/** A value and its text. */
type Choice = [number, string];
type XY = [number, number];
/** `target` names one of `Day.given`. */
type DayPanel = { title: string; columns: string[]; target?: string; isFilled?: boolean };
/** Traces and layouts, which plotly.js checks itself. */
type PlotlyObject = Record<string, any>;
