// All that the page knows of one plan.

/** @param {View} view @param {number} cell @returns {Content[][]} */
function verdictOn({cube, question}, cell) {
  const status = cube.value(cell, cube.status);
  if (status === INFEASIBLE)
    return [
      ["cannot run", inPlainWords(cube, cube.data.reasons[cube.value(cell, cube.reason)], cell)]
    ];
  if (status !== OK) return [[cube.fields[cube.status].labels[status], "no values"]];
  const missed = question.conditions.filter((condition) => !holds(condition, cell));
  return missed.map((condition) => ["does not meet", question.conditionInWords(condition, cell)]);
}

/**
 * Its settings, and its results.
 * @param {View} view
 * @param {number} cell
 */
function describePlan(view, cell) {
  const {cube} = view;
  const pair =
      (/** @type {number} */ field) => [termFor(cube.fields[field]),
                                        valueTerm(cube.fields[field], cube.value(cell, field))];
  const results = cube.fieldsIn(cell, "metric")
                      .filter((field) => !/^(low|high)_/.test(cube.fields[field].name));
  if (cube.value(cell, cube.bottleneck) > 0) results.unshift(cube.bottleneck);
  return [
    definitions(cube.fieldsIn(cell, undefined, "best", "input").map(pair)),
    definitions([...verdictOn(view, cell), ...results.map(pair)])
  ];
}

/**
 * The same, with its command and the buttons to compare it.
 * @param {View} view
 * @param {number} cell
 * @param {string} owner
 */
function describeChosen(view, cell, owner) {
  const {cube} = view;
  const isOk = cube.value(cell, cube.status) === OK;
  // A cell without a winner has no searched values to give.
  const command = isOk || cube.fieldsWith("best").length === 0 ? cube.command(cell) : "";
  return [
    element("div.columns", ...describePlan(view, cell)),
    ...(command ? [copyable(element("pre", command))] : []),
    ...(isOk ? [element("p.caption", "Compare it as plan ",
                        ...comparisonButtons(view, cell, owner).flatMap((one) => [one, " "]))]
             : [])
  ];
}
