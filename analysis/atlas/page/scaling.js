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

class ScalingView {
  /** @param {View} view @param {number[]} axes */
  constructor(view, axes) {
    const {cube} = view;
    this.view = view;
    this.usualMetric = cube.metricFor("throughput") ?? cube.metricFor("time") ?? cube.metrics[0];
    this.pins = new PinMenus(view, "scaling", false);
    // Counts, such as of GPUs, come before rates; then the axis that moves the metric most.
    const reach = (/** @type {number} */ axis) => {
      const {cells} = this.pins.slice([axis], this.usualMetric);
      const [low, high] = extentOf(cells.map((cell) => cube.value(cell, this.usualMetric)));
      return (cube.axes[axis].kind === "integer" ? 1 : 0) +
          (high > low ? (high - low) / (Math.abs(high) + Math.abs(low)) : -1);
    };
    this.usualAxis = axes.find((axis) => axis === cube.data.opening.along) ??
        axes.reduce((best, axis) => (reach(axis) > reach(best) ? axis : best));

    this.along = new Menu(view, "scaling-along", "Along", choicesOf(cube, axes));
    this.metric = new Menu(view, "scaling-metric", "Metric", choicesOf(cube, cube.metrics));
    this.metric.entails = () => ({"scaling-goal": undefined});
    this.compare = new Menu(view, "scaling-compare", "A curve for each",
                            [[ONE_CURVE, "nothing"], ...choicesOf(cube, cube.varied)]);
    this.figure = new Figure(view, "scaling", 430);
    byId("scaling").append(
        element("div.controls", this.along.box, this.metric.box, this.compare.box), this.pins.box,
        this.figure.box);
    byId("scaling").hidden = false;
    view.follow("scaling", () => this.draw());
  }

  showMenus() {
    const {axes, varied} = this.view.cube;
    const along = this.along.show(this.usualAxis);
    const isLong = (/** @type {number} */ axis) => Number(axes[axis].values.length > MOST_CURVES);
    const [usual = ONE_CURVE] =
        varied.filter((axis) => axis !== along).sort((a, b) => isLong(a) - isLong(b));
    if (this.compare.show(usual) === along) this.compare.put(ONE_CURVE);
    this.metric.show(this.usualMetric);
  }

  /**
   * Only throughputs and times have an efficiency.
   * @returns {((value: number) => number) | undefined}
   */
  asThroughput() {
    const {purpose, unit, name} = this.view.cube.fields[this.metric.value];
    if (purpose === "throughput" || (unit.endsWith("/s") && !/_per_s_per_/.test(name)))
      return (value) => value;
    return purpose === "time" || ["ms", "s", "h", "d"].includes(unit) ? (value) => 1 / value
                                                                      : undefined;
  }

  draw() {
    const {cube} = this.view;
    this.showMenus();
    const [axis, compared, field] = [
      cube.axes[this.along.value], cube.axes[this.compare.value], cube.fields[this.metric.value]
    ];
    const {cells, words} = this.pins.slice(
        compared ? [this.compare.value, this.along.value] : [this.along.value], this.metric.value);
    const order = upTo(axis.values.length).sort((a, b) => axis.values[a] - axis.values[b]);
    const x = order.map((i) => axis.values[i]);
    const asThroughput = this.asThroughput();
    const threshold = cube.data.kneeEfficiency;

    const curves =
        evenly(upTo(compared?.values.length ?? 1), MOST_CURVES)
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
        // A phone has no room for two panels abreast.
        ...(isNarrow() ? {height: 620, yaxis: {...layout.yaxis, domain: [0.56, 1]}} : {}),
        xaxis: {...xaxis, domain: [0, isNarrow() ? 1 : 0.45]},
        xaxis2: {...xaxis, domain: [isNarrow() ? 0 : 0.57, 1], anchor: "y2"},
        yaxis2: {
          ...axisLayout("Scaling efficiency", [0, top], false),
          anchor: "x2",
          domain: [0, isNarrow() ? 0.42 : 1],
          tickvals: undefined,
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

    const marks = () => curves.flatMap(
        ({own, y, efficiency}) => own.flatMap(
            (cell,
             i) => [{x: x[i], y: y[i], cell},
                    ...(asThroughput ? [{x: x[i], y: efficiency[i], cell, panel: "2"}] : [])]));
    this.figure.draw(traces, layout, marks, [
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

/** @param {View} view */
function showScaling(view) {
  const {cube} = view;
  const axes = cube.varied.filter((axis) => isNumber(cube.axes[axis]));
  if (axes.length > 0 && cube.metrics.length > 0) new ScalingView(view, axes);
}
