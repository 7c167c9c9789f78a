// Where the bottleneck changes along one line of the map, in a sentence.

/**
 * Between neighbours that can both run: the place of the second, and both bottlenecks.
 * @param {Cube} cube
 * @param {number[]} line
 */
function changesAlong(cube, line) {
  const codes = line.map((cell) => cube.value(cell, cube.bottleneck));
  return upTo(line.length)
      .filter((i) => i > 0 && codes[i] > 0 && codes[i - 1] > 0 && codes[i] !== codes[i - 1])
      .map((i) => ({at: i, before: codes[i - 1], after: codes[i]}));
}

/**
 * The line with a change that is nearest to a place in the grid. Rows come before columns, and an
 * axis of names has no line.
 * @param {Cube} cube
 * @param {MapAxis[]} axes Across and up.
 * @param {number[][]} grid
 * @param {XY} near
 */
function regimeLine(cube, axes, grid, near) {
  for (const along of [0, 1].filter((k) => isNumber(axes[k].axis))) {
    const distance = (/** @type {number} */ place) => Math.abs(place - near[1 - along]);
    for (const held of upTo(axes[1 - along].order.length)
             .sort((a, b) => distance(a) - distance(b))) {
      const changes = changesAlong(cube, along === 0 ? grid[held] : grid.map((row) => row[held]));
      if (changes.length) return {along, held, changes: changes.slice(0, 3)};
    }
  }
  return undefined;
}

/**
 * "12 Gb/s", or "global batch 512".
 * @param {MapAxis} axis
 * @param {number} place
 */
function coordinateText({axis, order}, place) {
  const text = valueText(axis, axis.values[order[place]]);
  return axis.unit ? text : `${nameOf(axis)} ${text}`;
}

/**
 * The sentence, and a label for each boundary that it names.
 * @param {Cube} cube
 * @param {MapAxis[]} axes
 * @param {number[][]} grid
 * @param {XY} near
 * @returns {{words: Content[], labels: {text: string, at: XY}[]}}
 */
function describeRegimes(cube, axes, grid, near) {
  const {labels} = cube.fields[cube.bottleneck];
  const line = regimeLine(cube, axes, grid, near);
  if (!line) {
    const codes =
        new Set(grid.flat().map((cell) => cube.value(cell, cube.bottleneck)).filter(Boolean));
    return {
      words: codes.size === 1
          ? ["Wherever a plan can run here, ", paceSetter(labels[[...codes][0]]), " sets the pace."]
          : [],
      labels: []
    };
  }
  const {along, held, changes} = line;
  const other = axes[1 - along];
  const text = (/** @type {number} */ place) => coordinateText(axes[along], place);
  return {
    words: [
      `At ${nameOf(other.axis)} ${
          valueText(other.axis, other.axis.values[other.order[held]])}: below `,
      element("b", text(changes[0].at)), ", ", paceSetter(labels[changes[0].before]),
      " sets the pace",
      ...changes.flatMap(
          ({at, after},
           i) => [i ? `; from ${text(at)}, ` : "; from there on, ", paceSetter(labels[after])]),
      "."
    ],
    labels: changes.map(
        ({at}) => ({text: text(at), at: along === 0 ? [at - 0.5, held] : [held, at - 0.5]}))
  };
}
