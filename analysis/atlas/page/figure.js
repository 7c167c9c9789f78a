// A plot with a caption, buttons to save it, and the plan under the pointer; and the style that all
// plots share.

const INK = "#1c2430";
/**
 * Okabe and Ito's colours, then some of Tol's: apart under the common kinds of colour blindness.
 */
const COLOURS = [
  "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#332288", "#882255",
  "#999933", "#44aa99"
];
const LEGEND = {
  orientation: "h",
  x: 0,
  y: 1.01,
  yanchor: "bottom",
  traceorder: "normal",
  itemclick: false,
  itemdoubleclick: false
};
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x"];

/** @param {Cube} cube @param {number} bottleneck */
function styleOf(cube, bottleneck) {
  const place = Math.max(0, cube.bottlenecks.indexOf(bottleneck));
  return {color: COLOURS[place % COLOURS.length], symbol: SYMBOLS[place % SYMBOLS.length]};
}

/** @param {number[]} values @returns {XY} */
function extentOf(values) {
  return values.reduce(
      ([low, high], value) =>
          (Number.isFinite(value) ? [Math.min(low, value), Math.max(high, value)] : [low, high]),
      /** @type {XY} */ ([Infinity, -Infinity]));
}

/**
 * For results: whether they span enough to need logarithms.
 * @param {number[]} values
 */
function spansDecades(values) {
  const [low, high] = extentOf(values);
  return low > 0 && high / low >= 5;
}

/**
 * For an axis: whether its values are spaced more evenly in logarithms.
 * @param {Axis} axis
 */
function isGeometric(axis) {
  const sorted = [...axis.values].sort((a, b) => a - b);
  if (!isNumber(axis) || !(sorted[0] > 0) || sorted.length < 3) return false;
  const widestGap = (/** @type {number[]} */ places) =>
      extentOf(places.slice(1).map((place, i) => place - places[i]))[1] /
      (places[places.length - 1] - places[0]);
  return widestGap(sorted.map(Math.log)) < 0.9 * widestGap(sorted);
}

/**
 * About `count` round numbers within a range.
 * @param {XY} range
 * @param {boolean} isLog
 * @param {number} count
 */
function roundNumbers([low, high], isLog, count) {
  if (!(high > low)) return Number.isFinite(low) ? [low] : [];
  const inside = (/** @type {number} */ value) => value >= low && value <= high;
  const tidy = (/** @type {number} */ value) => Number(value.toPrecision(10));
  if (isLog && high / low > 4) {
    const first = Math.floor(Math.log10(low));
    const decades = upTo(Math.ceil(Math.log10(high)) - first + 1).map((i) => 10 ** (first + i));
    const sets = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map(
        (steps) =>
            decades.flatMap((decade) => steps.map((step) => tidy(step * decade))).filter(inside));
    return sets.find((set) => set.length <= count) ??
        sets[3].filter((_, i) => i % Math.ceil(sets[3].length / count) === 0);
  }
  const decade = 10 ** Math.floor(Math.log10((high - low) / count));
  const step =
      decade * ([1, 2, 5].find((factor) => (high - low) / (factor * decade) <= count) ?? 10);
  return upTo(count + 1).map((i) => tidy((Math.ceil(low / step) + i) * step)).filter(inside);
}

/** @param {string} title @param {number[]} values @param {boolean} isLog @returns {PlotlyObject} */
function axisLayout(title, values, isLog, mostTicks = 9) {
  const [low, high] = extentOf(values);
  const ticks = roundNumbers(
      isLog ? [low / 1.1, high * 1.1] : [low - (high - low) / 20, high + (high - low) / 20], isLog,
      mostTicks);
  return {
    title: {text: plain(title), standoff: 10},
    type: isLog ? "log" : "linear",
    automargin: true,
    tickvals: ticks,
    ticktext: ticks.map((tick) => numberText(tick, 6)),
    ticks: "outside",
    tickcolor: INK,
    showline: true,
    linecolor: INK,
    gridcolor: "#e9ecf0",
    zeroline: false,
  };
}

/**
 * A short axis is marked at its own values.
 * @param {Axis} axis
 * @returns {PlotlyObject}
 */
function cubeAxisLayout(axis) {
  const layout = axisLayout(titleOf(axis), axis.values, isGeometric(axis));
  if (isNumber(axis) && axis.values.length > 12) return layout;
  return {
    ...layout,
    tickvals: axis.values,
    ticktext: axis.values.map((value) => plain(bareText(axis, value)))
  };
}

/**
 * As plotly.js takes it: in logarithms, on such an axis.
 * @param {XY} range
 * @param {boolean} isLog
 */
function paddedRange(range, isLog) {
  const [from, to] = isLog ? range.map(Math.log10) : range;
  const pad = (to - from || Math.abs(to) || 1) * 0.05;
  return [from - pad, to + pad];
}

/** @param {Cube} cube @param {number} code */
function bottleneckName(cube, code) {
  const name = code > 0 ? bareText(cube.fields[cube.bottleneck], code) : "";
  return name === "" ? "feasible" : (/ |overload/.test(name) ? name : `${name}-bound`);
}

/** @param {number} x @param {number} y @returns {PlotlyObject} */
function winnerTrace(x, y) {
  return {
    name: "recommended",
    x: [x],
    y: [y],
    mode: "markers",
    cliponaxis: false,
    marker: {symbol: "star", size: 19, color: "#fff", line: {color: INK, width: 1.8}}
  };
}

/** @param {Cube} cube @param {Row} row */
function describePlan(cube, row) {
  const pair = (/** @type {number} */ field) => [nameOf(cube.fields[field]),
                                                 valueText(cube.fields[field], row[field])];
  const status = row[cube.status];
  const verdict = status === OK ? (row[cube.bottleneck] > 0 ? [pair(cube.bottleneck)] : []) : [[
    cube.fields[cube.status].labels[status],
    status === INFEASIBLE ? cube.data.reasons[row[cube.reason]] : "no values"
  ]];
  return [
    definitions(cube.fieldsIn(row, undefined, "best", "input").map(pair)),
    definitions([...verdict, ...cube.fieldsIn(row, "metric").map(pair)])
  ];
}

class Figure {
  /** @param {Cube} cube @param {string} id @param {number} height */
  constructor(cube, id, height) {
    this.cube = cube;
    this.height = height;
    this.plot = element("div");
    this.plot.id = `${id}-plot`;
    this.caption = element("p.caption");
    this.command = element("pre");
    this.command.hidden = true;
    this.isListening = false;
    /**
     * The plan at a point of a trace.
     * @type {(point: PlotlyObject) => Row | undefined}
     */
    this.rowAt = () => undefined;
    /**
     * What the tooltip shows there.
     * @type {(point: PlotlyObject) => Node[] | undefined}
     */
    this.detailsAt = (point) => {
      const row = this.rowAt(point);
      return row && describePlan(cube, row);
    };
    this.hint = "Point at a plan to see it; click for the command that explains it.";
    const buttons = ["png", "svg"].map((format) => {
      const button = element("button", `Save ${format.toUpperCase()}`);
      button.id = `${id}-${format}`;
      button.addEventListener(
          "click",
          () => Plotly.downloadImage(
              this.plot,
              {format, filename: id, width: 1000, height, scale: format === "png" ? 3 : 1}));
      return button;
    });
    this.box =
        element("figure", this.plot, element("figcaption", this.caption, ...buttons), this.command);
  }

  /** @param {PlotlyObject[]} traces @param {PlotlyObject} layout @param {string[]} sentences */
  draw(traces, layout, sentences) {
    this.caption.textContent = [...sentences, this.hint].filter(Boolean).join(" ");
    this.command.hidden = true;
    Plotly.react(this.plot, traces.map((trace) => ({hoverinfo: "none", ...trace})), {
      height: this.height,
      margin: {l: 70, r: 20, t: 10, b: 60},
      hovermode: "closest",
      showlegend: true,
      font: {family: getComputedStyle(document.body).fontFamily, size: 13, color: INK},
      legend: LEGEND,
      ...layout,
    },
                 {displayModeBar: false, responsive: true});
    if (!this.isListening) this.listen();
  }

  listen() {
    this.isListening = true;
    const plot = /** @type {any} */ (this.plot);
    const tooltip = byId("tooltip");
    plot.on("plotly_hover", (/** @type {PlotlyObject} */ {points, event}) => {
      const details = this.detailsAt(points[0]);
      tooltip.hidden = !details;
      if (!details) return;
      tooltip.replaceChildren(...details);
      const right = event.clientX + 18;
      tooltip.style.left = `${
          Math.max(0,
                   right + tooltip.offsetWidth < innerWidth
                       ? right
                       : event.clientX - 18 - tooltip.offsetWidth)}px`;
      tooltip.style.top =
          `${Math.max(0, Math.min(event.clientY - 20, innerHeight - tooltip.offsetHeight - 8))}px`;
    });
    plot.on("plotly_unhover", () => (tooltip.hidden = true));
    plot.on("plotly_click", (/** @type {PlotlyObject} */ {points}) => {
      const row = this.rowAt(points[0]);
      // A cell without a winner has no searched values to give.
      this.command.hidden =
          !row || (row[this.cube.status] !== OK && this.cube.fieldsWith("best").length > 0);
      if (row) this.command.textContent = this.cube.command(row);
    });
  }
}
