// A plot with a caption, buttons to save it, and the plan that the reader has pointed at; and the
// style that all plots share.

const INK = "#1c2430";
/**
 * Okabe and Ito's colours, then some of Tol's: apart under the common kinds of colour blindness.
 */
const COLOURS = [
  "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#332288", "#882255",
  "#999933", "#44aa99"
];
const LEGEND = {
  orientation: "h",
  x: 0,
  y: 1.01,
  yanchor: "bottom",
  traceorder: "normal",
  itemclick: false,
  itemdoubleclick: false
};
/** In pixels, for paper of A4 or letter size. */
const PRINTED_WIDTH = 700;
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x"];

/** @param {Cube} cube @param {number} bottleneck */
function styleOf(cube, bottleneck) {
  const place = Math.max(0, cube.bottlenecks.indexOf(bottleneck));
  return {color: COLOURS[place % COLOURS.length], symbol: SYMBOLS[place % SYMBOLS.length]};
}

/** @param {Cube} cube @param {number} code */
function bottleneckName(cube, code) {
  return code > 0 ? paceSetterText(cube.fields[cube.bottleneck].labels[code]) : "feasible";
}

/** @param {number} x @param {number} y @returns {PlotlyObject} */
function winnerTrace(x, y) {
  return {
    name: "recommended",
    x: [x],
    y: [y],
    mode: "markers",
    marker: {symbol: "star", size: 19, color: "#fff", line: {color: INK, width: 1.8}}
  };
}

/** @param {string} text @param {number} letters */
function wrapped(text, letters) {
  return text.match(new RegExp(`\\S.{0,${letters}}(?=\\s|$)|\\S{${letters}}`, "g")) ?? [];
}

class Figure {
  /** @param {View} view @param {string} id @param {number} height */
  constructor(view, id, height) {
    this.view = view;
    this.id = id;
    this.height = height;
    this.plot = Object.assign(element("div"), {id: `${id}-plot`});
    this.frame = Object.assign(element("div.plot", this.plot), {tabIndex: 0, id: `${id}-frame`});
    this.frame.setAttribute("role", "group");
    /** Whether every point of it belongs to some mark. */
    this.isFilled = false;
    /** @type {() => Mark[]} */
    this.marks = () => [];
    /** @type {{data: PlotlyObject[], layout: PlotlyObject} | undefined} */
    this.drawn = undefined;
    this.picker = new Picker(this);
    this.frame.append(this.picker.ring);
    this.words = element("span");
    const hint =
        element("span.hint", " Point, tap or use the arrow keys to see the figures.",
                element("span.mouse", " Drag to zoom; double-click or press Escape to go back."));
    const buttons =
        ["png", "svg"].map((format) => button(`Save ${format.toUpperCase()}`,
                                              () => this.save(format), `${id}-${format}`));
    this.box = element("figure", this.frame,
                       element("figcaption", element("p.caption", this.words, hint), ...buttons),
                       this.picker.panel);
    addEventListener("beforeprint", () => this.redraw(PRINTED_WIDTH));
    addEventListener("afterprint", () => this.redraw());
  }

  /**
   * @param {PlotlyObject[]} traces
   * @param {PlotlyObject} layout
   * @param {() => Mark[]} marks
   * @param {string[]} sentences
   */
  draw(traces, layout, marks, sentences) {
    const isFirst = !this.drawn;
    this.marks = marks;
    this.words.textContent = sentences.filter(Boolean).join(" ");
    this.frame.setAttribute("aria-label", `${this.title}. ${this.words.textContent}`);
    this.drawn = {
      data: traces.map((trace) => ({hoverinfo: "skip", ...trace})),
      layout: {
        height: this.height,
        margin: {l: isNarrow() ? 50 : 70, r: 20, t: 10, b: 60},
        hovermode: false,
        showlegend: true,
        font: {
          family: getComputedStyle(document.body).fontFamily,
          size: isNarrow() ? 11 : 13,
          color: INK
        },
        legend: LEGEND,
        ...layout
      }
    };
    if (isFirst) {
      this.redraw();
      this.listen();
    } else if (this.frame.ariaBusy !== "true") {
      // Drawing takes most of a change's time, so the decision is painted first.
      this.frame.ariaBusy = "true";
      requestAnimationFrame(() => setTimeout(() => this.redraw()));
    }
  }

  get title() {
    return byId(this.id).querySelector("h2")?.textContent ?? "";
  }

  /** Without any zoom. plotly.js writes into the layout that it is given, so it gets a copy. */
  redraw(width = this.frame.clientWidth) {
    this.frame.ariaBusy = "false";
    if (!this.drawn || width === 0) return;
    Plotly.react(this.plot, this.drawn.data, {...structuredClone(this.drawn.layout), width},
                 {displayModeBar: false, doubleClick: false, showTips: false});
    this.picker.forget();
  }

  listen() {
    const plot = /** @type {any} */ (this.plot);
    plot.on("plotly_doubleclick", () => setTimeout(() => this.redraw()));
    plot.on("plotly_relayout", (/** @type {PlotlyObject} */ changes) => {
      const zoomed =
          Object.keys(changes).flatMap((key) => /^([xy]axis\d*)\.range/.exec(key)?.[1] ?? []);
      if (zoomed.length === 0) return;
      Plotly
          .relayout(
              plot,
              Object.assign({}, ...zoomed.map((name) => ticksInView(name, plot.layout[name]))))
          .then(() => this.picker.forget());
    });
  }

  /**
   * With the page's title above it and its caption below, so that it can stand alone.
   * @param {string} format
   */
  async save(format) {
    const {data, layout} = /** @type {any} */ (this.plot);
    const lines = wrapped(this.words.textContent ?? "", 140).map(plain);
    const [above, below] = [110, 70 + 17 * lines.length];
    const height = this.height + above + below - 70;
    const caption = {
      text: lines.join("<br>"),
      xref: "paper",
      yref: "paper",
      x: 0,
      y: 0,
      yshift: -62,
      xanchor: "left",
      yanchor: "top",
      align: "left",
      showarrow: false,
      font: {size: 12}
    };
    const whole = {
      ...structuredClone(layout),
      title: {
        text: plain(shortened(`${document.title}: ${this.title}`, 110)),
        x: 0.01,
        y: 1 - 14 / height,
        yanchor: "top"
      },
      margin: {l: 70, r: 20, t: above, b: below},
      annotations: [...(layout.annotations ?? []), caption]
    };
    download(`${this.id}.${format}`,
             await Plotly.toImage({data, layout: whole},
                                  {format, width: 1000, height, scale: format === "png" ? 3 : 1}));
  }
}
