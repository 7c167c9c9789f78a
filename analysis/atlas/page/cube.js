// The cells that the page holds. A cell is its row-major number, and a field is a place in a row.

const [PENDING, OK, INFEASIBLE, FAILED] = [0, 1, 2, 3];

/** @param {string} packed @param {Encoding} encoding @returns {Promise<ArrayLike<number>>} */
async function unpack(packed, encoding) {
  const Type = {
    float32: Float32Array,
    float64: Float64Array,
    uint8: Uint8Array,
    uint16: Uint16Array,
    uint32: Uint32Array
  }[encoding];
  const deflated = new Blob([Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0))]);
  const inflate = new /** @type {any} */ (window).DecompressionStream("deflate");
  const shuffled =
      new Uint8Array(await new Response(deflated.stream().pipeThrough(inflate)).arrayBuffer());
  const width = Type.BYTES_PER_ELEMENT;
  const count = shuffled.length / width;
  const bytes = new Uint8Array(shuffled.length);
  for (let byte = 0; byte < width; ++byte) {
    for (let i = 0; i < count; ++i) bytes[i * width + byte] = shuffled[byte * count + i];
  }
  return new Type(bytes.buffer);
}

/** @param {number} count */
function upTo(count) {
  return Array.from({length: count}, (_, i) => i);
}

/** @param {Field} field */
function isNumber(field) {
  return field.kind === "real" || field.kind === "integer";
}

/**
 * The closed form's, in a cube that `validate` made. It has a sign, and is ranked by its size.
 * @param {Field} field
 */
function isError(field) {
  return field.purpose === "error";
}

/** @param {(number | null)[]} values @returns {Row} */
function asRow(values) {
  return values.map((value) => value ?? NaN);
}

/** @param {Situation} situation @returns {Row | undefined} */
function winnerOf({answer}) {
  return answer.winners.map(asRow)[0];
}

class Cube {
  /** @param {AtlasData} data */
  static async open(data) {
    const columns = await Promise.all(
        data.variables.map((variable) => unpack(variable.packed, variable.encoding)));
    return new Cube(data, columns, await unpack(data.admitted, "uint8"));
  }

  /**
   * @param {AtlasData} data
   * @param {ArrayLike<number>[]} columns
   * @param {ArrayLike<number>} admitted
   */
  constructor(data, columns, admitted) {
    this.data = data;
    this.axes = data.axes;
    this.columns = columns;
    /** For each cell, 1 if it is ok and meets the conditions. */
    this.admitted = admitted;
    /** @type {Field[]} */
    this.fields = [...data.axes, ...data.variables];
    this.status = this.axes.length;
    this.reason = this.status + 1;
    this.bottleneck = this.status + 2;
    this.strides = this.axes.map((_, i) => this.axes.slice(i + 1).reduce(
                                     (product, axis) => product * axis.values.length, 1));
    const answers = data.situations.map(({answer}) => answer);
    // A search's goal may be a derived value.
    const goals = answers.flatMap(({frontGoals}) => frontGoals.map(({name}) => name));
    this.metrics = upTo(this.fields.length)
                       .filter((field) => this.fields[field].role === "metric" ||
                                   goals.includes(this.fields[field].name));
    this.varied = upTo(this.axes.length).filter((axis) => this.axes[axis].values.length > 1);

    /** What the page shows. */
    this.situation = data.situations[data.opening.situation];
    /** @type {(() => void)[]} */
    this.followers = [];
    this.bill = this.metricNamed(data.bill);

    const cells = this.fields[this.bottleneck].labels.map(() => 0);
    const onFronts = answers.flatMap(({front}) => front.map((row) => row[this.bottleneck] ?? 0));
    for (const code of [...Array.from(columns[2]), ...onFronts]) ++cells[code];
    /** The codes that occur, from the commonest. Each keeps one colour throughout. */
    this.bottlenecks = upTo(cells.length)
                           .filter((code) => code > 0 && cells[code] > 0)
                           .sort((a, b) => cells[b] - cells[a]);
  }

  get answer() {
    return this.situation.answer;
  }

  get winner() {
    return winnerOf(this.situation);
  }

  /**
   * For each axis: the position of a circumstance, or the nearest that the page holds; and that of
   * the recommended plan on the others, or -1 if there is none or the page lacks it.
   */
  get place() {
    const {winner} = this;
    return this.axes.map(({values}, axis) => {
      const given = this.situation.values[this.data.circumstances.indexOf(axis)];
      if (given === undefined) return winner ? values.indexOf(winner[axis]) : -1;
      const distances = values.map((value) => Math.abs(value - given));
      return distances.indexOf(Math.min(...distances));
    });
  }

  /** That of the recommended plan, if the page holds it. */
  get winnerCell() {
    const {winner, place} = this;
    return winner && place.every((position, i) => this.axes[i].values[position] === winner[i])
        ? place.reduce((sum, position, axis) => sum + position * this.strides[axis], 0)
        : undefined;
  }

  /**
   * Calls it now, and whenever the reader picks another situation.
   * @param {() => void} follower
   */
  follow(follower) {
    this.followers.push(follower);
    follower();
  }

  /** @param {Situation} situation */
  pick(situation) {
    this.situation = situation;
    for (const follower of this.followers) follower();
  }

  /** @param {number} cell */
  isInSituation(cell) {
    return this.data.circumstances.every((axis, i) =>
                                             this.value(cell, axis) === this.situation.values[i]);
  }

  /** @param {string} role */
  fieldsWith(role) {
    return upTo(this.fields.length).filter((field) => this.fields[field].role === role);
  }

  /** @param {string} purpose */
  metricFor(purpose) {
    return this.metrics.find((field) => this.fields[field].purpose === purpose);
  }

  /** @param {string} name */
  metricNamed(name) {
    return this.metrics.find((field) => this.fields[field].name === name);
  }

  /**
   * Whether more of a metric is better, as far as the cube says.
   * @param {number} field
   */
  prefersMore(field) {
    const {name, purpose, unit} = this.fields[field];
    const known = [this.answer.goal, ...this.answer.frontGoals].find((goal) => goal.name === name);
    return known?.maximize ??
        (purpose === "throughput" || purpose === "requirement" || unit.endsWith("/s") ||
         name.endsWith("_attainment"));
  }

  /** @param {number} cell @param {number} axis */
  position(cell, axis) {
    return Math.floor(cell / this.strides[axis]) % this.axes[axis].values.length;
  }

  /** @param {number} cell @param {number} field */
  value(cell, field) {
    const rank = this.axes.length;
    if (field < rank) return this.axes[field].values[this.position(cell, field)];
    const {axes} = this.data.variables[field - rank];
    const index = axes.length === rank
        ? cell
        : axes.reduce(
              (sum, axis) => sum * this.axes[axis].values.length + this.position(cell, axis), 0);
    return this.columns[field - rank][index];
  }

  /** @param {number} cell @returns {Row} */
  row(cell) {
    return this.fields.map((_, field) => this.value(cell, field));
  }

  /**
   * Less is better: answers that meet the conditions, other answers, the nearest miss, and the
   * rest.
   * @param {number} cell
   */
  tier(cell) {
    const status = this.value(cell, this.status);
    if (status === OK) return 1 - this.admitted[cell];
    return status === INFEASIBLE ? 300 - this.value(cell, this.reason) : 301;
  }

  /**
   * The cell that stands for each combination of the `free` axes, row-major. A tie goes to the
   * first.
   * @param {number[]} free
   * @param {Pins} pins
   * @param {number} goal
   * @param {boolean} maximize
   */
  slice(free, pins, goal, maximize) {
    const offsets = (/** @type {number[]} */ axes) => axes.reduce(
        (sums, axis) => sums.flatMap(
            (sum) => this.axes[axis].values.map((_, i) => sum + i * this.strides[axis])),
        [0]);
    const others = upTo(this.axes.length).filter((axis) => !free.includes(axis));
    const held = others.reduce((sum, axis) => sum + (pins[axis] ?? 0) * this.strides[axis], 0);
    const rivals = offsets(others.filter((axis) => pins[axis] === null));
    return offsets(free).map((start) => {
      let [best, bestTier, bestScore] = [0, Infinity, Infinity];
      for (const offset of rivals) {
        const cell = start + held + offset;
        const tier = this.tier(cell);
        const signed = this.value(cell, goal);
        const value = isError(this.fields[goal]) ? Math.abs(signed) : signed;
        const score = Number.isNaN(value) ? Infinity : (maximize ? -value : value);
        if (tier < bestTier || (tier === bestTier && score < bestScore))
          [best, bestTier, bestScore] = [cell, tier, score];
      }
      return best;
    });
  }

  /**
   * As `best` prints it.
   * @param {Row} row
   */
  command(row) {
    const given = new Map(Object.entries(this.data.provenance.evalArguments));
    if (!given.has("")) return "No command explains a cell of this model.";
    const words = this.fields.map((field, i) => {
      if (field.kind === "name") return given.get(`${field.name}=${field.labels[row[i]]}`);
      if (!given.has(field.name) || Number.isNaN(row[i])) return "";
      const value = field.kind === "boolean" ? row[i] !== 0 : row[i];
      return `${given.get(field.name)}=${field.unit ? `'${value} ${field.unit}'` : value}`;
    });
    return ["isopleth eval", given.get(""), ...words].filter(Boolean).join(" ");
  }

  /**
   * The axes that are not circumstances.
   * @param {Row} row
   */
  choicesIn(row) {
    return this.fieldsIn(row, undefined).filter((axis) => !this.data.circumstances.includes(axis));
  }

  /**
   * The fields of these roles that have a value in the row; the axes have no role.
   * @param {Row} row
   * @param {(string | undefined)[]} roles
   */
  fieldsIn(row, ...roles) {
    return upTo(row.length)
        .filter((i) => roles.includes(this.fields[i].role) && !Number.isNaN(row[i]) &&
                    !(this.fields[i].role && this.fields[i].kind === "name" && row[i] === 0));
  }
}
