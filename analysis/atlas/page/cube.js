// The plans that the page holds. A cell is its row-major number in the page's grid; the contenders
// that a thinned grid lacks follow after it. A field is an axis or a variable, by its place.

const [PENDING, OK, INFEASIBLE, FAILED] = [0, 1, 2, 3];

/** @param {Packed} packed */
function inflated(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  const inflate = new /** @type {any} */ (window).DecompressionStream("deflate");
  return new Response(new Blob([bytes]).stream().pipeThrough(inflate));
}

/** @param {Packed} packed @param {Encoding} encoding @returns {Promise<Column>} */
async function unpack(packed, encoding) {
  if (!packed) return [];
  const Type = {
    float32: Float32Array,
    float64: Float64Array,
    uint8: Uint8Array,
    uint16: Uint16Array,
    uint32: Uint32Array
  }[encoding];
  const shuffled = new Uint8Array(await inflated(packed).arrayBuffer());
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

class Cube {
  /** @param {AtlasData} data */
  static async open(data) {
    const {variables, contenders, details} = data;
    const [grid, extras, found] = await Promise.all([
      variables.map(({packed, encoding}) => unpack(packed, encoding)),
      [contenders.cells, ...contenders.columns].map((packed) => unpack(packed, "float64")),
      [
        unpack(details.cells, "float64"),
        ...details.metrics.map(({packed}) => unpack(packed, "float32"))
      ]
    ].map((columns) => Promise.all(columns)));
    return new Cube(data, grid, extras, found);
  }

  /**
   * @param {AtlasData} data
   * @param {Column[]} grid For each variable, over its own axes.
   * @param {Column[]} contenders Their numbers in the whole cube, and then each field.
   * @param {Column[]} details The same for the plans that were evaluated again.
   */
  constructor(data, grid, [numbers, ...contenders], [detailed, ...details]) {
    this.data = data;
    this.axes = data.axes;
    this.grid = grid;
    /** @type {Field[]} */
    this.fields = [...data.axes, ...data.variables];
    this.status = this.axes.length;
    this.reason = this.status + 1;
    this.bottleneck = this.status + 2;
    this.strides = this.axes.map((_, i) => this.axes.slice(i + 1).reduce(
                                     (product, axis) => product * axis.values.length, 1));
    this.gridSize = this.axes.reduce((product, axis) => product * axis.values.length, 1);
    this.isThinned = this.axes.some((axis) => axis.values.length < axis.wholeLength);

    const rows = new Map(upTo(numbers.length).map((row) => [numbers[row], row]));
    const extras = [...rows].filter(([number]) => this.cellInGrid(number) === undefined);
    this.extraNumbers = extras.map(([number]) => number);
    this.extras = contenders.map((column) => extras.map(([, row]) => column[row]));
    this.size = this.gridSize + extras.length;
    /** @type {Map<number, Float64Array>} */
    this.columns = new Map();
    this.detailRows = new Map(upTo(detailed.length).map((row) => [detailed[row], row]));
    this.details = new Map(data.details.metrics.map(({name}, i) => [name, details[i]]));

    // A search's goal may be a derived value.
    const goals = data.situations.flatMap(({frontGoals}) => frontGoals.map(({name}) => name));
    this.metrics = upTo(this.fields.length)
                       .filter((field) => this.fields[field].role === "metric" ||
                                   goals.includes(this.fields[field].name));
    this.varied = upTo(this.axes.length).filter((axis) => this.axes[axis].values.length > 1);
    this.bill = this.metricNamed(data.bill);
    /** For each situation, its cells that are ok. */
    this.plans = this.plansBySituation();

    const cells = this.fields[this.bottleneck].labels.map(() => 0);
    for (const code of this.column(this.bottleneck)) ++cells[code];
    /** The codes that occur, from the commonest. Each keeps one colour throughout. */
    this.bottlenecks = upTo(cells.length)
                           .filter((code) => code > 0 && cells[code] > 0)
                           .sort((a, b) => cells[b] - cells[a]);
  }

  plansBySituation() {
    const {circumstances, situations} = this.data;
    const status = this.column(this.status);
    const feasible = upTo(this.size).filter((cell) => status[cell] === OK);
    return situations.map(({values}) => circumstances.reduce((cells, axis, i) => {
      const column = this.column(axis);
      return cells.filter((cell) => column[cell] === values[i]);
    }, feasible));
  }

  /** @param {number} cell @param {number} axis */
  position(cell, axis) {
    return Math.floor(cell / this.strides[axis]) % this.axes[axis].values.length;
  }

  /**
   * In the whole cube, where the first of two equal plans wins.
   * @param {number} cell
   */
  numberOf(cell) {
    if (cell >= this.gridSize) return this.extraNumbers[cell - this.gridSize];
    return this.axes.reduce((sum, {offsets}, axis) => sum + offsets[this.position(cell, axis)], 0);
  }

  /** @param {number} number */
  cellInGrid(number) {
    let cell = 0;
    for (const [axis, {offsets}] of this.axes.entries()) {
      const position = offsets.filter((offset) => offset <= number).length - 1;
      if (position < 0) return undefined;
      number -= offsets[position];
      cell += position * this.strides[axis];
    }
    return number === 0 ? cell : undefined;
  }

  /** @param {number | undefined} number */
  cellOf(number = -1) {
    const extra = this.extraNumbers.indexOf(number);
    return extra < 0 ? this.cellInGrid(number) : this.gridSize + extra;
  }

  /** @param {number} cell @param {number} field */
  value(cell, field) {
    if (cell >= this.gridSize) return this.extras[field][cell - this.gridSize];
    const rank = this.axes.length;
    if (field < rank) return this.axes[field].values[this.position(cell, field)];
    const {axes} = this.data.variables[field - rank];
    const index = axes.length === rank
        ? cell
        : axes.reduce(
              (sum, axis) => sum * this.axes[axis].values.length + this.position(cell, axis), 0);
    return this.grid[field - rank][index];
  }

  /**
   * The same for every cell.
   * @param {number} field
   */
  column(field) {
    let column = this.columns.get(field);
    if (!column) {
      this.columns.set(field, column = new Float64Array(this.size));
      for (let cell = 0; cell < this.size; ++cell) column[cell] = this.value(cell, field);
    }
    return column;
  }

  /**
   * A metric that the cube stores, or that was found for this plan; or else NaN.
   * @param {number} cell
   * @param {string} name
   */
  figure(cell, name) {
    const field = this.metricNamed(name);
    if (field !== undefined) return this.value(cell, field);
    return this.details.get(name)?.[this.detailRows.get(this.numberOf(cell)) ?? -1] ?? NaN;
  }

  /** @param {string} role */
  fieldsWith(role) {
    return upTo(this.fields.length).filter((field) => this.fields[field].role === role);
  }

  /** @param {string} name */
  fieldNamed(name) {
    const field = this.fields.findIndex((one) => one.name === name);
    return field < 0 ? undefined : field;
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
    const {question, situations} = this.data;
    return [question.goal, ...situations[0].frontGoals]
               .find((goal) => goal.name === name)
               ?.maximize ??
        (purpose === "throughput" || purpose === "requirement" || unit.endsWith("/s") ||
         name.endsWith("_attainment"));
  }

  /**
   * The fields of these roles that have a value in the cell; the axes have no role.
   * @param {number} cell
   * @param {(string | undefined)[]} roles
   */
  fieldsIn(cell, ...roles) {
    return upTo(this.fields.length).filter((field) => {
      const {role, kind} = this.fields[field];
      const value = this.value(cell, field);
      return roles.includes(role) && !Number.isNaN(value) &&
          !(role && kind === "name" && value === 0);
    });
  }

  /**
   * The axes that are not circumstances, and the searched values.
   * @param {number} cell
   */
  choicesIn(cell) {
    return this.fieldsIn(cell, undefined, "best")
        .filter((field) => !this.data.circumstances.includes(field));
  }

  /**
   * As `best` prints it; or nothing, for a model that `eval` cannot run.
   * @param {number} cell
   */
  command(cell) {
    const given = this.data.provenance.evalArguments;
    if (entry(given, "") === undefined) return "";
    const words = this.fields.map(({name, kind, labels, unit}, field) => {
      const value = this.value(cell, field);
      if (kind === "name") return entry(given, `${name}=${labels[value]}`);
      if (!entry(given, name) || Number.isNaN(value)) return "";
      const text = kind === "boolean" ? value !== 0 : value;
      return `${given[name]}=${isQuantity(this.data, unit) ? `'${text} ${unit}'` : text}`;
    });
    return ["isopleth eval", given[""], ...words].filter(Boolean).join(" ");
  }

  /**
   * Every parameter that has a value, as text: those of a plan, or those that all plans share.
   * @param {number} [cell]
   */
  settings(cell) {
    const words = (cell === undefined ? "" : this.command(cell))
                      .matchAll(/ (\w+)=((?:'[^']*'|\\'|[^\s'])+)/g);
    return new Map([
      ...Object.entries(this.data.provenance.resolved),
      ...[...words].map(([, name, value]) => /** @type {[string, string]} */ (
                            [name, value.replace(/\\(')|'/g, "$1")]))
    ]);
  }
}

/**
 * Whether a value in this unit must be written with it.
 * @param {AtlasData} data
 * @param {string} unit
 */
function isQuantity({units}, unit) {
  return unit !== "tokens" && Object.keys(entry(units, unit) ?? {}).length > 0;
}
