// What the page shows at the moment, as its address says: a question, and a situation.

class View {
  /** @param {Cube} cube */
  constructor(cube) {
    this.cube = cube;
    /** @type {{prefix: string, show: () => void}[]} */
    this.followers = [];
    this.address = new Address((changed) => this.update(changed));
    this.question = this.ask();
    let width = innerWidth;
    // A phone changes its height whenever its address bar slides away.
    addEventListener("resize", () => width !== (width = innerWidth) && this.update(["situation"]));
  }

  ask() {
    const {cube, address} = this;
    const code = address.number("goal") ?? -1;
    return new Question(
        cube, address.get("where") ?? allOf(cube.data.question.where),
        cube.metrics.includes(Math.floor(code / 2)) ? goalOf(cube, code) : undefined);
  }

  /** @param {string[]} changed */
  update(changed) {
    const isAnotherQuestion = changed.includes("where") || changed.includes("goal");
    if (isAnotherQuestion) this.question = this.ask();
    showTooltip([]);
    for (const {prefix, show} of this.followers) {
      if (isAnotherQuestion || changed.some((key) => key === "situation" || key.startsWith(prefix)))
        show();
    }
  }

  /**
   * Calls it now, and after each change of the question, the situation or a key with this prefix.
   * @param {string} prefix
   * @param {() => void} show
   */
  follow(prefix, show) {
    this.followers.push({prefix, show});
    show();
  }

  /** Its place among the cube's situations. */
  get chosen() {
    const {situations, opening} = this.cube.data;
    const index = this.address.number("situation") ?? -1;
    return index in situations ? index : opening.situation;
  }

  get situation() {
    return this.cube.data.situations[this.chosen];
  }

  /** Those of the situation that meet the conditions. */
  get plans() {
    return this.question.plans[this.chosen];
  }

  get winner() {
    return this.question.winners[this.chosen];
  }

  /**
   * For each axis, the position in the grid that is nearest to the situation and to the recommended
   * plan; or -1 for a choice, where there is no such plan.
   */
  get place() {
    const {cube, winner, situation} = this;
    return cube.axes.map(({values}, axis) => {
      const wanted = situation.values[cube.data.circumstances.indexOf(axis)] ??
          (winner === undefined ? NaN : cube.value(winner, axis));
      const distances = values.map((value) => Math.abs(value - wanted));
      return distances.indexOf(Math.min(...distances));
    });
  }

  /**
   * "request rate 10/s and input length 512", or nothing where the cube has no circumstances.
   * @param {(axis: Axis) => boolean} isHeld
   */
  situationInWords(isHeld = () => true) {
    const {axes, data} = this.cube;
    return listed(
        data.circumstances
            .map((axis, i) =>
                     `${nameOf(axes[axis])} ${valueText(axes[axis], this.situation.values[i])}`)
            .filter((_, i) => isHeld(axes[data.circumstances[i]])));
  }

  /**
   * The situation and the conditions, in sentences for a caption.
   * @param {(axis: Axis) => boolean} [isHeld]
   */
  heldInWords(isHeld) {
    const held = this.situationInWords(isHeld);
    const limits = this.question.limitsInWords();
    return [held && `At ${held}.`, limits.length ? `All meet ${listed(limits)}.` : ""];
  }
}

/**
 * A goal is twice its field, plus one to maximise it.
 * @param {Cube} cube
 * @param {number} code
 * @returns {Goal}
 */
function goalOf(cube, code) {
  return {name: cube.fields[Math.floor(code / 2)].name, maximize: code % 2 === 1};
}
