// The recommended fleet over time: its load, its replicas and its latencies, on one time axis.

/**
 * From the top. Each shows those of its columns that the periods have.
 * @type {DayPanel[]}
 */
const DAY_PANELS = [
  {title: "Requests a second", columns: ["request_rate"], isFilled: true},
  {title: "Replicas", columns: ["replicas", "prefill_replicas"], isFilled: true},
  {title: "Time to the first token (ms)", columns: ["ttft_p99_ms"], target: "ttft_slo"},
  {title: "Time for each later token (ms)", columns: ["tpot_p99_ms"], target: "tpot_slo"}
];
const DAY_PANEL_HEIGHT = 150;

/**
 * "TTFT p99" for ttft_p99_ms.
 * @param {string} column
 */
function columnName(column) {
  return spaced(column.replace(/_ms$/, ""));
}

/** @param {string} column @param {number} value */
function columnText(column, value) {
  if (Number.isNaN(value)) return "none";
  if (column.endsWith("_attainment")) return percentText(value, 4);
  return numberText(value) +
      (column.endsWith("_ms")         ? " ms"
           : column.endsWith("_rate") ? "/s"
                                      : "");
}

/** The periods of one plan. */
class Periods {
  /** @param {Day} day */
  constructor({periods}) {
    const {time_h: starts, ...columns} = Object.fromEntries(Object.entries(periods).map(
        ([name, values]) => [name, values.map((value) => value ?? NaN)]));
    this.columns = columns;
    this.starts = starts;
    const last = starts.length - 1;
    /** The last period is taken to be as long as the one before it. */
    this.ends =
        [...starts.slice(1), last > 0 ? 2 * starts[last] - starts[last - 1] : starts[0] + 1];
    this.middles = starts.map((start, i) => (start + this.ends[i]) / 2);
    /** @type {XY} */
    this.range = [starts[0], this.ends[last]];
  }

  /**
   * Level over each period, with a gap where one has no value.
   * @param {string} column
   */
  steps(column) {
    return {
      x: this.starts.flatMap((start, i) => [start, this.ends[i]]),
      y: this.columns[column].flatMap((value) => [value, value])
    };
  }

  /** @param {number} period */
  describe(period) {
    return [definitions([
      ["hours", `${numberText(this.starts[period], 4)} to ${numberText(this.ends[period], 4)}`],
      ...Object.entries(this.columns)
          .map(([name, values]) => [columnName(name), columnText(name, values[period])])
    ])];
  }
}

/** @param {XY} range @returns {PlotlyObject} */
function timeAxisLayout(range) {
  const layout = {...axisLayout("Hours since the start", range, false), range};
  const days = Math.round(range[1] / 24);
  if (days < 1 || days > 14) return layout;
  const step = days > 2 ? 24 : 3 * days;
  return {...layout, tickvals: undefined, ticktext: undefined, tick0: 0, dtick: step};
}

/**
 * @param {Periods} periods
 * @param {DayPanel} panel
 * @param {number | undefined} target
 * @param {string} yaxis
 * @returns {PlotlyObject[]}
 */
function panelTraces(periods, panel, target, yaxis) {
  const colourOf = (/** @type {string} */ column) =>
      COLOURS[DAY_PANELS.flatMap(({columns}) => columns).indexOf(column)];
  /** @type {PlotlyObject[]} */
  const lines = panel.columns.map(
      (column, i) => ({
        name: columnName(column),
        ...periods.steps(column),
        line: {color: colourOf(column), width: 2, dash: i ? "dot" : "solid"},
        ...(panel.isFilled && !i ? {fill: "tozeroy", fillcolor: `${colourOf(column)}22`} : {})
      }));
  if (target !== undefined)
    lines.push({
      name: `${columnName(panel.target ?? "").split(" ")[0]} target`,
      x: periods.range,
      y: [target, target],
      line: {color: INK, width: 1.2, dash: "dash"}
    });
  return lines.map((line) => ({...line, mode: "lines", yaxis}));
}

/**
 * Above the panel, where a phone has room for it.
 * @param {DayPanel} panel
 * @param {number} top
 * @returns {PlotlyObject}
 */
function panelHeading({title, columns}, top) {
  const others = columns.slice(1).map((column) => `; dotted: ${columnName(column)}`);
  return {
    text: `<b>${title}</b>${others.join("")}`,
    xref: "paper",
    yref: "paper",
    x: 0,
    y: top,
    xanchor: "left",
    yanchor: "bottom",
    showarrow: false
  };
}

/** @param {View} view @param {Figure} figure @param {Day} day */
function drawDay(view, figure, day) {
  const periods = new Periods(day);
  const panels =
      DAY_PANELS
          .map((panel) =>
                   ({...panel, columns: panel.columns.filter((name) => name in periods.columns)}))
          .filter(({columns}) => columns.length > 0);
  /** @type {PlotlyObject} */
  const layout = {

    showlegend: false,
    margin: {l: 45, r: 12, t: 6, b: 60},
    annotations: [],
    xaxis: {...timeAxisLayout(periods.range), anchor: "free", position: 0}
  };
  const traces = panels.flatMap((panel, i) => {
    const suffix = i ? String(i + 1) : "";
    const own = panelTraces(periods, panel, day.given[panel.target ?? ""], `y${suffix}`);
    const top = extentOf(own.flatMap(({y}) => y))[1] || 1;
    const bottom = 1 - (i + 1) / panels.length;
    /** @type {XY} */
    const domain = [bottom, bottom + 0.72 / panels.length];
    layout[`yaxis${suffix}`] =
        {...axisLayout("", [0, top], false, 4), range: [0, 1.1 * top], zeroline: true, domain};
    layout.annotations.push(panelHeading(panel, domain[1]));
    return own;
  });
  const marks = () => periods.middles.map((x, i) => ({x, describe: () => periods.describe(i)}));
  figure.draw(traces, layout, marks, [
    `The recommended plan${view.situationInWords() ? ` at ${view.situationInWords()}` : ""}, in ${
        counted(periods.starts.length, "period")}.`,
    "Each latency is the 99th percentile of its period's requests.",
    panels.some(({target}) => (target ?? "") in day.given) ? "Dashed lines are the targets." : ""
  ]);
}

/** @param {View} view */
function showDay(view) {
  const {cube} = view;
  if (!cube.data.changesOverTime) return;
  const figure = new Figure(view, "day", DAY_PANELS.length * DAY_PANEL_HEIGHT);
  figure.isFilled = true;
  const notice = element("p.notice");
  byId("day").append(notice, figure.box);
  view.follow("day", () => {
    const {days, obstacle} = cube.data.details;
    const day = view.winner === undefined ? undefined : days[cube.numberOf(view.winner)];
    notice.textContent = day
        ? ""
        : `This plan's day could not be drawn, because ${
              obstacle ||
              "the page had no time or room for it; add --periods FILE to its eval command"}.`;
    figure.box.hidden = !day?.periods.time_h;
    byId("day").hidden = view.winner === undefined || (figure.box.hidden && Boolean(day));
    if (day && !figure.box.hidden) drawDay(view, figure, day);
  });
}
