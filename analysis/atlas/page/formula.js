// The formulas of `--where` and `--minimize`, with the same grammar and the same results as
// sweeps/formula.cpp gives them. A mistake throws a FormulaError that says how to mend it.

class FormulaError extends Error {}

const LONGEST_FORMULA = 4000;
const TOKEN =
    /\s*(?:("[^"]*"|'[^']*')|((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|(\w+)|(<=|>=|==|!=|&&|\|\||[-+*/%^<>(),?:]))/y;

/** @param {number} value */
function withoutNoise(value) {
  return Math.abs(value - Math.round(value)) <= 1e-14 * Math.abs(value) ? Math.round(value) : value;
}

/** @type {Record<string, (...values: number[]) => number>} */
const FUNCTIONS = {
  floor: (value) => Math.floor(withoutNoise(value)),
  ceil: (value) => Math.ceil(withoutNoise(value)),
  min: (...values) => values.reduce((least, value) => (value < least ? value : least)),
  max: (...values) => values.reduce((most, value) => (most < value ? value : most)),
  abs: Math.abs,
  sqrt: Math.sqrt,
  log2: Math.log2
};

/**
 * From the loosest.
 * @type {Record<string, (a: number, b: number) => number | boolean>[]}
 */
const OPERATORS = [
  {"||": (a, b) => a !== 0 || b !== 0}, {"&&": (a, b) => a !== 0 && b !== 0}, {
    "<": (a, b) => a < b,
    "<=": (a, b) => a <= b,
    ">": (a, b) => a > b,
    ">=": (a, b) => a >= b,
    "==": (a, b) => a === b,
    "!=": (a, b) => a !== b
  },
  {"+": (a, b) => a + b, "-": (a, b) => a - b},
  {"*": (a, b) => a * b, "/": (a, b) => a / b, "%": (a, b) => a % b}
];
const COMPARISONS = 2;

/** @param {string} text @returns {Token[]} */
function tokensOf(text) {
  /** @type {Token[]} */
  const tokens = [];
  for (let at = 0; text.slice(at).trim(); at = TOKEN.lastIndex) {
    TOKEN.lastIndex = at;
    const [all, quoted, number, word, symbol] = TOKEN.exec(text) ?? [];
    const rest = text.slice(at).trim();
    if (!all)
      throw new FormulaError(rest[0] === "=" ? "write == to compare"
                                 : /["']/.test(rest[0])
                                 ? "a quote is never closed"
                                 : `${rest} does not start with a name, a number or an operator`);
    const joiner = entry({and: "&&", or: "||"}, word?.toLowerCase());
    tokens.push({
      type: quoted ? "quoted" : (number ? "number" : (word && !joiner ? "name" : "symbol")),
      text: quoted ? quoted.slice(1, -1) : (number ?? joiner ?? word ?? symbol),
      from: TOKEN.lastIndex - all.trimStart().length,
      to: TOKEN.lastIndex
    });
  }
  return tokens;
}

/** @param {Token | undefined} token @param {string[]} symbols */
function isSymbol(token, ...symbols) {
  return token?.type === "symbol" && symbols.includes(token.text);
}

/**
 * The places of these symbols outside all brackets.
 * @param {Token[]} tokens
 * @param {string[]} symbols
 */
function outermost(tokens, ...symbols) {
  let depth = 0;
  return upTo(tokens.length).filter((i) => {
    depth += Number(isSymbol(tokens[i], "(")) - Number(isSymbol(tokens[i], ")"));
    return depth === 0 && isSymbol(tokens[i], ...symbols);
  });
}

/** Turns a run of tokens into a function of a cell. */
class Parser {
  /** @param {Formula} formula @param {Token[]} tokens */
  constructor(formula, tokens) {
    this.formula = formula;
    this.tokens = tokens;
    this.next = 0;
  }

  whole() {
    const value = this.choice();
    if (this.next < this.tokens.length) this.fail();
    return value;
  }

  /** @returns {never} */
  fail() {
    const [last, token] = [this.tokens[this.next - 1], this.tokens[this.next]];
    throw new FormulaError(
        isSymbol(token, ",") ? "a comma may only separate a function's arguments"
            : last?.type === "number" && token?.type === "name"
            ? "a number is in the declared unit; quote a quantity, as in wall_days <= \"60 d\""
            : "the formula is incomplete, or an operator or a bracket is out of place");
  }

  /** @param {string[]} symbols */
  take(...symbols) {
    return isSymbol(this.tokens[this.next], ...symbols) ? this.tokens[this.next++].text : "";
  }

  /** @returns {Reading} */
  choice() {
    const condition = this.chain(0);
    if (!this.take("?")) return condition;
    const one = this.choice();
    const other = this.take(":") ? this.choice() : this.fail();
    return (cell) => (condition(cell) !== 0 ? one(cell) : other(cell));
  }

  /** @param {number} level @returns {Reading} */
  chain(level) {
    if (level === OPERATORS.length) return this.signed();
    let value = this.chain(level + 1);
    for (let links = 0, symbol; (symbol = this.take(...Object.keys(OPERATORS[level]))); ++links) {
      if (level === COMPARISONS && links > 0)
        throw new FormulaError("join two comparisons with `and`");
      const [left, right, apply] = [value, this.chain(level + 1), OPERATORS[level][symbol]];
      value = level === COMPARISONS && this.formula.comparesAsStored ? (cell) => {
        const [a, b] = [Math.fround(left(cell)), Math.fround(right(cell))];
        return Number(!Number.isNaN(a) && !Number.isNaN(b) && apply(a, b));
      } : (cell) => Number(apply(left(cell), right(cell)));
    }
    return value;
  }

  /** @returns {Reading} */
  signed() {
    const sign = this.take("-", "+");
    if (sign) {
      const value = this.signed();
      return sign === "-" ? (cell) => -value(cell) : value;
    }
    const base = this.atom();
    if (!this.take("^")) return base;
    const exponent = this.signed();
    return (cell) => base(cell) ** exponent(cell);
  }

  /** @returns {Reading} */
  atom() {
    if (this.take("(")) {
      const value = this.choice();
      return this.take(")") ? value : this.fail();
    }
    const token = this.tokens[this.next];
    if (!token || token.type === "symbol") this.fail();
    ++this.next;
    if (token.type !== "name" || !this.take("(")) return this.formula.operand(token);
    const apply = entry(FUNCTIONS, token.text.toLowerCase());
    if (!apply)
      throw new FormulaError(
          `${token.text} is not a function; there are ${listed(Object.keys(FUNCTIONS))}`);
    const values = [this.choice()];
    while (apply.length !== 1 && this.take(",")) values.push(this.choice());
    return this.take(")") ? (cell) => apply(...values.map((value) => value(cell))) : this.fail();
  }
}

class Formula {
  /** @param {Cube} cube @param {string} text */
  constructor(cube, text) {
    if (text.length > LONGEST_FORMULA)
      throw new FormulaError(`a formula may have at most ${LONGEST_FORMULA} characters`);
    this.cube = cube;
    this.text = text;
    this.tokens = tokensOf(text);
    /** The cube's fields that it reads. */
    this.reads = this.tokens.flatMap((token) => this.fieldOf(token) ?? []);
    this.comparesAsStored = this.reads.some(
        (field) => cube.data.variables[field - cube.axes.length]?.encoding === "float32");
  }

  /** @param {Token | undefined} token */
  fieldOf(token) {
    if (token?.type !== "name") return undefined;
    return this.cube.fieldNamed(token.text) ?? this.cube.fieldNamed(token.text.toLowerCase());
  }

  /**
   * One of the sweep's fixed numbers.
   * @param {Token | undefined} token
   */
  constantOf(token) {
    const {resolved} = this.cube.data.provenance;
    const text = token?.type === "name"
        ? entry(resolved, token.text) ?? entry(resolved, token.text.toLowerCase())
        : "";
    const [number, unit = "", ...more] = (text || "none").split(" ");
    return more.length || Number.isNaN(Number(number)) ? undefined : {value: Number(number), unit};
  }

  /**
   * The token across a comparison from it.
   * @param {Token} token
   */
  opposite(token) {
    const i = this.tokens.indexOf(token);
    const side = [-1, 1].find(
        (step) => isSymbol(this.tokens[i + step], ...Object.keys(OPERATORS[COMPARISONS])));
    return side && this.tokens[i + 2 * side] || undefined;
  }

  /** @param {Token} token @returns {Reading} */
  operand(token) {
    const field = this.fieldOf(token);
    if (field === undefined) {
      const value = this.literal(token);
      return () => value;
    }
    const {name, kind, labels} = this.cube.fields[field];
    if (kind === "name" && !["name", "quoted"].includes(this.opposite(token)?.type ?? ""))
      throw new FormulaError(
          `${name} holds names; compare it with one, as in ${name} == "${labels.at(-1)}"`);
    const column = this.cube.column(field);
    return (cell) => column[cell];
  }

  /** @param {Token} token */
  literal(token) {
    const {type, text} = token;
    if (type === "number") return Number(text);
    const other = this.opposite(token);
    const field = this.cube.fields[this.fieldOf(other) ?? -1];
    if (field?.kind === "name") {
      const code = [text, text.trim().toLowerCase()]
                       .map((word, i) => field.labels.findIndex(
                                (label) => (i ? label.toLowerCase() : label) === word))
                       .find((place) => place >= 0);
      if (code !== undefined) return code;
      throw new FormulaError(`${field.name} is never ${text}; it is one of ${
          listed(field.labels.filter(Boolean).slice(0, 20))}`);
    }
    const truth = entry({true: 1, false: 0}, text.toLowerCase());
    if (truth !== undefined) return truth;
    if (type === "quoted") return this.quantity(text, field?.unit ?? this.constantOf(other)?.unit);
    const constant = this.constantOf(token);
    if (constant) return constant.value;
    throw new FormulaError(
        `${text} is unknown; "What each name means", at the end of this page, lists the names`);
  }

  /** @param {string} text @param {string | undefined} unit */
  quantity(text, unit) {
    if (unit === undefined) throw new FormulaError(`"${text}" must be compared with a name`);
    const [, number, symbol] = /^\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*(.*?)\s*$/i.exec(text) ?? [];
    const value = Number(number) *
        (symbol === "" || symbol === unit
             ? 1
             : factorOf(entry(this.cube.data.units, unit) ?? {}, symbol));
    if (Number.isNaN(value))
      throw new FormulaError(
          `"${text}" is not a number${unit && ` in ${unit}, or in a unit that converts to it`}`);
    return Number(value.toPrecision(12));
  }

  /** @param {Token[]} tokens */
  reading(tokens = this.tokens) {
    return new Parser(this, tokens).whole();
  }

  /**
   * All of which must hold.
   * @returns {Condition[]}
   */
  conditions() {
    if (this.tokens.length === 0) return [];
    this.reading();
    const ends = outermost(this.tokens, "||", "?").length ? [] : outermost(this.tokens, "&&");
    return [...ends, this.tokens.length].map(
        (end, i) => this.condition(this.tokens.slice(i ? ends[i - 1] + 1 : 0, end)));
  }

  /** @param {Token[]} tokens @returns {Condition} */
  condition(tokens) {
    const text = this.text.slice(tokens[0].from, tokens[tokens.length - 1].to);
    const whole = {text, value: this.reading(tokens)};
    const [at, ...more] = outermost(tokens, "||", "?", ...Object.keys(OPERATORS[COMPARISONS]));
    if (more.length || !isSymbol(tokens[at], "<", "<=", ">", ">=")) return whole;
    const sides = [tokens.slice(0, at), tokens.slice(at + 1)];
    const [left, right] = sides.map((side) => this.reading(side));
    const sign = tokens[at].text;
    const isBound = sides[1].every((token) => this.fieldOf(token) === undefined);
    return {
      ...whole,
      sides: sign[0] === "<" ? {lesser: left, greater: right} : {lesser: right, greater: left},
      bound: isBound
          ? {formula: sides[0].map((token) => token.text).join(""), sign, limit: right(0)}
          : undefined
    };
  }
}

/**
 * Any letter case will do where it leaves one meaning, but Gb is never taken for GB.
 * @param {Record<string, number>} factors
 * @param {string} symbol
 */
function factorOf(factors, symbol = "") {
  const lower = symbol.toLowerCase();
  const meanings = new Set(Object.keys(factors)
                               .filter((known) => known.toLowerCase() === lower)
                               .map((known) => factors[known]));
  const isClear = meanings.size === 1 && (symbol === lower || !symbol.endsWith("b"));
  return entry(factors, symbol) ?? (isClear ? [...meanings][0] : NaN);
}

/** @param {string} formula */
function compact(formula) {
  return formula.replace(/\s+/g, "");
}

/**
 * One formula that holds where all of these do.
 * @param {string[]} texts
 */
function allOf(texts) {
  const parts = texts.map((text) => text.trim()).filter(Boolean);
  return parts
      .map((text) => (parts.length > 1 && /\|\||\?|\bor\b/i.test(text) && !/^\([^()]*\)$/.test(text)
                          ? `(${text})`
                          : text))
      .join(" and ");
}
