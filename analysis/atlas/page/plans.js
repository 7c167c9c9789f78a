// The plans that meet the limits, as a table that sorts and saves as CSV.

const USUAL_ROWS = 10;
const MOST_ROWS = 1000;

/**
 * The first `count` of the cells, without sorting the rest. A cell without a score comes last.
 * @param {Cube} cube
 * @param {number[]} cells
 * @param {Reading} score
 * @param {number} count
 */
function firstOf(cube, cells, score, count) {
  const known = (/** @type {number} */ cell) =>
      (Number.isNaN(score(cell)) ? Infinity : score(cell));
  const inOrder = (/** @type {number[]} */ some) =>
      some.sort((a, b) => known(a) - known(b) || cube.numberOf(a) - cube.numberOf(b))
          .slice(0, count);
  /** @type {number[]} */
  let kept = [];
  let worst = Infinity;
  for (const cell of cells) {
    if (score(cell) > worst) continue;
    kept.push(cell);
    if (kept.length < 4 * count) continue;
    kept = inOrder(kept);
    worst = known(kept[count - 1]);
  }
  return inOrder(kept);
}

/**
 * A spreadsheet would run text that starts like a formula.
 * @param {string} text
 */
function csvText(text) {
  const safe = /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll("\"", "\"\"")}"` : safe;
}

/** @param {Cube} cube @param {number[]} cells */
function csvOf(cube, cells) {
  const fields =
      upTo(cube.fields.length).filter((field) => field !== cube.status && field !== cube.reason);
  const text = (/** @type {number} */ cell, /** @type {number} */ field) => {
    const {kind, labels, role} = cube.fields[field];
    const value = cube.value(cell, field);
    if (Number.isNaN(value)) return "";
    if (kind === "name") return csvText(labels[value]);
    return String(kind === "boolean" ? value !== 0
                                     : (role === "metric" ? Number(value.toPrecision(9)) : value));
  };
  const header = fields.map((field) => cube.fields[field])
                     .map(({name, unit}) => csvText(unit ? `${name} [${unit}]` : name));
  return [header, ...cells.map((cell) => fields.map((field) => text(cell, field)))]
      .map((row) => `${row.join(",")}\n`)
      .join("");
}

class PlanTable {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.table = element("table");
    this.caption = element("p.caption");
    this.more = button("Show more",
                       () => view.address.set({"compare-rows": Math.min(MOST_ROWS, 5 * this.rows)}),
                       "plans-more");
    byId("plans").append(element("div.scrolls", this.table),
                         element("figcaption", this.caption, this.more,
                                 button("Save CSV", () => this.save(), "plans-csv")));
    view.follow("compare", () => this.show());
  }

  get rows() {
    return Math.min(MOST_ROWS, Math.max(USUAL_ROWS, this.view.address.number("compare-rows") ?? 0));
  }

  /** As the code of a goal, if the reader has picked one or the goal is a field. */
  get order() {
    const {cube, address, question} = this.view;
    const picked = address.number("compare-sort") ?? -1;
    const {name, maximize} = question.rule.goal;
    return Math.floor(picked / 2) in cube.fields
        ? picked
        : 2 * (cube.fieldNamed(name) ?? NaN) + Number(maximize);
  }

  /** @param {number} count */
  sorted(count) {
    const {cube, plans, question} = this.view;
    if (Number.isNaN(this.order))
      return firstOf(cube, plans, scoreOf(cube, question.rule.goal), count);
    const [column, sign] = [cube.column(Math.floor(this.order / 2)), this.order % 2 ? -1 : 1];
    return firstOf(cube, plans, (cell) => sign * column[cell], count);
  }

  save() {
    const text = csvOf(this.view.cube, this.sorted(this.view.plans.length));
    download("plans.csv", URL.createObjectURL(new Blob([text], {type: "text/csv"})));
  }

  /** @param {number} field */
  heading(field) {
    const {cube, address} = this.view;
    const isSorted = Math.floor(this.order / 2) === field;
    const next = isSorted ? this.order ^ 1 : 2 * field + Number(cube.prefersMore(field));
    const sort = button(nameOf(cube.fields[field]), () => address.set({"compare-sort": next}),
                        `sort-${cube.fields[field].name}`);
    const heading = element("th", explain(sort, () => cube.fields[field].meaning));
    if (isSorted) heading.setAttribute("aria-sort", this.order % 2 ? "descending" : "ascending");
    return heading;
  }

  show() {
    const {view} = this;
    const {cube, plans, winner} = view;
    byId("plans").hidden = plans.length === 0;
    if (plans.length === 0) return;
    const fields = [
      ...leadingMetrics(cube).slice(0, 3),
      ...cube.choicesIn(plans[0]).filter((field) => field >= cube.axes.length ||
                                             cube.varied.includes(field)),
      ...(cube.bottlenecks.length ? [cube.bottleneck] : [])
    ];
    const cells = this.sorted(this.rows);
    const rows = [
      ...(winner === undefined || cells.includes(winner) ? [] : [winner]), ...cells
    ].map((cell) => {
      const row = element(
          "tr",
          element("td", ...comparisonButtons(view, cell, "plans"), cell === winner ? " ★" : ""),
          ...fields.map((field) =>
                            element("td", valueTerm(cube.fields[field], cube.value(cell, field)))));
      row.classList.toggle("picked", cell === winner);
      return row;
    });
    refill(this.table,
           element("thead",
                   element("tr", element("th", "compare as"),
                           ...fields.map((field) => this.heading(field)))),
           element("tbody", ...rows));
    this.more.hidden = cells.length === Math.min(plans.length, MOST_ROWS);
    this.caption.textContent = [
      `${cells.length} of the ${counted(plans.length, "plan")}${
          cube.isThinned
              ? " that this page holds"
              : ""}; the CSV has them all. The recommended one has a star, and is always shown.`,
      ...view.heldInWords()
    ].join(" ");
  }
}

/** @param {View} view */
function showPlans(view) {
  new PlanTable(view);
}
