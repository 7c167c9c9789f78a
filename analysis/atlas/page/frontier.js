// Two metrics against each other: the plans that nothing beats in both, over a cloud of the rest.

const MOST_POINTS_IN_A_CLOUD = 4000;

/**
 * The items that no other beats, from the best in the first score; of ties, the first.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => XY} scoresOf Less is better.
 */
function frontOf(items, scoresOf) {
  const scored = items.map((item) => ({item, scores: scoresOf(item)}))
                     .filter(({scores}) => scores.every(Number.isFinite));
  scored.sort((a, b) => a.scores[0] - b.scores[0] || a.scores[1] - b.scores[1]);
  let best = Infinity;
  return scored.filter(({scores}) => scores[1] < best && ((best = scores[1]), true))
      .map(({item}) => item);
}

/**
 * A range that holds the frontier and some of what lies behind it.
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

/** @param {string} title @param {XY} range */
function paddedAxis(title, range) {
  return {
    ...axisLayout(title, range, spansDecades(range)),
    range: paddedRange(range, spansDecades(range))
  };
}

class FrontierView {
  /** @param {Cube} cube */
  constructor(cube) {
    this.cube = cube;
    this.across = new GoalMenu(cube, "frontier-across", cube.metrics[0], () => this.draw());
    this.up = new GoalMenu(cube, "frontier-up", cube.metrics[0], () => this.draw());
    this.across.box.firstChild?.replaceWith("Across");
    this.up.box.firstChild?.replaceWith("Up");
    this.opening = [this.across.value, this.up.value];
    /** @type {number[]} */
    this.cells = [];
    this.figure = new Figure(cube, "frontier", 430);
    byId("frontier").append(element("div.controls", this.across.box, this.up.box), this.figure.box);
    cube.follow(() => this.open());
  }

  /** On the situation's own goals, unless the reader has picked others. */
  open() {
    const {cube} = this;
    const [up, across] = cube.answer.frontGoals.map((goal) => cube.metricNamed(goal.name));
    byId("frontier").hidden = cube.answer.front.length === 0;
    if (up === undefined || across === undefined || cube.answer.front.length === 0) return;
    const opening = [across, up].map((field) => GoalMenu.usualFor(cube, field));
    if (this.isAsOpened()) [this.across.value, this.up.value] = opening;
    this.opening = opening;
    this.cells = upTo(cube.admitted.length)
                     .filter((cell) => cube.admitted[cell] && cube.isInSituation(cell));
    this.draw();
  }

  isAsOpened() {
    return this.across.value === this.opening[0] && this.up.value === this.opening[1];
  }

  /** @returns {Row[]} */
  front() {
    if (this.isAsOpened()) return this.cube.answer.front.map(asRow);
    const score = (/** @type {number} */ cell, /** @type {GoalMenu} */ goal) =>
        this.cube.value(cell, goal.field) * (goal.maximize ? -1 : 1);
    return frontOf(this.cells, (cell) => [score(cell, this.up), score(cell, this.across)])
        .map((cell) => this.cube.row(cell));
  }

  draw() {
    const {cube} = this;
    const [x, y] = [this.across.field, this.up.field];
    const front = this.front();
    const every = (/** @type {number} */ field) =>
        this.cells.map((cell) => cube.value(cell, field));
    const xRange = rangeAround(front.map((row) => row[x]), every(x), this.across.maximize);
    const yRange = rangeAround(front.map((row) => row[y]), every(y), this.up.maximize);
    const inside = (/** @type {number} */ value, /** @type {XY} */[low, high]) =>
        value >= low && value <= high;
    const near = this.cells.filter((cell) => inside(cube.value(cell, x), xRange) &&
                                       inside(cube.value(cell, y), yRange));
    // The golden ratio picks evenly, and never in step with an axis.
    const cloud =
        near.filter((_, i) => (i * 0.6180339887) % 1 < MOST_POINTS_IN_A_CLOUD / near.length)
            .map((cell) => cube.row(cell));

    /** @type {Row[][]} */
    const rows = [];
    const trace = (/** @type {Row[]} */ plans, /** @type {PlotlyObject} */ style) => {
      rows.push(plans);
      return {
        x: plans.map((row) => row[x]),
        y: plans.map((row) => row[y]),
        mode: "markers",
        ...style
      };
    };
    const traces =
        [...new Set([...cloud, ...front].map((row) => row[cube.bottleneck]))]
            .sort((a, b) => a - b)
            .flatMap((code) => {
              const own = (/** @type {Row} */ row) => row[cube.bottleneck] === code;
              const name = plain(bottleneckName(cube, code));
              const onFront = front.filter(own);
              return [
                trace(cloud.filter(own), {
                  name,
                  layer: 0,
                  showlegend: onFront.length === 0,
                  marker: {...styleOf(cube, code), size: 6, opacity: cloud.length > 500 ? 0.3 : 0.5}
                }),
                trace(onFront, {
                  name,
                  layer: 2,
                  marker: {...styleOf(cube, code), size: 9, line: {color: INK, width: 0.8}}
                })
              ];
            });
    traces.push(trace(front, {
      name: "frontier",
      legendrank: 1001,
      layer: 1,
      mode: "lines",
      line: {color: INK, width: 1.5}
    }));
    if (cube.winner)
      traces.push(
          trace([cube.winner],
                {...winnerTrace(cube.winner[x], cube.winner[y]), legendrank: 1002, layer: 3}));

    this.figure.rowAt = (point) => rows[point.data.meta][point.pointIndex];
    const layered = traces.map((/** @type {PlotlyObject} */ one, i) => ({one, i}))
                        .sort((a, b) => a.one.layer - b.one.layer);
    const {where, wholeFront} = cube.answer;
    const size = this.isAsOpened() ? wholeFront : front.length;
    this.figure.draw(
        layered.map(({one, i}) => ({...one, meta: i})), {
          xaxis: paddedAxis(titleOf(cube.fields[x]), xRange),
          yaxis: paddedAxis(titleOf(cube.fields[y]), yRange)
        },
        [
          cube.data.circumstances.length ? `At ${situationInWords(cube)}.` : "",
          size === 1 ? "One plan is best in both."
                     : `The line joins the ${counted(size, "plan")} that no other beats in both${
                           size > front.length ? `, of which ${front.length} are drawn` : ""}.`,
          cloud.length < this.cells.length
              ? `Behind it are ${cloud.length.toLocaleString("en-US")} of the ${
                    counted(this.cells.length, "plan")} in this page${
                    cloud.length < near.length ? ": a sample of those in range"
                                               : "; the rest are out of range"}.`
              : "",
          where.length ? `All have ${listed(where)}.` : ""
        ]);
  }
}

/** @param {Cube} cube */
function showFrontier(cube) {
  byId("frontier").hidden = cube.metrics.length < 2;
  if (!byId("frontier").hidden) new FrontierView(cube);
}
