// Two plans side by side: what differs, and where the time, the memory and the money of each go.

/**
 * By the metric that the parts add up to.
 * @type {Texts}
 */
const BREAKDOWNS = {
  step_time_s: "Where the time of a step goes",
  tpot_mean_ms: "Where the time of a token goes",
  latency_ms: "Where the time of an answer goes",
  memory_gb: "Where a GPU's memory goes",
  cost_usd: "Where the money goes"
};

/**
 * Unless the reader has picked them: the recommended plan, and the best by the frontier's other
 * goal.
 * @param {View} view
 */
function comparedPlans(view) {
  const {cube, address, plans, situation} = view;
  const a = cube.cellOf(address.number("compare-a")) ?? view.winner;
  const other = situation.frontGoals[1] ?? view.question.rule.goal;
  return [
    a,
    cube.cellOf(address.number("compare-b")) ??
        bestOf(cube, plans.filter((cell) => cell !== a), scoreOf(cube, other))
  ];
}

/** @param {View} view @param {number} cell @param {string} owner */
function comparisonButtons({cube, address}, cell, owner) {
  const number = cube.numberOf(cell);
  return ["a", "b"].map((side) => {
    const key = `compare-${side}`;
    const isPicked = address.number(key) === number;
    const made =
        button(side.toUpperCase(), () => address.set({[key]: isPicked ? undefined : number}),
               `${owner}-${side}-${number}`);
    made.setAttribute("aria-label", `Compare as plan ${side.toUpperCase()}`);
    made.setAttribute("aria-pressed", String(isPicked));
    return made;
  });
}

/** @param {Content} name @param {Content[][]} sides */
function comparisonRow(name, sides) {
  return element("tr", element("th", name), ...sides.map((side) => element("td", ...side)));
}

/** @param {string} title @param {HTMLElement[]} rows */
function comparisonGroup(title, rows) {
  return rows.length
      ? [element("tbody",
                 element("tr", Object.assign(element("td", element("h3", title)), {colSpan: 3})),
                 ...rows)]
      : [];
}

/** @param {Cube} cube @param {number[]} pair @param {number[]} fields */
function differingRows(cube, pair, fields) {
  return fields
      .filter((field) => !Object.is(cube.value(pair[0], field), cube.value(pair[1], field)))
      .map((field) => {
        const [a, b] = pair.map((cell) => cube.value(cell, field));
        const hasChange = cube.fields[field].role === "metric" && a > 0 && Number.isFinite(b);
        return comparisonRow(termFor(cube.fields[field]), [
          [valueTerm(cube.fields[field], a)],
          [
            valueTerm(cube.fields[field], b),
            hasChange ? element("small", ` ${b > a ? "+" : "−"}${percentText(Math.abs(b / a - 1))}`)
                      : ""
          ]
        ]);
      });
}

/**
 * Bars on one scale. Parts that are too small to see in both are left out.
 * @param {{field: Field, values: number[]}[]} parts
 */
function partRows(parts) {
  const longest = extentOf(parts.flatMap(({values}) => values))[1];
  return parts.filter(({values}) => values.some((value) => value > longest / 500))
      .map(({field, values}) => comparisonRow(termFor(field), values.map((value) => {
             const bar = element("div.bar");
             bar.style.width = `${100 * (value || 0) / longest}%`;
             return [Number.isNaN(value) ? "unknown" : valueText(field, value), bar];
           })));
}

/**
 * A fleet's rent has no parts of its own, but some of its GPUs may stand idle.
 * @param {Cube} cube
 * @param {number[]} pair
 */
function rentParts(cube, pair) {
  const part = (/** @type {string} */ name, /** @type {string} */ meaning,
                /** @type {(idle: number) => number} */ share) => ({
    field: /** @type {Field} */ (
        {name, meaning, unit: "USD/h", kind: "real", labels: [], role: "metric"}),
    values: pair.map((cell) => cube.figure(cell, "cost_per_hour_usd") *
                         share(cube.figure(cell, "idle_gpus") / cube.figure(cell, "gpus")))
  });
  return [
    part("gpus_in_use", "Rent of the GPUs that replicas use", (idle) => 1 - idle),
    part("idle_gpus", "Rent of those that only fill up their servers", (idle) => idle)
  ];
}

/** @param {Cube} cube @param {number[]} pair */
function breakdownGroups(cube, pair) {
  return [
    ...Object.entries(BREAKDOWNS)
        .flatMap(([whole, title]) => comparisonGroup(
                     title,
                     partRows(cube.data.details.metrics.filter(({partOf}) => partOf === whole)
                                  .map((field) => ({
                                         field,
                                         values: pair.map((cell) => cube.figure(cell, field.name))
                                       }))))),
    ...comparisonGroup(BREAKDOWNS.cost_usd, partRows(rentParts(cube, pair)))
  ];
}

/** @param {View} view */
function showComparison(view) {
  const {cube} = view;
  const box = element("div");
  byId("comparison").append(box);
  view.follow("compare", () => {
    const pair = comparedPlans(view).flatMap((cell) => cell ?? []);
    byId("comparison").hidden = pair.length < 2;
    if (pair.length < 2) return;
    const heads = pair.map((cell, i) => element("th", element("b", `Plan ${"AB"[i]}`),
                                                cell === view.winner ? ", recommended" : ""));
    const lacksParts =
        cube.command(pair[0]) && pair.some((cell) => !cube.detailRows.has(cube.numberOf(cell)));
    const orders = pair.map((cell) => (cube.value(cell, cube.status) === OK ? orderFor(cube, cell)
                                                                            : ["it cannot run"]));
    refill(
        box,
        element("table", element("thead", element("tr", element("th"), ...heads)),
                element("tbody", comparisonRow("in short", orders)),
                ...comparisonGroup(
                    "What differs",
                    differingRows(cube, pair,
                                  [
                                    ...upTo(cube.axes.length), ...cube.fieldsWith("best"),
                                    ...leadingMetrics(cube).slice(0, 6), cube.bottleneck
                                  ])),
                ...breakdownGroups(cube, pair)),
        element(
            "p.caption", "Press A or B in the table, or under a figure, to compare other plans.",
            lacksParts && cube.data.details.metrics.length
                ? " The page has breakdowns only for its best plans; a plan's eval command gives its own."
                : "",
            cube.data.details.obstacle &&
                ` There are no breakdowns, because ${cube.data.details.obstacle}.`));
  });
}
