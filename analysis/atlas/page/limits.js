// The reader's limits: a field for each of the usual ones, and one for any other condition. All of
// them together are the address's `where`.

/**
 * As people type an amount: "2M", "$1,500,000", "30". NaN for anything else.
 * @param {string} text
 */
function amountIn(text) {
  const [, digits, suffix] =
      /^\$?\s*(\d{1,3}(?:,\d{3})+(?:\.\d*)?|[\d.]+(?:e[-+]?\d+)?)\s*([kmb]?)$/i.exec(text.trim()) ??
      [];
  const factor = entry({k: 1e3, m: 1e6, b: 1e9}, suffix?.toLowerCase()) ?? 1;
  return /^0+,/.test(digits)
      ? NaN
      : Number((Number(digits?.replaceAll(",", "")) * factor).toPrecision(15));
}

/** @param {string} id @param {Content[]} label @param {string} placeholder */
function textField(id, label, placeholder) {
  const input =
      Object.assign(document.createElement("input"),
                    {type: "text", id, placeholder, autocomplete: "off", spellcheck: false});
  return {input, box: element("label", element("span", ...label), input)};
}

class LimitsForm {
  /** @param {View} view */
  constructor(view) {
    const {cube} = view;
    this.view = view;
    this.fields = cube.data.limits.map((limit) => {
      const field = cube.fields[cube.fieldNamed(limit.formula) ?? -1];
      const unit = field ? longUnitOf(field) : limit.unit;
      const {input, box} = textField(`limit-${limit.id}`, [limit.label, unit && ` (${unit})`],
                                     limit.formula ? "no limit" : "not in this cube");
      input.disabled = !limit.formula;
      explain(limit.formula ? input : box,
              () => limit.formula ? `The most that ${limit.formula} may be. ${field?.meaning ?? ""}`
                                  : `Add ${limit.missing} to the sweep's store, and run it again.`);
      return {limit, input, box};
    });
    this.other = textField("limit-where", ["Any other condition"], `such as ${this.example()}`);
    this.other.input.autocapitalize = "off";
    this.other.box.classList.add("wide");
    this.goal =
        new Menu(view, "goal", "Choose by", [[-1, "the page's own rule"], ...goalChoices(cube)]);
    this.notice = element("p.notice");
    this.notice.setAttribute("role", "alert");
    /** The field that made the last step in the history, so that each key does not make another. */
    this.typing = "";

    const form = byId("limits");
    form.append(element("div.controls", ...this.fields.map(({box}) => box)),
                element("div.controls", this.other.box, this.goal.box), this.notice);
    form.addEventListener("submit", (event) => event.preventDefault());
    for (const {input} of [...this.fields, this.other]) {
      input.addEventListener("input", () => this.apply(input.id));
      input.addEventListener("change", () => (this.typing = ""));
    }
    view.follow("goal", () => this.show());
  }

  example() {
    const {axes, varied, fields, metrics, data} = this.view.cube;
    const axis =
        axes[varied.find((one) => isNumber(axes[one]) && !data.circumstances.includes(one)) ?? -1];
    return axis ? `${axis.name} <= ${axis.values[axis.values.length >> 1]}`
                : `${fields[metrics[0]]?.name} > 0`;
  }

  /** What is no amount goes into the formula as it is, and is refused there. */
  typed() {
    return allOf([
      ...this.fields.filter(({input}) => input.value.trim()).map(({limit, input}) => {
        const amount = amountIn(input.value);
        return `${limit.formula} <= ${
            Number.isNaN(amount) ? `"${input.value.replaceAll("\"", "").trim()}"` : amount}`;
      }),
      this.other.input.value
    ]);
  }

  /** @param {string} id */
  apply(id) {
    const where = this.typed();
    const isUsual = where === allOf(this.view.cube.data.question.where);
    this.view.address.set({where: isUsual ? undefined : where}, this.typing === id);
    this.typing = id;
  }

  show() {
    const {question} = this.view;
    this.goal.show(-1);
    if (this.typed() !== question.where) {
      this.typing = "";
      const rest = new Set(question.asked);
      for (const {limit, input} of this.fields) {
        const own = [...rest].find(({bound}) => bound?.formula === compact(limit.formula) &&
                                       bound.sign === "<=" && bound.limit >= 0);
        input.value =
            own?.bound?.limit.toLocaleString("en-US", {maximumSignificantDigits: 17}) ?? "";
        if (own) rest.delete(own);
      }
      this.other.input.value =
          question.mistake ? question.where : allOf([...rest].map(({text}) => text));
    }
    this.notice.textContent = question.mistake && `${capitalised(question.mistake)}.`;
    for (const {input} of [...this.fields, this.other])
      input.setAttribute("aria-invalid",
                         String(Boolean(question.mistake) && input === document.activeElement));
  }
}

/** @param {View} view */
function showLimits(view) {
  new LimitsForm(view);
}
