// Ranges and ticks.

/** @param {number[]} values @returns {XY} */
function extentOf(values) {
  return values.reduce(
      ([low, high], value) =>
          (Number.isFinite(value) ? [Math.min(low, value), Math.max(high, value)] : [low, high]),
      /** @type {XY} */ ([Infinity, -Infinity]));
}

/**
 * For results: whether they span enough to need logarithms.
 * @param {number[]} values
 */
function spansDecades(values) {
  const [low, high] = extentOf(values);
  return low > 0 && high / low >= 5;
}

/**
 * For an axis: whether its values are spaced more evenly in logarithms.
 * @param {Axis} axis
 */
function isGeometric(axis) {
  const sorted = [...axis.values].sort((a, b) => a - b);
  if (!isNumber(axis) || !(sorted[0] > 0) || sorted.length < 3) return false;
  const widestGap = (/** @type {number[]} */ places) =>
      extentOf(places.slice(1).map((place, i) => place - places[i]))[1] /
      (places[places.length - 1] - places[0]);
  return widestGap(sorted.map(Math.log)) < 0.9 * widestGap(sorted);
}

/**
 * About `count` round numbers within a range.
 * @param {XY} range
 * @param {boolean} isLog
 * @param {number} count
 */
function roundNumbers([low, high], isLog, count) {
  if (!(high > low)) return Number.isFinite(low) ? [low] : [];
  const inside = (/** @type {number} */ value) => value >= low && value <= high;
  const tidy = (/** @type {number} */ value) => Number(value.toPrecision(10));
  if (isLog && high / low > 4) {
    const first = Math.floor(Math.log10(low));
    const decades = upTo(Math.ceil(Math.log10(high)) - first + 1).map((i) => 10 ** (first + i));
    const sets = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map(
        (steps) =>
            decades.flatMap((decade) => steps.map((step) => tidy(step * decade))).filter(inside));
    return sets.find((set) => set.length <= count) ??
        sets[3].filter((_, i) => i % Math.ceil(sets[3].length / count) === 0);
  }
  const decade = 10 ** Math.floor(Math.log10((high - low) / count));
  const step =
      decade * ([1, 2, 5].find((factor) => (high - low) / (factor * decade) <= count) ?? 10);
  return upTo(count + 1).map((i) => tidy((Math.ceil(low / step) + i) * step)).filter(inside);
}

/** @param {string} title @param {number[]} values @param {boolean} isLog @returns {PlotlyObject} */
function axisLayout(title, values, isLog, mostTicks = isNarrow() ? 5 : 9) {
  const [low, high] = extentOf(values);
  const ticks = roundNumbers(
      isLog ? [low / 1.1, high * 1.1] : [low - (high - low) / 20, high + (high - low) / 20], isLog,
      mostTicks);
  return {
    title: {text: plain(title), standoff: 10},
    type: isLog ? "log" : "linear",
    automargin: true,
    tickvals: ticks,
    ticktext: ticks.map((tick) => numberText(tick, 6)),
    ticks: "outside",
    tickcolor: INK,
    showline: true,
    linecolor: INK,
    gridcolor: "#e9ecf0",
    zeroline: false,
  };
}

/** @param {string} text @param {number} letters */
function shortened(text, letters) {
  return text.length > letters ? `${text.slice(0, letters - 1)}…` : text;
}

/**
 * A short axis is marked at its own values.
 * @param {Axis} axis
 * @returns {PlotlyObject}
 */
function cubeAxisLayout(axis) {
  const layout = axisLayout(titleOf(axis), axis.values, isGeometric(axis));
  if (isNumber(axis) && axis.values.length > (isNarrow() ? 6 : 12)) return layout;
  return {
    ...layout,
    hasNames: !isNumber(axis),
    tickvals: axis.values,
    ticktext:
        axis.values.map((value) => plain(shortened(bareText(axis, value), isNarrow() ? 14 : 80)))
  };
}

/**
 * As plotly.js takes it: in logarithms, on such an axis.
 * @param {XY} range
 * @param {boolean} isLog
 */
function paddedRange(range, isLog) {
  const [from, to] = isLog ? range.map(Math.log10) : range;
  const pad = (to - from || Math.abs(to) || 1) * 0.05;
  return [from - pad, to + pad];
}

/** @param {string} title @param {XY} range */
function paddedAxis(title, range) {
  return {
    ...axisLayout(title, range, spansDecades(range)),
    range: paddedRange(range, spansDecades(range))
  };
}

/**
 * At most `count` of the items, evenly spaced, with the first and the last.
 * @template Item
 * @param {Item[]} items
 * @param {number} count
 */
function evenly(items, count) {
  return items.length <= count
      ? items
      : upTo(count).map((i) => items[Math.round((i * (items.length - 1)) / (count - 1))]);
}

/** Whether figures have only a phone's width. */
function isNarrow() {
  return innerWidth < 600;
}

/**
 * Those of an axis that has been zoomed, as plotly.js takes a change of layout. Names keep theirs.
 * @param {string} name
 * @param {PlotlyObject} axis
 */
function ticksInView(name, {range, type, tickvals, hasNames}) {
  if (!tickvals || hasNames) return {};
  const isLog = type === "log";
  const ticks =
      roundNumbers(extentOf(isLog ? range.map((/** @type {number} */ end) => 10 ** end) : range),
                   isLog, isNarrow() ? 4 : 7);
  return {
    [`${name}.tickvals`]: ticks,
    [`${name}.ticktext`]: ticks.map((tick) => numberText(tick, 9))
  };
}
