// The menus above a figure.

class Menu {
  /**
   * @param {string} id
   * @param {string} label
   * @param {Choice[]} choices
   * @param {number} value
   * @param {() => void} onChange
   */
  constructor(id, label, choices, value, onChange) {
    this.select = document.createElement("select");
    this.select.id = id;
    this.select.append(...choices.map(([code, text]) => new Option(text, String(code))));
    this.select.addEventListener("change", onChange);
    this.value = value;
    this.box = element("label", label, this.select);
  }

  get value() {
    return Number(this.select.value);
  }

  set value(code) {
    this.select.value = String(code);
  }
}

/** @param {Cube} cube @param {number[]} fields @returns {Choice[]} */
function choicesOf(cube, fields) {
  return fields.map((field) => [field, nameOf(cube.fields[field])]);
}

/** The metric by which plans are better, and in which direction. */
class GoalMenu extends Menu {
  /** @param {Cube} cube @param {string} id @param {number} field @param {() => void} onChange */
  constructor(cube, id, field, onChange) {
    /** @type {Choice[]} */
    const choices = cube.metrics.flatMap(
        (metric) => ["least", "greatest"].map(
            (word, more) => /** @type {Choice} */ (
                [2 * metric + more, `${word} ${nameOf(cube.fields[metric])}`])));
    super(id, isError(cube.fields[field]) ? "Worst means" : "Best means", choices,
          GoalMenu.usualFor(cube, field), onChange);
  }

  /**
   * The value that stands for a metric in the direction that is usually sought.
   * @param {Cube} cube
   * @param {number} field
   */
  static usualFor(cube, field) {
    return 2 * field + Number(cube.prefersMore(field) || isError(cube.fields[field]));
  }

  get field() {
    return Math.floor(this.value / 2);
  }

  get maximize() {
    return this.value % 2 === 1;
  }
}

/**
 * For each axis that a figure does not show: a value to hold it at, or the best over it. A
 * circumstance is always held.
 */
class PinMenus {
  static BEST = -1;

  /**
   * @param {Cube} cube
   * @param {string} id
   * @param {number} goal
   * @param {() => void} onChange
   */
  constructor(cube, id, goal, onChange) {
    this.cube = cube;
    this.seeksWorst = isError(cube.fields[goal]);
    this.menus = cube.axes.map((axis, i) => {
      /** @type {Choice[]} */
      const choices = axis.values.map((value, position) => [position, valueText(axis, value)]);
      if (this.seeksWorst || !cube.data.circumstances.includes(i))
        choices.unshift([PinMenus.BEST, this.seeksWorst ? "worst of all" : "best of all"]);
      return new Menu(`${id}-at-${axis.name}`, nameOf(axis), choices, PinMenus.BEST, onChange);
    });
    this.reset();
    this.goal = new GoalMenu(cube, `${id}-goal`, goal, onChange);
    this.box = element("div.controls");
    this.box.classList.add("pins");
    this.box.append(...this.menus.map((menu) => menu.box), this.goal.box);
  }

  /** To the recommended plan. An error is left at its worst. */
  reset() {
    if (!this.seeksWorst)
      this.cube.place.forEach((position, axis) => (this.menus[axis].value = position));
  }

  /**
   * Shows the menus that apply beside the `free` axes, and gives the cells that they pick, with
   * that in words.
   * @param {number[]} free
   */
  slice(free) {
    const others = this.cube.varied.filter((axis) => !free.includes(axis));
    const pins = this.menus.map((menu) => (menu.value === PinMenus.BEST ? null : menu.value));
    const searched = others.filter((axis) => pins[axis] === null);
    this.menus.forEach((menu, axis) => (menu.box.hidden = !others.includes(axis)));
    this.goal.box.hidden = searched.length === 0;
    this.box.hidden = others.length === 0;

    const {axes} = this.cube;
    const held =
        others.filter((axis) => pins[axis] !== null)
            .map((axis) =>
                     `${nameOf(axes[axis])} ${this.menus[axis].select.selectedOptions[0].text}`);
    const {where} = this.cube.answer;
    const preference =
        where.length ? `, among plans with ${where.join(" and ")} if there are any` : "";
    const words = [
      held.length ? `At ${listed(held)}.` : "",
      searched.length ? `Each point is the ${this.goal.select.selectedOptions[0].text} over ${
                            listed(searched.map((axis) => nameOf(axes[axis])))}${preference}.`
                      : ""
    ];
    return {
      cells: this.cube.slice(free, pins, this.goal.field, this.goal.maximize),
      words: words.join(" ").trim()
    };
  }
}
