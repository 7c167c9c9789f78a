// Any two axes: what limits each cell or why it cannot run, with lines of equal cost or time.

const NO_LINES = -1;

/**
 * Across and up: those that `atlas` was given, or else the longest, with numbers before names.
 * @param {Cube} cube
 */
function usualMapAxes({axes, varied, data: {opening}}) {
  const interest = (/** @type {number} */ axis) =>
      axes[axis].values.length * (isNumber(axes[axis]) ? 2 : 1);
  const [across, up] =
      [opening.across, opening.up].map((axis) => varied.filter((one) => one === axis));
  const byInterest = [...varied].sort((a, b) => interest(b) - interest(a));
  const [first] = [...across, ...byInterest.filter((axis) => axis !== up[0])];
  return [first, [...up, ...byInterest].filter((axis) => axis !== first)[0]];
}

class MapView {
  /** @param {View} view */
  constructor(view) {
    const {cube} = view;
    this.view = view;
    this.error = cube.metricFor("error");
    this.across = new Menu(view, "map-across", "Across", choicesOf(cube, cube.varied));
    this.up = new Menu(view, "map-up", "Up", choicesOf(cube, cube.varied));
    // Picking the other's axis swaps the two.
    for (const [menu, other] of [[this.across, this.up], [this.up, this.across]])
      menu.entails = (axis) =>
          ({[other.select.id]: axis === other.value ? menu.value : other.value});
    this.colour =
        new Menu(view, "map-colour", "Colour",
                 choicesOf(cube, [cube.bottleneck, ...cube.metrics, ...cube.fieldsWith("best")]));
    this.colour.entails = () => ({"map-goal": undefined});
    this.lines = new Menu(view, "map-lines", "Lines of equal",
                          [[NO_LINES, "nothing"], ...choicesOf(cube, cube.metrics)]);
    this.pins = new PinMenus(view, "map", this.error !== undefined);
    this.regime = Object.assign(element("p.regime"), {id: "regime"});
    this.figure = new Figure(view, "map", 540);
    this.figure.isFilled = true;
    byId("map").append(
        this.regime,
        element("div.controls", this.across.box, this.up.box, this.colour.box, this.lines.box),
        this.pins.box, this.figure.box);
    byId("map").hidden = false;
    view.follow("map", () => this.draw());
  }

  /** Shows the menus, and gives the axes and the cells that they pick. */
  read() {
    const {cube, question} = this.view;
    const goal = this.error ?? cube.metricNamed(question.rule.goal.name) ?? cube.metrics[0];
    const usual = usualMapAxes(cube);
    const across = this.across.show(usual[0]);
    if (this.up.show(usual[1]) === across) this.up.put(usual.filter((axis) => axis !== across)[0]);
    const colour = this.colour.show(cube.data.opening.colour ?? this.error ??
                                    (cube.bottlenecks.length ? cube.bottleneck : goal));
    this.lines.show(this.error === undefined ? goal : NO_LINES);
    const [x, y] = [across, this.up.value].map((axis) => new MapAxis(cube.axes[axis]));
    const {cells, words} =
        this.pins.slice([this.up.value, across], cube.metrics.includes(colour) ? colour : goal);
    return {
      x,
      y,
      words,
      grid: y.order.map((j) => x.order.map((i) => cells[j * x.order.length + i]))
    };
  }

  draw() {
    const {cube, winner, place} = this.view;
    const {x, y, words, grid} = this.read();
    const drawing =
        new MapDrawing(this.view, [x, y], grid, [this.figure.frame.clientWidth - 100, 420]);
    const near = /** @type {XY} */ (
        [x.order.indexOf(place[this.across.value]), y.order.indexOf(place[this.up.value])]);
    const stars = winner !== undefined && grid[near[1]]?.[near[0]] === winner
        ? [winnerTrace(x.value(near[0]), y.value(near[1]))]
        : [];
    if (stars.length) drawing.addLabel("", [near], {});

    const showsRegimes =
        this.colour.value === cube.bottleneck || cube.metrics.includes(this.colour.value);
    const regimes =
        showsRegimes ? describeRegimes(cube, [x, y], grid, near) : {words: [], labels: []};
    refill(this.regime, ...regimes.words);
    for (const {text, at} of regimes.labels) drawing.addBoundaryLabel(text, at);
    drawing.addRegions(this.colour.value);
    const hasLines = isNumber(x.axis) && isNumber(y.axis);
    this.lines.box.hidden = !hasLines;
    if (hasLines && this.lines.value !== NO_LINES) drawing.addContours(this.lines.value);

    this.figure.draw(
        [...drawing.traces, ...stars],
        {xaxis: x.layout(), yaxis: y.layout(), annotations: drawing.annotations},
        () => grid.flatMap(
            (row, j) => row.map(
                (cell, i) => ({x: x.value(i), y: y.value(j), cell, isStar: cell === winner}))),
        [
          words, "A boundary lies somewhere between the two cells that it parts.",
          winner !== undefined && winner >= cube.gridSize
              ? "The recommended plan lies between the cells that this page holds."
              : ""
        ]);
  }
}

/** @param {View} view */
function showMap(view) {
  if (view.cube.varied.length > 1 && view.cube.metrics.length > 0) new MapView(view);
}
