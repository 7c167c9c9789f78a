// Where the cube has axes that the reader is given and does not choose: the best plan for each of
// their values, and which of those the rest of the page shows.

/**
 * "request rate 10/s and input length 512", or nothing where the cube has no circumstances.
 * @param {Cube} cube
 */
function situationInWords(cube) {
  return listed(cube.data.circumstances.map(
      (axis, i) =>
          `${nameOf(cube.axes[axis])} ${valueText(cube.axes[axis], cube.situation.values[i])}`));
}

/**
 * The leading cost, and what the plans were chosen by.
 * @param {Cube} cube
 */
function figuresToCompare(cube) {
  const fields = [
    cube.bill ?? cube.metricFor("cost"), cube.metricNamed(cube.answer.goal.name)
  ].flatMap((field) => field ?? []);
  return fields.length ? [...new Set(fields)] : cube.metrics.slice(0, 1);
}

/**
 * With its 90% interval, if the cube stores one.
 * @param {Cube} cube
 * @param {Row} plan
 * @param {number} field
 */
function figureWithInterval(cube, plan, field) {
  const ends = ["low_", "high_"]
                   .flatMap((end) => cube.metricNamed(end + cube.fields[field].name) ?? [])
                   .map((end) => plan[end]);
  const text = (/** @type {number} */ value) => valueText(cube.fields[field], value);
  return [
    text(plan[field]),
    ends[0] < ends[1] ? element("small", `90%: ${ends.map(text).join(" to ")}`) : ""
  ];
}

/** @param {Cube} cube @param {Row | undefined} plan */
function choicesInBrief(cube, plan) {
  if (!plan) return ["No plan qualifies."];
  return [...cube.choicesIn(plan), ...cube.fieldsIn(plan, "best")].flatMap(
      (field, i) => [i ? ", " : "", settingOf(cube, plan, field)]);
}

/** @param {Cube} cube @param {Situation} situation @param {number} index */
function situationRow(cube, situation, index) {
  const plan = winnerOf(situation);
  const texts =
      cube.data.circumstances.map((axis, i) => valueText(cube.axes[axis], situation.values[i]));
  const radio = Object.assign(document.createElement("input"), {
    type: "radio",
    name: "situation",
    id: `situation-${index}`,
    checked: situation === cube.situation
  });
  radio.setAttribute("aria-label", `Show ${listed(texts)}`);
  radio.addEventListener("change", () => cube.pick(situation));
  const row = element(
      "tr", element("td", radio), ...texts.map((text) => element("td.given", text)),
      ...figuresToCompare(cube).map(
          (field) => element("td.figure", ...(plan ? figureWithInterval(cube, plan, field) : []))),
      element("td.plan", ...choicesInBrief(cube, plan)));
  row.addEventListener("click", ({target}) => target === radio || radio.click());
  cube.follow(() => row.classList.toggle("picked", situation === cube.situation));
  return row;
}

/** @param {Cube} cube */
function showSituations(cube) {
  const {circumstances, situations, wholeSituations} = cube.data;
  if (circumstances.length === 0) return;
  const names = (/** @type {number[]} */ fields) =>
      fields.map((field) => nameOf(cube.fields[field]));
  const headings = ["", ...names([...circumstances, ...figuresToCompare(cube)]), "best plan"];
  const head = element("tr", ...headings.map((text) => element("th", capitalised(text))));
  head.lastElementChild?.classList.add("plan");
  const rows = situations.map((situation, index) => situationRow(cube, situation, index));
  byId("situations")
      .append(element("div.scrolls",
                      element("table", element("thead", head), element("tbody", ...rows))),
              element("p.caption", [
                `You are given the ${
                    listed(names(circumstances))}, so each row has a best plan of its own.`,
                situations.length < wholeSituations
                    ? `These are ${situations.length} of ${
                          counted(wholeSituations, "row")}, evenly spaced.`
                    : "",
                "Pick the one that the rest of the page shows."
              ].filter(Boolean).join(" ")));
}
