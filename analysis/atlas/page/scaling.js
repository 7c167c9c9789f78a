// A metric along one axis, and how much of proportional growth it keeps. As in `isopleth scaling`,
// a curve's knee is its first point whose efficiency is below the threshold.

const MOST_CURVES = 7;
const ONE_CURVE = -1;

/**
 * For each point: its growth since the first, over that of the axis.
 * @param {number[]} sizes
 * @param {number[]} throughputs
 */
function efficienciesOf(sizes, throughputs) {
  const start = sizes.findIndex((size, i) => size > 0 && throughputs[i] > 0 &&
                                    Number.isFinite(throughputs[i]));
  return sizes.map((size, i) => (size > 0 && throughputs[i] > 0
                                     ? throughputs[i] / throughputs[start] / (size / sizes[start])
                                     : NaN));
}

/**
 * At most `count` of the positions, evenly spaced.
 * @param {number} length
 * @param {number} count
 */
function someOf(length, count) {
  return length <= count ? upTo(length)
                         : upTo(count).map((i) => Math.round((i * (length - 1)) / (count - 1)));
}

class ScalingView {
  /** @param {Cube} cube @param {number[]} axes */
  constructor(cube, axes) {
    this.cube = cube;
    const metric = cube.metricFor("throughput") ?? cube.metricFor("time") ?? cube.metrics[0];
    const draw = () => this.draw();
    this.pins = new PinMenus(cube, "scaling", metric, draw);
    // Counts, such as of GPUs, come before rates; then the axis that moves the metric most.
    const reach = (/** @type {number} */ axis) => {
      const [low, high] =
          extentOf(this.pins.slice([axis]).cells.map((cell) => cube.value(cell, metric)));
      return (cube.axes[axis].kind === "integer" ? 1 : 0) +
          (high > low ? (high - low) / (Math.abs(high) + Math.abs(low)) : -1);
    };
    const along = axes.find((axis) => axis === cube.data.opening.along) ??
        axes.reduce((best, axis) => (reach(axis) > reach(best) ? axis : best));
    const compared = cube.varied.filter((axis) => axis !== along)
                         .sort((a, b) => Number(cube.axes[a].values.length > MOST_CURVES) -
                                   Number(cube.axes[b].values.length > MOST_CURVES));

    this.along = new Menu("scaling-along", "Along", choicesOf(cube, axes), along, draw);
    this.metric = new Menu("scaling-metric", "Metric", choicesOf(cube, cube.metrics), metric, draw);
    this.compare = new Menu("scaling-compare", "A curve for each",
                            [[ONE_CURVE, "nothing"], ...choicesOf(cube, cube.varied)],
                            compared[0] ?? ONE_CURVE, draw);
    this.figure = new Figure(cube, "scaling", 430);
    byId("scaling").append(
        element("div.controls", this.along.box, this.metric.box, this.compare.box), this.pins.box,
        this.figure.box);
    cube.follow(() => {
      this.pins.reset();
      this.draw();
    });
  }

  /**
   * Only throughputs and times have an efficiency.
   * @returns {((value: number) => number) | undefined}
   */
  asThroughput() {
    const {purpose, unit, name} = this.cube.fields[this.metric.value];
    if (purpose === "throughput" || (unit.endsWith("/s") && !/_per_s_per_/.test(name)))
      return (value) => value;
    return purpose === "time" || ["ms", "s", "h", "d"].includes(unit) ? (value) => 1 / value
                                                                      : undefined;
  }

  draw() {
    const {cube} = this;
    if (this.compare.value === this.along.value) this.compare.value = ONE_CURVE;
    const [axis, compared, field] = [
      cube.axes[this.along.value], cube.axes[this.compare.value], cube.fields[this.metric.value]
    ];
    const {cells, words} =
        this.pins.slice(compared ? [this.compare.value, this.along.value] : [this.along.value]);
    const order = upTo(axis.values.length).sort((a, b) => axis.values[a] - axis.values[b]);
    const x = order.map((i) => axis.values[i]);
    const asThroughput = this.asThroughput();
    const threshold = cube.data.kneeEfficiency;

    const curves =
        someOf(compared?.values.length ?? 1, MOST_CURVES)
            .map((position, i) => {
              const own = order.map((place) => cells[position * x.length + place]);
              const y = own.map((cell) => cube.value(cell, this.metric.value));
              const efficiency = asThroughput ? efficienciesOf(x, y.map(asThroughput)) : [];
              return {
                own,
                y,
                efficiency,
                knee: efficiency.findIndex((share) => share < threshold),
                name: plain(compared ? valueText(compared, compared.values[position])
                                     : nameOf(field)),
                marker: {color: COLOURS[i], symbol: SYMBOLS[i], size: x.length > 40 ? 3 : 7}
              };
            })
            .filter(({y}) => y.some(Number.isFinite));

    const bent = curves.filter(({knee}) => knee >= 0);
    /** @param {"y" | "efficiency"} series @param {PlotlyObject} panel @returns {PlotlyObject[]} */
    const tracesOf =
        (series,
         panel) => [...curves.map((curve) => ({
                                    name: curve.name,
                                    x,
                                    y: curve[series],
                                    customdata: curve.own,
                                    mode: "lines+markers",
                                    marker: curve.marker,
                                    line: {color: curve.marker.color, width: 2},
                                    ...panel
                                  })),
                    {
                      name: "knee",
                      x: bent.map(({knee}) => x[knee]),
                      y: bent.map((curve) => curve[series][curve.knee]),
                      mode: "markers",
                      hoverinfo: "skip",
                      marker: {symbol: "circle-open", size: 17, color: INK, line: {width: 1.8}},
                      ...panel
                    }];
    const values = curves.flatMap(({y}) => y);
    const answered = x.filter((_, i) => curves.some(({y}) => Number.isFinite(y[i])));
    const xaxis = {
      ...(answered.length > 7 ? axisLayout(titleOf(axis), answered, isGeometric(axis), 6)
                              : cubeAxisLayout(axis)),
      range: paddedRange(extentOf(answered.length ? answered : x), isGeometric(axis))
    };
    /** @type {PlotlyObject} */
    const layout = {
      legend:
          {...LEGEND, title: {text: compared ? plain(`${capitalised(nameOf(compared))}: `) : ""}},
      xaxis,
      yaxis: axisLayout(titleOf(field), values, spansDecades(values))
    };
    const traces = tracesOf("y", {});
    if (asThroughput) {
      traces.push(...tracesOf("efficiency", {xaxis: "x2", yaxis: "y2", showlegend: false}));
      const top = Math.max(1, extentOf(curves.flatMap(({efficiency}) => efficiency))[1]);
      Object.assign(layout, {
        xaxis: {...xaxis, domain: [0, 0.45]},
        xaxis2: {...xaxis, domain: [0.57, 1], anchor: "y2"},
        yaxis2: {
          ...axisLayout("Scaling efficiency", [0, top], false),
          anchor: "x2",
          range: [0, 1.06 * top],
          ticktext: undefined,
          tickformat: ".0%"
        },
        shapes: [{
          type: "line",
          xref: "x2 domain",
          yref: "y2",
          x0: 0,
          x1: 1,
          y0: threshold,
          y1: threshold,
          line: {color: INK, width: 1, dash: "dash"}
        }]
      });
    }

    this.figure.rowAt = ({customdata}) =>
        (customdata === undefined ? undefined : cube.row(customdata));
    this.figure.draw(traces, layout, [
      words,
      asThroughput
          ? `Efficiency is the gain since a curve's first point, over the growth of ${
                nameOf(axis)}; the knee is its first point below ${Math.round(100 * threshold)}%${
                bent.length ? "" : ", and no curve has one"}.`
          : "",
      values.some(Number.isNaN) ? "A gap is a cell without an answer." : "",
      compared && curves.length < compared.values.length
          ? `${curves.length} of ${counted(compared.values.length, "curve")} are drawn.`
          : ""
    ]);
  }
}

/** @param {Cube} cube */
function showScaling(cube) {
  const axes = cube.varied.filter((axis) => isNumber(cube.axes[axis]));
  byId("scaling").hidden = axes.length === 0 || cube.metrics.length === 0;
  if (!byId("scaling").hidden) new ScalingView(cube, axes);
}
