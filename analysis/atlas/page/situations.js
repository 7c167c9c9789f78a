// Where the cube has axes that the reader is given and does not choose: the best plan for each of
// their values, and which of those the rest of the page shows.

/** @param {View} view @param {number} index @param {number[]} figures */
function situationRow(view, index, figures) {
  const {cube, address} = view;
  const plan = view.question.winners[index];
  const texts = cube.data.circumstances.map(
      (axis, i) => valueText(cube.axes[axis], cube.data.situations[index].values[i]));
  const radio = Object.assign(
      document.createElement("input"),
      {type: "radio", name: "situation", id: `situation-${index}`, checked: index === view.chosen});
  radio.setAttribute("aria-label", `Show ${listed(texts)}`);
  // The figures go back to the recommended plan.
  const pins = () => [...address.values.keys()]
                         .filter((key) => key.includes("-at-"))
                         .map((key) => [key, undefined]);
  radio.addEventListener("change",
                         () => address.set({...Object.fromEntries(pins()), situation: index}));
  const [verb, ...order] = plan === undefined ? ["no plan qualifies"] : orderFor(cube, plan);
  const row = element(
      "tr", element("td", radio), ...texts.map((text) => element("td.given", text)),
      ...figures.map((field) => element("td.figure", ...(plan === undefined ? [] : [valueText(cube.fields[field], cube.value(plan, field)), intervalOf(cube, plan, field)]))),
      element("td.plan", capitalised(String(verb)), ...order, "."));
  row.addEventListener("click", ({target}) => target === radio || radio.click());
  row.classList.toggle("picked", index === view.chosen);
  return row;
}

/** @param {View} view */
function showSituations(view) {
  const {cube} = view;
  const {circumstances, situations, wholeSituations} = cube.data;
  if (circumstances.length === 0) return;
  const table = element("table");
  byId("situations")
      .append(
          element("div.scrolls", table), element("p.caption", [
            `You are given the ${
                listed(circumstances.map(
                    (axis) => nameOf(cube.axes[axis])))}, so each row has a best plan of its own.`,
            situations.length < wholeSituations
                ? `These are ${situations.length} of ${
                      counted(wholeSituations, "row")}, evenly spaced.`
                : "",
            "Pick the one that the rest of the page shows."
          ].filter(Boolean).join(" ")));
  view.follow("goal", () => {
    const figures = [...new Set([
      leadingMetrics(cube)[0], cube.metricNamed(view.question.rule.goal.name)
    ].flatMap((field) => field ?? []))];
    refill(table,
           element("thead",
                   element("tr", element("th"),
                           ...[...circumstances, ...figures].map(
                               (field) => element("th", termFor(cube.fields[field]))),
                           element("th.plan", "best plan"))),
           element("tbody", ...situations.map((_, index) => situationRow(view, index, figures))));
  });
}
