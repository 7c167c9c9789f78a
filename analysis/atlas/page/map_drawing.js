// The regions, shades, lines and labels of a map.

const LETTER_WIDTH = 8;
const GREYS = ["#dcdfe3", "#b9bec6", "#eceef0", "#999fa8", "#caced4"];
/** Darker is more, in any colour vision, and never so dark as to hide a line. */
const SHADES = ["#ffffd9", "#d6efb3", "#8fd3ba", "#45b4c4", "#2b83ba"];
/** Blue is too low and orange too high. */
const ERROR_SHADES = ["#2b83ba", "#abd9e9", "#ffffff", "#fdc980", "#e66101"];
/** So that a map of tiny errors is pale. */
const LEAST_ERROR_SHOWN = 0.02;

/** One axis of the map, in ascending order. */
class MapAxis {
  /** @param {Axis} axis */
  constructor(axis) {
    this.axis = axis;
    this.isLog = isGeometric(axis);
    this.order = upTo(axis.values.length).sort((a, b) => axis.values[a] - axis.values[b]);
    this.places = this.order.map((i) => (this.isLog ? Math.log10(axis.values[i]) : axis.values[i]));
    this.range = [this.place(-0.5), this.place(this.order.length - 0.5)];
  }

  /**
   * Where a grid coordinate lies, as plotly.js takes ranges and annotations.
   * @param {number} index
   */
  place(index) {
    const below = Math.min(Math.max(Math.floor(index), 0), this.places.length - 2);
    return this.places[below] + (index - below) * (this.places[below + 1] - this.places[below]);
  }

  /** @param {number} index */
  value(index) {
    return this.isLog ? 10 ** this.place(index) : this.place(index);
  }

  /**
   * How far along the axis it is, from 0 to 1.
   * @param {number} index
   */
  share(index) {
    return (this.place(index) - this.range[0]) / (this.range[1] - this.range[0]);
  }

  /** On a logarithmic axis, a heatmap that is given only centres drops cells. */
  edges() {
    return upTo(this.order.length + 1).map((i) => this.value(i - 0.5));
  }

  layout() {
    return {...cubeAxisLayout(this.axis), range: this.range, showgrid: false, mirror: true};
  }
}

/** @param {string} colour */
function tinted(colour) {
  return `rgb(${
          [1, 3, 5].map(
              (at) => Math.round(0.5 * parseInt(colour.slice(at, at + 2), 16) + 0.5 * 255))})`;
}

/**
 * Round numbers over the whole range, and a few more where most of the map lies between two of
 * them.
 * @param {number[]} values
 */
function levelsFor(values) {
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  const levels = roundNumbers(extentOf(sorted), sorted[0] > 0, 10);
  const finer = [-Infinity, ...levels].flatMap((from, i) => {
    const band = sorted.filter((value) => value > from && value < (levels[i] ?? Infinity));
    if (band.length < sorted.length / 3) return [];
    const [low, high] = [0.25, 0.9].map((share) => band[Math.floor(share * band.length)]);
    return high - low > 0.02 * Math.abs(high) ? roundNumbers([low, high], false, 3) : [];
  });
  return [...levels, ...finer];
}

/** The traces and labels of one drawing of the map. */
class MapDrawing {
  /**
   * @param {View} view
   * @param {MapAxis[]} axes Across and up.
   * @param {number[][]} cells
   * @param {XY} size About that of the plot, in pixels.
   */
  constructor(view, [x, y], cells, size) {
    this.view = view;
    this.cube = view.cube;
    this.size = size;
    this.x = x;
    this.y = y;
    this.cells = cells;
    /** @type {PlotlyObject[]} */
    this.traces = [];
    /** @type {PlotlyObject[]} */
    this.annotations = [];
    this.space = new LabelSpace();
  }

  /** @param {(cell: number) => number} valueOf */
  grid(valueOf) {
    return this.cells.map((row) => row.map(valueOf));
  }

  /** @param {number[][]} z @param {PlotlyObject} style */
  addHeatmap(z, style) {
    this.traces.push(
        {type: "heatmap", x: this.x.edges(), y: this.y.edges(), z, showscale: false, ...style});
  }

  /** @param {XY[][]} segments @param {PlotlyObject} style */
  addLines(segments, style) {
    const along = (/** @type {MapAxis} */ axis, /** @type {number} */ k) =>
        segments.flatMap((ends) => [...ends.map((end) => axis.value(end[k])), null]);
    this.traces.push(
        {x: along(this.x, 0), y: along(this.y, 1), mode: "lines", showlegend: false, ...style});
  }

  /** @param {string} name @param {PlotlyObject} marker */
  addKey(name, marker) {
    this.traces.push({
      name: plain(shortened(name, Math.floor(this.size[0] / 6))),
      x: [null],
      y: [null],
      mode: "markers",
      marker: {symbol: "square", size: 14, line: {color: INK, width: 0.6}, ...marker}
    });
  }

  /**
   * At the first of the places with room, if any.
   * @param {string} text
   * @param {XY[]} places
   * @param {PlotlyObject} style
   */
  addLabel(text, places, style) {
    const width = LETTER_WIDTH * text.length;
    const pixels = (/** @type {XY} */[i, j]) =>
        /** @type {XY} */ ([this.x.share(i) * this.size[0], this.y.share(j) * this.size[1]]);
    const inside = places.filter((place) => Math.abs(pixels(place)[0] - this.size[0] / 2) <
                                     (this.size[0] - width) / 2);
    const at = inside[this.space.claim(inside.map(pixels), width)];
    if (at && text)
      this.annotations.push({
        text: plain(text),
        x: this.x.place(at[0]),
        y: this.y.place(at[1]),
        showarrow: false,
        ...style
      });
  }

  /**
   * Colours by a category, or else leaves the feasible cells to `addShades`.
   * @param {number} field
   */
  addRegions(field) {
    const {cube} = this;
    const isShaded = cube.fields[field].role === "metric";
    /** @type {Map<string, {colour: string, label: string, name: string}>} */
    const regions = new Map();
    const keys = this.cells.map((row) => row.map((cell) => {
      const status = cube.value(cell, cube.status);
      const code =
          cube.value(cell, status === OK ? (isShaded ? cube.bottleneck : field) : cube.reason);
      const key = `${status} ${code}`;
      if (!regions.has(key))
        regions.set(key, this.regionOf(status, code, isShaded ? cube.bottleneck : field));
      return key;
    }));
    const sorted = [...regions.keys()].sort((a, b) => a.localeCompare(b, "en", {numeric: true}));
    const codes = keys.map((row) => row.map((key) => sorted.indexOf(key)));
    const styles = sorted.map((key, i) => {
      const region = /** @type {NonNullable<ReturnType<typeof regions.get>>} */ (regions.get(key));
      return {
        ...region,
        colour: region.colour ||
            (key.startsWith(`${OK} `) ? tinted(COLOURS[i % COLOURS.length])
                                      : GREYS[i % GREYS.length]),
        isOk: key.startsWith(`${OK} `)
      };
    });

    this.addHeatmap(codes, {
      name: "regions",
      meta: styles.map(({name}) => name),
      zmin: -0.5,
      zmax: styles.length - 0.5,
      colorscale: styles.flatMap(
          ({colour}, i) => [[i / styles.length, colour], [(i + 1) / styles.length, colour]])
    });
    if (isShaded) this.addShades(field);
    this.addVeil();
    this.addLines(boundariesOf(codes), {name: "boundaries", line: {color: INK, width: 1.5}});
    styles.slice(0, 2 * COLOURS.length).forEach(({name, label, colour, isOk}, code) => {
      if (!(isShaded && isOk)) this.addKey(name, {color: colour});
      const {at, width, height} = roomiestPlace(codes, code);
      const span =
          (/** @type {MapAxis} */ axis, /** @type {number} */ k, /** @type {number} */ size) =>
              (axis.share(at[k] + size / 2) - axis.share(at[k] - size / 2)) * this.size[k];
      if (span(this.x, 0, width) < LETTER_WIDTH * label.length || span(this.y, 1, height) < 16)
        return;
      const places = [0, 0.3, -0.3].map(
          (shift) => /** @type {XY} */ ([at[0] + shift * width / 2, at[1] + shift * height]));
      this.addLabel(label, places,
                    {font: {size: 14}, bgcolor: isShaded && isOk ? "#ffffffd0" : colour});
    });
  }

  /** @param {number} status @param {number} code @param {number} field */
  regionOf(status, code, field) {
    const {cube} = this;
    if (status === INFEASIBLE) {
      const label = cube.fields[cube.reason].labels[code].replace(/^(where|require|derived):/, "");
      const reason =
          label.includes("meets_targets") ? "misses its targets" : inPlainWords(cube, label);
      return {
        colour: "",
        label: `cannot run: ${reason}`,
        name: `cannot run: ${inPlainWords(cube, cube.data.reasons[code])}`
      };
    }
    if (status !== OK)
      return {
        colour: status === FAILED ? "#5b616b" : "#ece4f3",
        label: cube.fields[cube.status].labels[status],
        name: cube.fields[cube.status].labels[status]
      };
    const text = valueText(cube.fields[field], code);
    const name = field === cube.bottleneck ? bottleneckName(cube, code)
                                           : `${nameOf(cube.fields[field])} ${text}`;
    return {
      colour: field === cube.bottleneck ? tinted(styleOf(cube, code).color) : "",
      label: name,
      name
    };
  }

  /** @param {number} field */
  addShades(field) {
    const values = this.grid((cell) => this.cube.value(cell, field));
    const isSigned = isError(this.cube.fields[field]);
    const isLog = !isSigned && spansDecades(values.flat());
    const extent = extentOf(values.flat());
    const reach = Math.max(LEAST_ERROR_SHOWN, ...extent.map(Math.abs).filter(Number.isFinite));
    const ticks = roundNumbers(isSigned ? [-reach, reach] : extent, isLog, 7);
    const shades = isSigned ? ERROR_SHADES : SHADES;
    this.addHeatmap(isLog ? values.map((row) => row.map(Math.log10)) : values, {
      name: "shades",
      customdata: values,
      colorscale: shades.map((colour, i) => [i / (shades.length - 1), colour]),
      ...(isSigned ? {zmin: -reach, zmax: reach} : {}),
      showscale: true,
      colorbar: {
        title: {text: plain(titleOf(this.cube.fields[field])), side: "right"},
        thickness: 14,
        outlinewidth: 0,
        tickvals: isLog ? ticks.map(Math.log10) : ticks,
        ticktext: ticks.map(
            (tick) => (isSigned ? bareText(this.cube.fields[field], tick) : numberText(tick, 6)))
      }
    });
  }

  /** Pales the cells that run but miss a condition. */
  addVeil() {
    const missing = this.grid((cell) => (tierOf(this.view, cell) === 1 ? 1 : NaN));
    if (!missing.flat().includes(1)) return;
    this.addHeatmap(missing, {name: "veil", colorscale: [[0, "#fff"], [1, "#fff"]], opacity: 0.55});
    this.addKey(`paler: does not meet ${listed(this.view.question.limitsInWords(), "or")}`,
                {color: "#f4f6f8"});
  }

  /** @param {number} field */
  addContours(field) {
    const values = this.grid((cell) => this.cube.value(cell, field));
    const scale =
        extentOf(values.flat())[0] > 0 ? Math.log : (/** @type {number} */ value) => value;
    const heights = values.map((row) => row.map((value) => scale(value)));
    const line = {color: INK, width: 0.9};
    for (const level of evenly(levelsFor(values.flat()), isNarrow() ? 5 : 12)) {
      const segments = contourOf(heights, scale(level));
      this.addLines(segments, {name: "contour", meta: level, line, opacity: 0.6});
      const middles =
          segments.map(([a, b]) => /** @type {XY} */ ([(a[0] + b[0]) / 2, (a[1] + b[1]) / 2]));
      const offCentre = (/** @type {XY} */[i, j]) =>
          Math.hypot(this.x.share(i) - 0.5, this.y.share(j) - 0.4);
      this.addLabel(briefText(this.cube.fields[field], level),
                    middles.sort((a, b) => offCentre(a) - offCentre(b)),
                    {font: {size: 11}, bgcolor: "#ffffffd8", borderpad: 1});
    }
    this.traces.push({
      name: plain(`equal ${nameOf(this.cube.fields[field])}`),
      x: [null],
      y: [null],
      mode: "lines",
      line,
      opacity: 0.6
    });
  }

  /**
   * Names a boundary, beside the place where a line of the grid crosses it.
   * @param {string} text
   * @param {XY} at
   */
  addBoundaryLabel(text, [i, j]) {
    const places = [0, 0.4, -0.4].map(
        (shift) => /** @type {XY} */ (Number.isInteger(j) ? [i, j + shift] : [i + shift, j]));
    this.addLabel(text, places, {bgcolor: INK, font: {size: 12, color: "#fff"}, borderpad: 2});
  }
}
