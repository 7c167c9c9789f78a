// Two metrics against each other: the plans that nothing beats in both, over a cloud of the rest.

const MOST_POINTS_IN_A_CLOUD = 600;
const MOST_POINTS_ON_A_FRONT = 400;

/**
 * The cells that no other beats, from the best in the first score; of ties, the first.
 * @param {Cube} cube
 * @param {number[]} cells
 * @param {Reading} first Less is better.
 * @param {Reading} second
 */
function frontOf(cube, cells, first, second) {
  // Sorting is what takes time, and the front of a sample rules most cells out before it.
  const sampled =
      cells.length > 2000 ? frontOf(cube, cells.filter((_, i) => i % 31 === 0), first, second) : [];
  const corners = evenly(sampled, 12).map((cell) => [first(cell), second(cell)]);
  const open = cells.filter((cell) => {
    const [a, b] = [first(cell), second(cell)];
    return Number.isFinite(a + b) &&
        !corners.some(([x, y]) => x <= a && y <= b && (x < a || y < b));
  });
  open.sort((a, b) => first(a) - first(b) || second(a) - second(b) ||
                cube.numberOf(a) - cube.numberOf(b));
  let best = Infinity;
  /** @type {number[]} */
  const front = open.filter((cell) => second(cell) < best && ((best = second(cell)), true));
  return front;
}

/**
 * A range that holds these values and some of what lies behind them.
 * @param {number[]} front
 * @param {number[]} cloud
 * @param {boolean} maximize
 * @returns {XY}
 */
function rangeAround(front, cloud, maximize) {
  const [low, high] = extentOf(front);
  const [least, greatest] = extentOf([...front, ...cloud]);
  if (!(low > 0) || front.length < 3) return [least, greatest];
  const reach = Math.max(1.5, Math.sqrt(high / low));
  return maximize ? [Math.max(least, low / reach), high] : [low, Math.min(greatest, high * reach)];
}

/**
 * About so many of them. The golden ratio picks evenly, and never in step with an axis.
 * @param {number[]} cells
 * @param {number} count
 */
function scattered(cells, count) {
  return cells.filter((_, i) => (i * 0.6180339887) % 1 < count / cells.length);
}

class FrontierView {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.across = new Menu(view, "frontier-across", "Across", goalChoices(view.cube));
    this.up = new Menu(view, "frontier-up", "Up", goalChoices(view.cube));
    this.figure = new Figure(view, "frontier", 430);
    byId("frontier").append(element("div.controls", this.across.box, this.up.box), this.figure.box);
    view.follow("frontier", () => this.draw());
  }

  /**
   * @param {number[]} cloud @param {number[]} front @param {(cells: number[]) => PlotlyObject}
   *     placed
   */
  traces(cloud, front, placed) {
    const {cube} = this.view;
    const bottlenecks = cube.column(cube.bottleneck);
    const codes =
        [...new Set([...cloud, ...front].map((cell) => bottlenecks[cell]))].sort((a, b) => a - b);
    const layer = (/** @type {number[]} */ cells, /** @type {PlotlyObject} */ marker) => codes.map(
        (code) => ({
          ...placed(cells.filter((cell) => bottlenecks[cell] === code)),
          mode: "markers",
          name: plain(bottleneckName(cube, code)),
          marker: {...styleOf(cube, code), ...marker},
          showlegend: (cells === front) === front.some((cell) => bottlenecks[cell] === code)
        }));
    return [
      ...layer(cloud, {size: 6, opacity: 0.4}), {
        ...placed(front),
        name: "frontier",
        legendrank: 1001,
        mode: "lines",
        line: {color: INK, width: 1.5}
      },
      ...layer(front, {size: 9, line: {color: INK, width: 0.8}})
    ];
  }

  draw() {
    const {cube, plans, winner, situation, question} = this.view;
    const usual = situation.frontGoals.flatMap(({name}) => cube.metricNamed(name) ?? []);
    const [up, across] = [this.up, this.across].map(
        (menu, i) => menu.show(usualGoal(cube, usual[i] ?? cube.metrics[i])));
    const goals = [up, across].map((code) => goalOf(cube, code));
    const whole = frontOf(cube, plans, scoreOf(cube, goals[0]), scoreOf(cube, goals[1]));
    byId("frontier").hidden = plans.length === 0;
    if (plans.length === 0) return;
    const front = evenly(whole, MOST_POINTS_ON_A_FRONT);
    const [yField, xField] = [up, across].map((code) => Math.floor(code / 2));
    const [xs, ys] = [cube.column(xField), cube.column(yField)];
    const stars = winner === undefined ? [] : [winner];
    const some = scattered(plans, 20 * MOST_POINTS_IN_A_CLOUD);
    const [yRange, xRange] = [ys, xs].map(
        (column, i) => rangeAround([...front, ...stars].map((cell) => column[cell]),
                                   some.map((cell) => column[cell]), goals[i].maximize));
    const inside = (/** @type {number} */ value, /** @type {XY} */[low, high]) =>
        value >= low && value <= high;
    const cloud =
        scattered(some.filter((cell) => inside(xs[cell], xRange) && inside(ys[cell], yRange)),
                  MOST_POINTS_IN_A_CLOUD);

    const placed = (/** @type {number[]} */ cells) =>
        ({x: cells.map((cell) => xs[cell]), y: cells.map((cell) => ys[cell])});
    this.figure.draw(
        [
          ...this.traces(cloud, front, placed),
          ...stars.map((cell) => ({...winnerTrace(xs[cell], ys[cell]), legendrank: 1002}))
        ],
        {
          xaxis: paddedAxis(titleOf(cube.fields[xField]), xRange),
          yaxis: paddedAxis(titleOf(cube.fields[yField]), yRange)
        },
        () => [...stars, ...front, ...cloud].map(
            (cell) => ({x: xs[cell], y: ys[cell], cell, isStar: cell === winner})),
        [
          whole.length === 1
              ? "One plan is best in both."
              : `The line joins the ${counted(whole.length, "plan")} that no other beats in both${
                    whole.length > front.length ? `, of which ${front.length} are drawn` : ""}.`,
          cloud.length < plans.length ? `Behind it are ${cloud.length} of the ${
                                            counted(plans.length, "plan")} in this page.`
                                      : "",
          question.beyondThePage(goals).length ? "The whole cube may have better ones." : "",
          ...this.view.heldInWords()
        ]);
  }
}

/** @param {View} view */
function showFrontier(view) {
  if (view.cube.metrics.length > 1) new FrontierView(view);
}
