// For serving: what a million tokens cost against how fast each user gets them, with a curve for
// each kind of GPU and architecture.

const SETUP_PARAMETERS = /(^|\s)((prefill_|decode_|ffn_)?gpu|architecture)=/;
/** @type {Texts} */
const ARCHITECTURES = {
  colocated: "one pool",
  pd: "two pools",
  af: "three pools"
};

/**
 * Those of the situation, and of any that differ only in their targets, since a tighter target is
 * how a sweep asks for more speed.
 * @param {View} view
 */
function plansAtAnySpeed({cube, question, situation}) {
  const {circumstances, situations} = cube.data;
  return situations.flatMap(
      ({values}, index) => circumstances.every((axis, i) => cube.axes[axis].name.endsWith("_slo") ||
                                                   values[i] === situation.values[i])
          ? question.plans[index]
          : []);
}

/**
 * The plans by their GPUs and architecture, in words.
 * @param {Cube} cube
 * @param {number[]} plans
 */
function plansBySetup(cube, plans) {
  const {evalArguments} = cube.data.provenance;
  const deciding = upTo(cube.fields.length).filter((field) => {
    const {name, labels} = cube.fields[field];
    return labels.some((label) =>
                           SETUP_PARAMETERS.test(entry(evalArguments, `${name}=${label}`) ?? ""));
  });
  /** @type {Map<number, string>} */
  const names = new Map();
  /** @type {Map<string, number[]>} */
  const setups = new Map();
  for (const cell of plans) {
    const code = deciding.reduce(
        (sum, field) => sum * cube.fields[field].labels.length + cube.value(cell, field), 0);
    let name = names.get(code);
    if (name === undefined) {
      const settings = cube.settings(cell);
      names.set(code,
                name = `${gpuKinds(settings)}, ${
                    ARCHITECTURES[settings.get("architecture") ?? "colocated"]}`);
    }
    if (!setups.get(name)?.push(cell)) setups.set(name, [cell]);
  }
  return [...setups].sort(([a], [b]) => a.localeCompare(b));
}

/** @param {View} view */
function showTradeoff(view) {
  const {cube} = view;
  const named = (/** @type {string[]} */...names) =>
      names.map((name) => cube.metricNamed(name)).find((field) => field !== undefined);
  const cost = named("cost_per_million_tokens_usd");
  const tpot = named("tpot_mean_ms", "tpot_p50_ms", "tpot_p99_ms");
  if (cost === undefined || tpot === undefined) return;
  const figure = new Figure(view, "tradeoff", 430);
  byId("tradeoff").append(figure.box);
  const [costs, times] = [cube.column(cost), cube.column(tpot)];
  const point = (/** @type {number} */ cell) => ({x: 1000 / times[cell], y: costs[cell], cell});

  view.follow("tradeoff", () => {
    const curves = plansBySetup(cube, plansAtAnySpeed(view))
                       .map(([name, cells]) => ({
                              name,
                              points: frontOf(cube, cells.filter((cell) => times[cell] > 0),
                                              (cell) => costs[cell], (cell) => times[cell])
                                          .map(point)
                            }))
                       .filter(({points}) => points.length);
    byId("tradeoff").hidden = curves.length === 0;
    if (curves.length === 0) return;
    const stars = view.winner === undefined ? [] : [{...point(view.winner), isStar: true}];
    const marks = [...stars, ...curves.flatMap(({points}) => points)];
    const traces = curves.map(
        ({name, points}, i) => ({
          name: plain(name),
          x: points.map(({x}) => x),
          y: points.map(({y}) => y),
          mode: "lines+markers",
          marker:
              {color: COLOURS[i % COLOURS.length], symbol: SYMBOLS[i % SYMBOLS.length], size: 8},
          line: {color: COLOURS[i % COLOURS.length], width: 2}
        }));
    figure.draw(
        [...traces, ...stars.map(({x, y}) => winnerTrace(x, y))], {
          xaxis: paddedAxis("Tokens a second for each user", extentOf(marks.map(({x}) => x))),
          yaxis: paddedAxis(titleOf(cube.fields[cost]), extentOf(marks.map(({y}) => y)))
        },
        () => marks, [
          "Each curve is the least that its GPUs cost at each speed; lower and further right is better.",
          `Speed is the inverse of the ${nameOf(cube.fields[tpot])}.`,
          ...view.heldInWords(({name}) => !name.endsWith("_slo")),
          cube.isThinned ? "The curves are of the plans that this page holds." : ""
        ]);
  });
}
