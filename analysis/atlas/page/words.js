// Names and numbers as people read them. Whatever comes from a sweep reaches the page as text
// nodes, and reaches plotly.js escaped.

const ACRONYMS = /\b(gpu|wan|kv|ttft|tpot|mfu|tp|pp|ep|dp|cp|vpp|llm|hbm|nic|slo)(?=s?\b)/g;
const UNIT_ENDINGS = /(?<!_per)_(usd|ms|s|gb|bytes|j)(?=(_event|_error)?$)/;

/** @param {string} name */
function spaced(name) {
  return name.replaceAll("_", " ").replace(ACRONYMS, (word) => word.toUpperCase());
}

/**
 * "cost" for cost_usd.
 * @param {Field} field
 */
function nameOf(field) {
  const name = field.role === "best" ? field.name.slice("best_".length) : field.name;
  return spaced(field.unit || isError(field) ? name.replace(UNIT_ENDINGS, "") : name)
      .replace(/ event$/, " by events")
      .replace(/ per s\b/, " per second")
      .replace(/ len$/, " length");
}

/**
 * Unless the name says it already.
 * @param {Field} field
 */
function unitOf(field) {
  return /(_per_s|_days)\b|_per_s_/.test(field.name) ? "" : field.unit;
}

/**
 * With its unit, for an axis.
 * @param {Field} field
 */
function titleOf(field) {
  if (field.purpose === "throughput" && field.name.endsWith("_per_s"))
    return `Throughput (${field.unit})`;
  if (field.name.endsWith("_days"))
    return `${capitalised(nameOf(field).replace(/days$/, "time"))} (days)`;
  return capitalised(nameOf(field)) + (field.unit && ` (${field.unit})`);
}

/** @param {string} text */
function capitalised(text) {
  return text.replace(/^./, (letter) => letter.toUpperCase());
}

/** @param {number} value @param {number} digits */
function numberText(value, digits = 3) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size < 1e-4 && size > 0))
    return Number(value.toPrecision(digits)).toExponential();
  return value.toLocaleString(
      "en-US", {maximumSignificantDigits: digits, notation: size >= 1e6 ? "compact" : "standard"});
}

/** @param {number} share */
function percentText(share, digits = 2) {
  return `${numberText(100 * share, digits)}%`;
}

/**
 * Without its unit. Inputs keep more digits than results.
 * @param {Field} field
 * @param {number} value
 */
function bareText(field, value) {
  if (Number.isNaN(value)) return "none";
  if (field.kind === "name")
    return field.role === "outcome" ? spaced(field.labels[value]) : field.labels[value];
  if (field.kind === "boolean") return String(value !== 0);
  if (isError(field)) return `${value > 0 ? "+" : ""}${percentText(value)}`;
  if (field.name.endsWith("_attainment")) return percentText(value, 4);
  if (field.role === "metric") return numberText(value);
  return Number.isInteger(value) && Math.abs(value) < 1e6 ? value.toLocaleString("en-US")
                                                          : numberText(value, 4);
}

/** @param {Field} field @param {number} value */
function valueText(field, value) {
  const text = bareText(field, value);
  if (Number.isNaN(value)) return text;
  if (field.unit.startsWith("USD"))
    return `$${text.replace(/\.\d$/, "$&0")}${field.unit.slice("USD".length)}`;
  return `${text} ${unitOf(field)}`.replace(/ 1\/s$/, "/s").trim();
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * "a, b and c".
 * @param {string[]} items
 */
function listed(items) {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} and ${items.at(-1)}`;
}

/**
 * plotly.js reads tags and entities in its texts.
 * @param {string} text
 */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/**
 * @param {string} tag With an optional class, as in "p.lead".
 * @param {(Node | string)[]} children
 */
function element(tag, ...children) {
  const [name, className] = tag.split(".");
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string[][]} pairs */
function definitions(pairs) {
  return element("dl",
                 ...pairs.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
}

/** @param {string} summary @param {Node[]} children */
function folded(summary, ...children) {
  return element("details", element("summary", summary), ...children);
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
