// The view lives in the address, as in #where=...&map-across=2, so that Back, a reload and a mailed
// link all show it again. What the address does not say is as the page opens.

class Address {
  /** @param {(changed: string[]) => void} onChange */
  constructor(onChange) {
    /** @type {Map<string, string>} */
    this.values = new Map();
    this.onChange = onChange;
    this.read();
    addEventListener("hashchange", () => this.follow());
  }

  read() {
    // A formula that was typed into the address may have && in it.
    const pairs = location.hash.slice(1).split(/(?<!&)&(?=[\w%-]+=(?!=))/);
    this.values =
        new Map(pairs.flatMap((pair) => [...new URLSearchParams(pair.replaceAll("&", "%26"))]));
  }

  follow() {
    const before = this.values;
    this.read();
    const changed = [...new Set([...before.keys(), ...this.values.keys()])].filter(
        (key) => before.get(key) !== this.values.get(key));
    if (changed.length) this.onChange(changed);
  }

  /** @param {string} key */
  get(key) {
    return this.values.get(key);
  }

  /** @param {string} key */
  number(key) {
    const value = parseFloat(this.get(key) ?? "");
    return Number.isInteger(value) ? value : undefined;
  }

  /**
   * @param {Record<string, string | number | undefined>} changes
   * @param {boolean} isSameStep Whether Back should pass over the view before this one.
   */
  set(changes, isSameStep = false) {
    const hash = Object.entries({...Object.fromEntries(this.values), ...changes})
                     .flatMap(([key, value]) => value === undefined
                                  ? []
                                  : [[key, value].map(encodeURIComponent).join("=")])
                     .join("&");
    if (hash === location.hash.slice(1)) return;
    history[isSameStep ? "replaceState" : "pushState"](null, "", `#${hash}`);
    this.follow();
  }
}
