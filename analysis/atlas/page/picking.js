// Finds what a mouse, a finger or the arrow keys point at in a figure. plotly.js answers a click
// with whatever it last hovered over, which may be a neighbour, so it is not asked.

const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1]
};
/** In pixels. */
const [STAR_RADIUS, REACH, LONGEST_TAP] = [9, 60, 8];

class Picker {
  /** @param {Figure} figure */
  constructor(figure) {
    this.figure = figure;
    /** @type {{mark: Mark, at: XY}[] | undefined} */
    this.placed = undefined;
    /** @type {Mark | undefined} */
    this.chosen = undefined;
    this.ring = element("div.ring");
    this.ring.hidden = true;
    this.panel = element("div.chosen");
    this.panel.setAttribute("aria-live", "polite");

    const {frame} = figure;
    // plotly.js would take a swipe for a zoom, and the page would not scroll.
    frame.addEventListener("touchstart", (event) => event.stopPropagation(),
                           {capture: true, passive: true});
    frame.addEventListener("pointermove",
                           (event) => event.pointerType === "mouse" && this.hover(event));
    frame.addEventListener("pointerleave", () => showTooltip([]));
    /** @type {PointerEvent | undefined} */
    let down;
    frame.addEventListener("pointerdown", (event) => (down = event), true);
    addEventListener("pointerup", (up) => {
      if (down && Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < LONGEST_TAP)
        this.choose(this.under(down));
      down = undefined;
    }, true);
    frame.addEventListener("pointercancel", () => (down = undefined));
    frame.addEventListener("keydown", (event) => this.press(event));
  }

  /** After the figure's marks or its scales have changed. */
  forget() {
    this.placed = undefined;
    this.choose(undefined);
  }

  /** Those that are in view, in pixels from the figure's corner. */
  get marks() {
    const scales = /** @type {any} */ (this.figure.plot)._fullLayout;
    const pixel = (/** @type {PlotlyObject} */ axis, /** @type {number} */ value) => {
      const along = axis.d2p(value);
      return along >= -1 && along <= axis._length + 1 ? axis._offset + along : NaN;
    };
    return (this.placed ??=
                this.figure.marks()
                    .map((mark) => {
                      const {x, y, panel = ""} = mark;
                      const at = [
                        pixel(scales[`xaxis${panel}`], x),
                        y === undefined ? scales._size.t : pixel(scales[`yaxis${panel}`], y)
                      ];
                      return {mark, at: /** @type {XY} */ (at)};
                    })
                    .filter(({at}) => !Number.isNaN(at[0] + at[1])));
  }

  /**
   * @param {(at: XY, mark: Mark) => number} distanceTo Infinite for one that is out of the
   *     question.
   */
  nearest(distanceTo) {
    let [best, least] = [/** @type {Mark | undefined} */ (undefined), Infinity];
    for (const {mark, at} of this.marks) {
      const distance = distanceTo(at, mark);
      if (distance < least) [best, least] = [mark, distance];
    }
    return best;
  }

  /** @param {PointerEvent} event */
  under({clientX, clientY}) {
    const {left, top} = this.figure.plot.getBoundingClientRect();
    const {l, t, w, h} = /** @type {any} */ (this.figure.plot)._fullLayout._size;
    const [x, y] = [clientX - left, clientY - top];
    if (x < l || x > l + w || y < t || y > t + h) return undefined;
    return this.nearest(([markX, markY], mark) => {
      const distance = Math.hypot(markX - x, mark.y === undefined ? 0 : markY - y);
      if (mark.isStar && distance < STAR_RADIUS) return -1;
      return distance < REACH || this.figure.isFilled ? distance : Infinity;
    });
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const mark = event.buttons ? undefined : this.under(event);
    const {view} = this.figure;
    showTooltip(
        mark?.describe?.() ?? (mark?.cell === undefined ? [] : describePlan(view, mark.cell)),
        [event.clientX, event.clientY - 20]);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = entry(ARROWS, event.key);
    if (event.key === "Escape") return this.figure.redraw();
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    const from = this.marks.find(({mark}) => mark === this.chosen)?.at;
    if (!from || !step)
      return this.choose(this.chosen ?? this.nearest((at, {isStar}) => (isStar ? -1 : at[0])));
    this.choose(this.nearest(([x, y]) => {
      const ahead = (x - from[0]) * step[0] + (y - from[1]) * step[1];
      const aside = Math.abs((x - from[0]) * step[1] + (y - from[1]) * step[0]);
      return ahead > 0.01 ? ahead + 3 * aside : Infinity;
    }) ?? this.chosen);
  }

  /** @param {Mark | undefined} mark */
  choose(mark) {
    this.chosen = mark;
    const at = mark && this.marks.find((one) => one.mark === mark)?.at;
    this.ring.hidden = !at;
    if (at) Object.assign(this.ring.style, {left: `${at[0]}px`, top: `${at[1]}px`});
    const {view, id} = this.figure;
    refill(this.panel,
           ...(mark?.describe?.() ??
               (mark?.cell === undefined ? [] : describeChosen(view, mark.cell, id))));
  }
}
