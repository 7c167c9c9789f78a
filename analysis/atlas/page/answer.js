// The top of the page: the question, and the recommended plan in words.

/**
 * The first paragraph of the comments that open the sweep's file.
 * @param {string} sweep
 */
function openingComment(sweep) {
  const lines = sweep.split("\n");
  const end = lines.findIndex((line) => !/^#\s*\S/.test(line));
  return lines.slice(0, end < 0 ? lines.length : end).map((line) => line.slice(1).trim()).join(" ");
}

/**
 * With the cube's names as the rest of the page has them.
 * @param {Cube} cube
 * @param {string} text
 */
function withNames(cube, text) {
  return text.replace(/\w+/g, (word) => {
    const field = cube.fields.find(({name}) => name === word);
    return field ? nameOf(field) : word;
  });
}

/** @param {Cube} cube @param {Row} plan @param {number} field */
function settingOf(cube, plan, field) {
  return element("span", `${nameOf(cube.fields[field])} `,
                 element("b", valueText(cube.fields[field], plan[field])));
}

/**
 * Begins a sentence with the situation, if there are several.
 * @param {Cube} cube
 * @param {string} words
 */
function inSituation(cube, words) {
  const situation = situationInWords(cube);
  return situation ? `At ${situation}, ${words}` : capitalised(words);
}

/** @param {Cube} cube @param {Row} plan */
function planInWords(cube, plan) {
  const settings = (/** @type {number[]} */ fields) =>
      fields.flatMap((field, i) => [i === 0 ? "" : (i + 1 === fields.length ? " and " : ", "),
                                    settingOf(cube, plan, field)]);
  const chosen = settings(cube.choicesIn(plan));
  const searched = settings(cube.fieldsIn(plan, "best"));
  return element(
      "p.lead", inSituation(cube, "the recommended plan"),
      ...(chosen.length ? [" has ", ...chosen] : []),
      ...(searched.length ? [chosen.length ? ", and runs with " : " runs with ", ...searched] : []),
      chosen.length + searched.length ? "." : " is the only one.");
}

/**
 * What the far end of the frontier buys, and at what price.
 * @param {Cube} cube
 * @param {Row} plan
 */
function alternativeInWords(cube, plan) {
  const [first, second] = cube.answer.frontGoals.map((goal) => cube.metricNamed(goal.name));
  const far = cube.answer.front.map(asRow).at(-1);
  if (first === undefined || second === undefined || !far) return "";
  const text = (/** @type {number} */ field) => valueText(cube.fields[field], far[field]);
  if (text(second) === valueText(cube.fields[second], plan[second])) return "";
  return `The ${cube.prefersMore(second) ? "greatest" : "least"} ${
      nameOf(cube.fields[second])} on offer is ${text(second)}, at a ${
      nameOf(cube.fields[first])} of ${text(first)}.`;
}

/** @param {Cube} cube @param {Row} plan */
function headlineTiles(cube, plan) {
  const byPurpose = ["cost", "time", "throughput", "spending"].flatMap(
      (purpose) => cube.metricFor(purpose) ?? []);
  const others = cube.metrics.filter((field) => cube.fields[field].purpose !== "requirement");
  const ofFleets = cube.bill === undefined ? [] : [
    cube.bill,
    ...["gpu_hours", "slo_attainment", "worst_hour_attainment"].flatMap(
        (name) => cube.metricNamed(name) ?? [])
  ];
  const fields = [...new Set([...ofFleets, ...byPurpose, ...others])].slice(0, 4);
  if (plan[cube.bottleneck] > 0) fields.push(cube.bottleneck);
  return element("div.tiles", ...fields.map((field) => {
    const tile = element("div.tile", element("b", valueText(cube.fields[field], plan[field])),
                         element("span", nameOf(cube.fields[field])));
    tile.title = cube.fields[field].meaning;
    return tile;
  }));
}

/**
 * What the reader must know before trusting any figure.
 * @param {Cube} cube
 */
function noticesOf(cube) {
  const {counts, axes, stale} = cube.data;
  const {answer} = cube;
  const thinned = axes.filter((axis) => axis.values.length < axis.wholeLength)
                      .map((axis) => `${nameOf(axis)} keeps ${axis.values.length} of ${
                               counted(axis.wholeLength, "value")}`);
  return [
    counts[PENDING] > 0 ? `Pending, and without values: ${
                              counted(counts[PENDING], "cell")}. The best plan may be among them.`
                        : "",
    counts[FAILED] > 0 ? `Failed, and without values: ${
                             counted(counts[FAILED], "cell")}. The best plan may be among them.`
                       : "",
    ...stale.map((reason) => `The commands on this page may give other answers: ${reason}.`),
    answer.misses.nearest && `The nearest miss is ${answer.misses.nearest}.`,
    answer.warnings.length
        ? `${
              capitalised(withNames(cube,
                                    answer.warnings.map((warning) => warning.split(";")[0])
                                        .join("; ")))}. A better plan may lie beyond.`
        : "",
    thinned.length
        ? `The cube was reduced to fit this page, by keeping evenly spaced values and those of the recommended plan: ${
              listed(thinned)}. ` +
            "The recommendation and the opening frontier come from every cell; all else, \"best of all\" included, from those kept."
        : "",
  ].filter(Boolean);
}

/** @param {Cube} cube */
function showHeading(cube) {
  const {title, provenance, counts, at} = cube.data;
  const file = provenance.sweepPath.replace(/^.*\//, "").replace(/\.toml$/, "");
  document.title = byId("title").textContent = title || capitalised(spaced(file));
  const cells = counts.reduce((sum, count) => sum + count);
  byId("kicker").textContent = [
    "Isopleth atlas", `${provenance.model} model, ${provenance.fidelity}`,
    `${counts[OK].toLocaleString("en-US")} of ${counted(cells, "cell")} feasible`, ...at
  ].join(" · ");
  byId("question").textContent = openingComment(provenance.sweep);
}

/** @param {Cube} cube */
function describeAnswer(cube) {
  const {answer} = cube;
  const {condition, cells: missing} = answer.misses;
  const leftOut = missing ? `That leaves out ${counted(missing, "feasible plan")} without ${
                                withNames(cube, condition)}. `
                          : "";

  const section = byId("plan");
  section.replaceChildren();
  if (cube.winner) {
    section.append(planInWords(cube, cube.winner), headlineTiles(cube, cube.winner),
                   element("p.caption",
                           `The rule: ${withNames(cube, answer.rule)}. ${leftOut}${
                               alternativeInWords(cube, cube.winner)}`));
  } else {
    section.append(
        element("p.lead",
                `${inSituation(cube, "no plan qualifies")}. The search was for ${
                    withNames(cube, answer.rule)}.`),
        element("ul",
                ...answer.limits.map(({meaning, cells: count, nearest}) => element(
                                         "li",
                                         `In ${counted(count, "cell")}, ${meaning}${
                                             nearest && ` (the nearest has ${nearest})`}.`))));
  }
  section.append(...noticesOf(cube).map((text) => element("p.notice", text)));
  if (cube.winner)
    section.append(folded("All its figures, and the command that explains it",
                          ...describePlan(cube, cube.winner),
                          element("pre", cube.command(cube.winner))));
}

/** @param {Cube} cube */
function showAnswer(cube) {
  cube.follow(() => describeAnswer(cube));
}
