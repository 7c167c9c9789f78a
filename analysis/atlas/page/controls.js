// The menus above a figure. Each keeps the reader's pick in the address, under its id.

class Menu {
  /** @param {View} view @param {string} id @param {Content} label @param {Choice[]} choices */
  constructor(view, id, label, choices) {
    this.address = view.address;
    this.choices = new Map(choices);
    this.select = Object.assign(document.createElement("select"), {id});
    this.select.append(...choices.map(([code, text]) => new Option(text, String(code))));
    /**
     * What else a pick changes.
     * @type {(code: number) => Record<string, number | undefined>}
     */
    this.entails = () => ({});
    this.select.addEventListener("change", () => {
      const code = Number(this.select.value);
      this.address.set({...this.entails(code), [id]: code});
    });
    this.box = element("label", element("span", label), this.select);
    this.value = NaN;
  }

  /**
   * Shows and gives the reader's pick, or else the usual one.
   * @param {number} usual
   */
  show(usual) {
    const picked = this.address.number(this.select.id) ?? NaN;
    return this.put(this.choices.has(picked) ? picked : usual);
  }

  /** @param {number} code */
  put(code) {
    this.select.value = String(code);
    return (this.value = code);
  }

  get text() {
    return this.choices.get(this.value) ?? "";
  }
}

/** @param {Cube} cube @param {number[]} fields @returns {Choice[]} */
function choicesOf(cube, fields) {
  return fields.map((field) => [field, nameOf(cube.fields[field])]);
}

/**
 * With the codes that `goalOf` reads.
 * @param {Cube} cube
 * @returns {Choice[]}
 */
function goalChoices(cube) {
  return cube.metrics.flatMap(
      (metric) => ["least", "greatest"].map(
          (word, more) => /** @type {Choice} */ (
              [2 * metric + more, `${word} ${nameOf(cube.fields[metric])}`])));
}

/**
 * The code of a metric in the direction that is usually sought.
 * @param {Cube} cube
 * @param {number} field
 */
function usualGoal(cube, field) {
  return 2 * field + Number(cube.prefersMore(field) || isError(cube.fields[field]));
}

/**
 * For each axis that a figure does not show: a value to hold it at, or the best over it. A
 * circumstance is always held, but for the worst error of a validation.
 */
class PinMenus {
  static BEST = -1;

  /** @param {View} view @param {string} id @param {boolean} seeksWorst */
  constructor(view, id, seeksWorst) {
    const {cube} = view;
    this.view = view;
    this.seeksWorst = seeksWorst;
    this.menus = cube.axes.map((axis, i) => {
      /** @type {Choice[]} */
      const choices = axis.values.map((value, position) => [position, valueText(axis, value)]);
      if (seeksWorst || !cube.data.circumstances.includes(i))
        choices.unshift([PinMenus.BEST, seeksWorst ? "worst of all" : "best of all"]);
      return new Menu(view, `${id}-at-${axis.name}`, termFor(axis), choices);
    });
    this.goal =
        new Menu(view, `${id}-goal`, seeksWorst ? "Worst means" : "Best means", goalChoices(cube));
    this.box = element("div.controls.pins", ...this.menus.map((menu) => menu.box), this.goal.box);
  }

  /**
   * Shows the menus that apply beside the `free` axes, and gives the cells that they pick, with
   * that in words. Unless the reader says otherwise, the others are at the recommended plan, and
   * the best is judged by the metric that is `shown`.
   * @param {number[]} free
   * @param {number} shown
   */
  slice(free, shown) {
    const {cube, place, question} = this.view;
    const pins =
        this.menus.map((menu, axis) => menu.show(this.seeksWorst ? PinMenus.BEST : place[axis]))
            .map((position) => (position === PinMenus.BEST ? null : position));
    const others = cube.varied.filter((axis) => !free.includes(axis));
    const searched = others.filter((axis) => pins[axis] === null);
    this.goal.show(usualGoal(cube, shown));
    this.menus.forEach((menu, axis) => (menu.box.hidden = !others.includes(axis)));
    this.goal.box.hidden = searched.length === 0;
    this.box.hidden = others.length === 0;

    const held = others.filter((axis) => pins[axis] !== null)
                     .map((axis) => `${nameOf(cube.axes[axis])} ${this.menus[axis].text}`);
    const limits = question.limitsInWords();
    const preference =
        limits.length ? `, among plans that meet ${listed(limits)} if there are any` : "";
    const words = [
      held.length ? `At ${listed(held)}.` : "",
      searched.length ? `Each point is the ${this.goal.text} over ${
                            listed(searched.map((axis) => nameOf(cube.axes[axis])))}${preference}.`
                      : ""
    ];
    return {cells: sliceOf(this.view, free, pins, this.goal.value), words: words.join(" ").trim()};
  }
}

/**
 * Less is better: answers that meet the conditions, other answers, the nearest miss, and the rest.
 * @param {View} view
 * @param {number} cell
 */
function tierOf({cube, question}, cell) {
  const status = cube.value(cell, cube.status);
  if (status === OK) return Number(!question.admits(cell));
  return status === INFEASIBLE ? 300 - cube.value(cell, cube.reason) : 301;
}

/**
 * The cell of the grid that stands for each combination of the `free` axes, row-major. A tie goes
 * to the first.
 * @param {View} view
 * @param {number[]} free
 * @param {Pins} pins
 * @param {number} goal Its code.
 */
function sliceOf(view, free, pins, goal) {
  const {cube} = view;
  const offsets = (/** @type {number[]} */ axes) => axes.reduce(
      (sums, axis) =>
          sums.flatMap((sum) => cube.axes[axis].values.map((_, i) => sum + i * cube.strides[axis])),
      [0]);
  const others = upTo(cube.axes.length).filter((axis) => !free.includes(axis));
  const held = others.reduce((sum, axis) => sum + (pins[axis] ?? 0) * cube.strides[axis], 0);
  const rivals = offsets(others.filter((axis) => pins[axis] === null));
  const field = Math.floor(goal / 2);
  const [column, sign, isSigned] =
      [cube.column(field), goal % 2 ? -1 : 1, isError(cube.fields[field])];
  return offsets(free).map((start) => {
    let [best, bestTier, bestScore] = [0, Infinity, Infinity];
    for (const offset of rivals) {
      const cell = start + held + offset;
      const value = isSigned ? Math.abs(column[cell]) : column[cell];
      const score = Number.isNaN(value) ? Infinity : sign * value;
      if (bestTier === 0 && score >= bestScore) continue;
      const tier = tierOf(view, cell);
      if (tier < bestTier || (tier === bestTier && score < bestScore))
        [best, bestTier, bestScore] = [cell, tier, score];
    }
    return best;
  });
}
