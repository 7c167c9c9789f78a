// The small pieces that the page is built of. Whatever comes from a sweep enters as a text node.

/**
 * @param {string} tag With optional classes, as in "p.lead".
 * @param {Content[]} children
 */
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Content[][]} pairs */
function definitions(pairs) {
  return element("dl",
                 ...pairs.flatMap(([name, text]) => [element("dt", name), element("dd", text)]));
}

/** @param {string} summary @param {Node[]} children */
function folded(summary, ...children) {
  return element("details", element("summary", summary), ...children);
}

/** @param {string} text @param {() => void} onPress @param {string} [id] */
function button(text, onPress, id) {
  const made = Object.assign(element("button", text), {type: "button"}, id ? {id} : {});
  made.addEventListener("click", onPress);
  return made;
}

/**
 * A command, with a button that copies it.
 * @param {HTMLElement} pre
 */
function copyable(pre) {
  const copy = button("Copy", () => {
    getSelection()?.selectAllChildren(pre);
    // Where a browser keeps its clipboard to itself, the text is at least selected.
    navigator.clipboard?.writeText(pre.textContent ?? "").then(() => {
      copy.textContent = "Copied";
      setTimeout(() => (copy.textContent = "Copy"), 1500);
    }, () => {});
  });
  return element("div.command", pre, copy);
}

/** @param {string} name @param {string} url */
function download(name, url) {
  Object.assign(document.createElement("a"), {download: name, href: url}).click();
}

/**
 * Replaces what is in it. The keyboard's place survives if the new content has the same id.
 * @param {HTMLElement} box
 * @param {Content[]} children
 */
function refill(box, ...children) {
  const focused = box.contains(document.activeElement) ? document.activeElement?.id : "";
  box.replaceChildren(...children);
  if (focused) document.getElementById(focused)?.focus({preventScroll: true});
}

/**
 * Beside a point of the window, or nowhere if there is nothing to show.
 * @param {Content[]} children
 * @param {XY} at
 */
function showTooltip(children, [x, y] = [0, 0]) {
  const tooltip = byId("tooltip");
  tooltip.hidden = children.length === 0;
  tooltip.replaceChildren(...children);
  if (tooltip.hidden) return;
  tooltip.style.left = "0";
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  tooltip.style.left = `${Math.max(0, x + 18 + width < innerWidth ? x + 18 : x - 18 - width)}px`;
  tooltip.style.top = `${Math.max(0, Math.min(y, innerHeight - height - 8))}px`;
}

/**
 * Has it show its meaning on hover and on focus.
 * @param {HTMLElement} target
 * @param {() => string} meaning
 */
function explain(target, meaning) {
  const show = () => {
    const {left, bottom} = target.getBoundingClientRect();
    if (meaning()) showTooltip([meaning()], [Math.max(0, left - 18), bottom + 4]);
  };
  target.setAttribute("aria-describedby", "tooltip");
  for (const event of ["mouseenter", "focus"]) target.addEventListener(event, show);
  for (const event of ["mouseleave", "blur"]) target.addEventListener(event, () => showTooltip([]));
  return target;
}

/** @param {string} text @param {string | undefined} meaning @returns {Content} */
function term(text, meaning) {
  if (!meaning) return text;
  return explain(Object.assign(element("span.term", text), {tabIndex: 0}), () => meaning);
}
