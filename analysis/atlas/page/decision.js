// The top of the page: what to rent, how long it takes, what it costs, and what limits it.

/**
 * The metrics that a decision turns on, the cost first.
 * @param {Cube} cube
 */
function leadingMetrics(cube) {
  const named = (/** @type {string[]} */...names) => names.map((name) => cube.metricNamed(name));
  const leading = [
    cube.bill ?? cube.metricFor("cost"), ...named("tpot_p99_ms", "ttft_p99_ms"),
    cube.metricFor("time"), cube.bill === undefined ? cube.metricFor("spending") : undefined,
    ...named(...cube.data.limits.map(({formula}) => formula))
  ];
  const others = cube.metrics.filter((field) => cube.fields[field].purpose !== "requirement" &&
                                         !/^(low|high)_/.test(cube.fields[field].name));
  const goal = cube.metricNamed(cube.data.question.goal.name);
  const hasLatencies = cube.metricNamed("tpot_p99_ms") !== undefined;
  return [...new Set([...leading, goal, ...others].flatMap((field) => field ?? []))].filter(
      (field) => !hasLatencies || cube.fields[field].name !== "tpot_mean_ms" || field === goal);
}

/**
 * To the digits that a decision needs.
 * @param {Field} field
 * @param {number} value
 */
function rounded(field, value) {
  return Number(value.toPrecision(field.unit.startsWith("USD") ? 4 : 3));
}

/**
 * Its 90% interval, if the cube stores one or the plan was evaluated again.
 * @param {Cube} cube
 * @param {number} cell
 * @param {number} field
 */
function intervalOf(cube, cell, field) {
  const ends = ["low_", "high_"].map((end) => cube.figure(cell, end + cube.fields[field].name));
  if (!(ends[0] < ends[1])) return "";
  return element("small", term("likely", INTERVAL_MEANING), " ",
                 ends.map((end) => valueText(cube.fields[field], rounded(cube.fields[field], end)))
                     .join(" to "));
}

/** @param {Cube} cube @param {number} cell */
function headlineTiles(cube, cell) {
  const tiles = leadingMetrics(cube).slice(0, 3).map(
      (field) => element("div.tile", element("span", termFor(cube.fields[field])),
                         element("b",
                                 valueText(cube.fields[field],
                                           rounded(cube.fields[field], cube.value(cell, field)))),
                         intervalOf(cube, cell, field)));
  const bottleneck = cube.value(cell, cube.bottleneck);
  if (bottleneck > 0)
    tiles.push(element("div.tile", element("span", "what sets the pace"),
                       element("b", valueTerm(cube.fields[cube.bottleneck], bottleneck))));
  return element("div.tiles", ...tiles);
}

/**
 * What the reader must know before trusting any figure.
 * @param {View} view
 */
function noticesOf({cube, question, situation, winner}) {
  const {counts, stale} = cube.data;
  const unknown = (/** @type {string} */ word, /** @type {number} */ cells) => cells > 0
      ? `${word}, and without values: ${counted(cells, "cell")}. The best plan may be among them.`
      : "";
  const beyond = question.beyondThePage();
  const hasWarnings = situation.warnings.length && winner !== undefined &&
      cube.numberOf(winner) === situation.winner;
  return [
    beyond.length
        ? `This page holds only part of the cube, and cannot answer exactly for ${
              listed(
                  beyond)}. This is the best of the plans that it holds; the whole cube may have a better one. To ask it, run: ${
              question.command(situation)}`
        : "",
    unknown("Pending", counts[PENDING]), unknown("Failed", counts[FAILED]),
    ...stale.map((reason) => `The commands on this page may give other answers: ${reason}.`),
    hasWarnings
        ? `${
              capitalised(inPlainWords(cube,
                                       situation.warnings.map((warning) => warning.split(";")[0])
                                           .join("; ")))}. A better plan may lie beyond.`
        : ""
  ].filter(Boolean)
      .map((text) => element("p.notice", text));
}

/**
 * A sentence that begins with the situation, if there are several.
 * @param {View} view
 * @param {Content[]} words
 */
function leadSentence(view, [first, ...rest]) {
  const situation = view.situationInWords();
  return element("p.lead", situation ? `At ${situation}, ${first}` : capitalised(String(first)),
                 ...rest, ".");
}

/** @param {View} view @returns {Node[]} */
function describeMiss(view) {
  const {cube, question} = view;
  if (question.mistake) return [element("p.lead", "Your limits cannot be read yet.")];
  const miss = question.nearestMiss(view.chosen);
  const lead = leadSentence(view, ["no plan qualifies"]);
  if (miss === undefined) {
    return [
      lead,
      element("ul",
              ...view.situation.obstacles.map(
                  ({meaning, cells, nearest}) =>
                      element("li",
                              `In ${counted(cells, "cell")}, ${inPlainWords(cube, meaning)}${
                                  nearest && ` (the nearest has ${nearest})`}.`)))
    ];
  }
  const missed =
      question.conditions.filter((condition) => !holds(condition, miss)).map((condition) => {
        const field = cube.fieldNamed(condition.bound?.formula ?? "");
        const found = field === undefined
            ? ""
            : `, with ${valueText(cube.fields[field], cube.value(miss, field))}`;
        return question.conditionInWords(condition, miss) + found;
      });
  const nearest = element("p", "The nearest miss is to ", ...orderFor(cube, miss),
                          `. It does not meet ${listed(missed) || "the goal"}.`);
  nearest.id = "nearest-miss";
  return [
    lead, nearest, headlineTiles(cube, miss),
    folded("The nearest miss in full", ...describeChosen(view, miss, "miss"))
  ];
}

/** @param {View} view */
function showCommands(view) {
  const {cube} = view;
  const [check, launch, ask] = [
    byId("recommended-command"),
    ...["launch-command", "best-command"].map((id) => Object.assign(element("pre"), {id}))
  ];
  const labelled = (/** @type {string} */ text, /** @type {HTMLElement} */ pre) =>
      element("div", element("p.caption", text), copyable(pre));
  const boxes = [
    labelled("To see where its time, memory and money go:", check),
    labelled("To write the script that starts it, or to learn why none can:", launch),
    labelled("To ask the cube the same question:", ask)
  ];
  byId("commands").replaceChildren(...boxes);
  view.follow("goal", () => {
    const {winner, question} = view;
    const command = winner === undefined ? "" : cube.command(winner);
    check.textContent = command;
    launch.textContent = cube.data.canLaunch
        ? command
              .replace(/^isopleth eval (\S+)(?: --(?:fidelity|seed|with) \S+)*/,
                       "isopleth launch $1")
              .replace(/ --(?:seed|with) \w+(?= |$)/g, "")
        : "";
    ask.textContent = question.command(view.situation);
    [check, launch].forEach((pre, i) => (boxes[i].hidden = !pre.textContent));
    byId("how").hidden = winner === undefined;
    refill(
        byId("layout"),
        ...(winner === undefined ? [] : [element("div.columns", ...describePlan(view, winner))]));
  });
}

/** @param {View} view */
function showDecision(view) {
  const {cube} = view;
  const {title, provenance, counts, at} = cube.data;
  const file = provenance.sweepPath.replace(/^.*\//, "").replace(/\.toml$/, "");
  document.title = byId("title").textContent = title || capitalised(spaced(file));
  const cells = counts.reduce((sum, count) => sum + count);
  byId("kicker").textContent = [
    "Isopleth atlas", `${counts[OK].toLocaleString("en-US")} of ${counted(cells, "plan")} can run`,
    ...at
  ].join(" · ");
  showCommands(view);
  view.follow("goal", () => {
    const {winner, question} = view;
    refill(byId("plan"), ...(winner === undefined ? describeMiss(view) : [
      leadSentence(view, orderFor(cube, winner)), headlineTiles(cube, winner),
      element("p.caption", `This plan has ${question.inWords(winner)}.`)
    ]), ...noticesOf(view));
  });
}
