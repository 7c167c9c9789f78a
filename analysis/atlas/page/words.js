// Names and numbers as people read them. Whatever comes from a sweep reaches plotly.js escaped.

const ACRONYMS = /\b(gpu|wan|kv|ttft|tpot|mfu|tp|pp|ep|dp|cp|vpp|llm|hbm|nic|slo)(?=s?\b)/g;
const UNIT_ENDINGS = /(?<!_per)_(usd|ms|s|gb|bytes|j)(?=(_event|_error)?$)/;
/** @type {Texts} */
const PLAIN_NAMES = {
  wall_days: "duration",
  power_mw: "power",
  energy_mwh: "energy",
  wan_bandwidth: "bandwidth between islands",
  ttft_mean_ms: "mean time to the first token",
  ttft_p99_ms: "time to the first token (p99)",
  tpot_mean_ms: "mean time per token",
  tpot_p99_ms: "time per token (p99)",
  ttft_slo: "target for the first token",
  tpot_slo: "target per token",
  slo_attainment: "share within the targets"
};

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
  return entry(PLAIN_NAMES, name) ??
      spaced(field.unit || isError(field) ? name.replace(UNIT_ENDINGS, "") : name)
          .replace(/ event$/, " by events")
          .replace(/ per s\b/, " per second")
          .replace(/ len$/, " length");
}

/**
 * Unless the name says it already.
 * @param {Field} field
 */
function unitOf(field) {
  return /_per_s(\b|_)/.test(field.name) ? "" : longUnitOf(field);
}

/** @param {Field} field */
function longUnitOf({name, unit}) {
  return entry({
           cost_per_month_usd: "USD a month",
           cost_per_day_usd: "USD a day",
           cost_per_million_tokens_usd: "USD for a million tokens"
         },
               name) ??
      (unit === "d" ? "days" : unit);
}

/**
 * With its unit, for an axis.
 * @param {Field} field
 */
function titleOf(field) {
  if (field.purpose === "throughput" && field.name.endsWith("_per_s"))
    return `Throughput (${field.unit})`;
  return capitalised(nameOf(field)) +
      (field.unit && ` (${field.unit === "d" ? "days" : field.unit})`);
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
 * Without its unit.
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
  // Near plans must not seem to cost the same.
  if (field.unit.startsWith("USD") && value >= 1000 && value < 1e15)
    return Math.round(value).toLocaleString("en-US");
  if (field.role === "metric") return numberText(value, field.unit.startsWith("USD") ? 5 : 4);
  return Number.isInteger(value) && Math.abs(value) < 1e6 ? value.toLocaleString("en-US")
                                                          : numberText(value, 4);
}

/** @param {Field} field @param {number} value */
function valueText(field, value) {
  const text = bareText(field, value);
  if (Number.isNaN(value)) return text;
  if (field.unit.startsWith("USD"))
    return `$${text.replace(/\.\d$/, "$&0")}${field.unit.slice("USD".length)}`;
  return `${text} ${unitOf(field)}`.replace(/ 1\/s$/, "/s").replace(/^1 days$/, "1 day").trim();
}

/**
 * "$2M", where there is little room.
 * @param {Field} field
 * @param {number} value
 */
function briefText(field, value) {
  return field.unit === "USD" ? `$${numberText(value)}` : valueText(field, value);
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * "a, b and c".
 * @param {string[]} items
 */
function listed(items, word = "and") {
  return items.length < 2 ? items.join("")
                          : `${items.slice(0, -1).join(", ")} ${word} ${items.at(-1)}`;
}

/**
 * plotly.js reads tags and entities in its texts.
 * @param {string} text
 */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/**
 * As one word of a shell's command line.
 * @param {string} text
 */
function shellWord(text) {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * Only what the table itself has, whatever a user has named a thing.
 * @template Value
 * @param {Record<string, Value>} table
 * @param {string | undefined} key
 */
function entry(table, key) {
  return key !== undefined && Object.hasOwn(table, key) ? table[key] : undefined;
}
