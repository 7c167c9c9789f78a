// What the reader asks, and its answer. It chooses as `isopleth best` does: values are compared as
// stored, and a tie goes to the first cell of the whole cube.

/**
 * Less is better, by the first score and then by the next. A cell without a first has no part.
 * @param {Cube} cube
 * @param {number[]} cells
 * @param {Reading} first
 * @param {Reading} next
 */
function bestOf(cube, cells, first, next = () => 0) {
  let best;
  let least = Infinity;
  for (const cell of cells) {
    const score = first(cell);
    if (!(score <= least)) continue;
    if (best === undefined || score < least ||
        (next(cell) - next(best) || cube.numberOf(cell) - cube.numberOf(best)) < 0)
      [best, least] = [cell, score];
  }
  return best;
}

/** @param {Cube} cube @param {Goal} goal @returns {Reading} */
function scoreOf(cube, {name, maximize}) {
  const value = new Formula(cube, name).reading();
  return maximize ? (cell) => -value(cell) : value;
}

/** @param {Condition} condition @param {number} cell */
function holds(condition, cell) {
  return Math.abs(condition.value(cell)) > 0;
}

class Question {
  /**
   * @param {Cube} cube
   * @param {string} where
   * @param {Goal | undefined} goal In place of the page's own rule.
   */
  constructor(cube, where, goal) {
    const {question, economises} = cube.data;
    this.cube = cube;
    this.where = where.trim();
    // With a limit to meet, a question that was left open is for the cheapest plan.
    const isPlain = economises && question.where.length === 0 && this.where !== "";
    /** @type {Rule} */
    this.rule = !goal && !isPlain ? question : {
      goal: goal ?? question.goal,
      then: null,
      within: 0,
      requirement: cube.fields[cube.fieldNamed((goal ?? question.goal).name) ?? -1]?.requirement ??
          question.requirement
    };
    this.economises = economises && this.rule === question;


    /** Why `where` cannot be read. No plan qualifies until it can. */
    this.mistake = "";
    /** @type {Condition[]} */
    this.asked = [];
    this.requirement = this.rule.requirement;
    try {
      const formula = new Formula(cube, where);
      this.asked = formula.conditions();
      if (formula.reads.some((field) => cube.fields[field].purpose === "requirement"))
        this.requirement = "";
    } catch (error) {
      if (!(error instanceof FormulaError)) throw error;
      this.mistake = error.message;
    }
    this.conditions = [...this.asked, ...new Formula(cube, this.requirement).conditions()];
    /** For each situation, the plans that meet the conditions, and the best of them. */
    this.plans = cube.plans.map(
        (cells) => this.mistake
            ? []
            : this.conditions.reduce(
                  (left, condition) => left.filter((cell) => holds(condition, cell)), cells));
    this.winners = this.plans.map((cells) => this.choose(cells));
  }

  /** @param {number} cell */
  admits(cell) {
    return !this.mistake && this.conditions.every((condition) => holds(condition, cell));
  }

  /** @param {number[]} cells */
  choose(cells) {
    const {cube, rule} = this;
    const score = scoreOf(cube, rule.goal);
    const best = bestOf(cube, cells, score);
    if (best === undefined || !rule.then) return best;
    const then = scoreOf(cube, rule.then);
    const least = score(best);
    const limit = Number.isFinite(least) ? least + rule.within * Math.abs(least) : least;
    const fastest = bestOf(cube, cells.filter((cell) => score(cell) <= limit), then, score);
    if (fastest === undefined || !this.economises) return fastest;
    const slack = cube.data.speedNotWorthBuying * Math.abs(then(fastest));
    const slowest = Math.fround(then(fastest) + slack);
    return bestOf(cube, cells.filter((cell) => then(cell) <= slowest), score);
  }

  /**
   * The plan whose worst excess over a limit is the least share of that limit. One that misses its
   * targets, or a condition that has no size, comes after all others.
   * @param {number} situation
   */
  nearestMiss(situation) {
    const {cube} = this;
    const attainment =
        cube.metrics.find((field) => cube.fields[field].name.endsWith("_attainment"));
    const far = 1e6;
    const excess = (/** @type {Condition} */ condition, /** @type {number} */ cell) => {
      if (holds(condition, cell)) return 0;
      if (!condition.sides)
        return far * (2 - (attainment === undefined ? 0 : cube.value(cell, attainment) || 0));
      const [lesser, greater] = [condition.sides.lesser(cell), condition.sides.greater(cell)];
      const share = (lesser - greater) / (Math.min(Math.abs(lesser), Math.abs(greater)) || 1);
      return Number.isNaN(share) ? 3 * far : share;
    };
    return bestOf(cube, this.mistake ? [] : cube.plans[situation],
                  (cell) => this.conditions.reduce(
                      (worst, condition) => Math.max(worst, excess(condition, cell)), 0),
                  scoreOf(cube, this.rule.goal));
  }

  /**
   * What a thinned page cannot answer for the whole cube: the goals among these that its contenders
   * were not chosen by, and the conditions that they were not chosen for.
   * @param {Goal[]} goals
   */
  beyondThePage(goals = [this.rule.goal, this.rule.then].flatMap((goal) => goal ?? [])) {
    const {cube} = this;
    if (!cube.isThinned || this.mistake) return [];
    const {contenders} = cube.data;
    const bounds =
        [...contenders.goals, ...contenders.limits.map((name) => ({name, maximize: false}))];
    const fixed = contenders.fixed.flatMap((text) => new Formula(cube, text).conditions());
    const isAmong = (/** @type {Condition[]} */ others, /** @type {Condition} */ {text}) =>
        others.some(
            (other) => [compact(text), `(${compact(text)})`].includes(compact(other.text)) ||
                compact(text) === `(${compact(other.text)})`);
    const isBound = (/** @type {Condition} */ {bound}) =>
        bounds.some(({name, maximize}) =>
                        compact(name) === bound?.formula && maximize === (bound.sign[0] === ">"));
    return [
      ...goals
          .filter((goal) => !contenders.goals.some(({name, maximize}) => name === goal.name &&
                                                       maximize === goal.maximize))
          .map((goal) => goalInWords(cube, goal)),
      ...this.asked.filter((one) => !isBound(one) && !isAmong(fixed, one)).map(({text}) => text),
      ...fixed.filter((one) => !isAmong(this.asked, one)).map(({text}) => `plans without ${text}`),
      ...(this.requirement === contenders.requirement ? [] : ["plans that miss their targets"])
    ];
  }

  /** @param {Condition} condition @param {number} [cell] */
  conditionInWords({text, bound}, cell) {
    const {cube} = this;
    const field = cube.fields[cube.fieldNamed(bound?.formula ?? "") ?? -1];
    if (!bound || !field) return inPlainWords(cube, text, cell);
    const sign = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}[bound.sign];
    return `a ${nameOf(field)} of ${sign} ${valueText(field, bound.limit)}`;
  }

  /** @param {number} [cell] */
  limitsInWords(cell) {
    return this.conditions.map((condition) => this.conditionInWords(condition, cell));
  }

  /** @param {number} winner */
  inWords(winner) {
    const {cube, rule} = this;
    const first = goalInWords(cube, rule.goal);
    const goal = rule.then
        ? `${this.economises ? "about " : ""}${goalInWords(cube, rule.then)} within ${
              percentText(rule.within)} of ${first}`
        : first;
    return this.conditions.length
        ? `${goal}, among plans that meet ${listed(this.limitsInWords(winner))}`
        : goal;
  }

  /**
   * The same question, to the cube itself.
   * @param {Situation} situation
   */
  command({values}) {
    const {cube, rule} = this;
    const option = (/** @type {string} */ prefix, /** @type {Goal} */ {
      name,
      maximize
    }) => [`--${prefix}${maximize ? "maximize" : "minimize"}`, shellWord(name)];
    const held = cube.data.circumstances.map((axis, i) => {
      const {name, kind, labels, unit} = cube.axes[axis];
      return `${name}=${
          kind === "name"          ? labels[values[i]]
              : kind === "boolean" ? values[i] !== 0
                                   : values[i]}${isQuantity(cube.data, unit) ? ` ${unit}` : ""}`;
    });
    return [
      "isopleth best CUBE", ...option("", rule.goal),
      ...(rule.then ? ["--within", percentText(rule.within, 6), ...option("then-", rule.then)]
                    : []),
      ...(this.where ? ["--where", shellWord(this.where)] : []),
      ...[...cube.data.at, ...held].flatMap((text) => ["--at", shellWord(text)]),
      ...(cube.metricFor("requirement") !== undefined && !rule.requirement ? ["--include-misses"]
                                                                           : [])
    ].join(" ");
  }
}

/** @param {Cube} cube @param {Goal} goal */
function goalInWords(cube, {name, maximize}) {
  return `the ${maximize ? "greatest" : "least"} ${inPlainWords(cube, name)}`;
}
