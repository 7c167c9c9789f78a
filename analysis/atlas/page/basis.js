// The assumptions, the profile and the provenance of the cube.

/**
 * The first paragraph of the comments that open the sweep's file.
 * @param {string} sweep
 */
function openingComment(sweep) {
  const lines = sweep.split("\n");
  const end = lines.findIndex((line) => !/^#\s*\S/.test(line));
  return lines.slice(0, end < 0 ? lines.length : end).map((line) => line.slice(1).trim()).join(" ");
}

/** @param {Cube} cube */
function thinningInWords({axes, isThinned}) {
  const thinned =
      axes.filter((axis) => axis.values.length < axis.wholeLength)
          .map((axis) => `${nameOf(axis)} keeps ${axis.values.length.toLocaleString("en-US")} of ${
                   counted(axis.wholeLength, "value")}`);
  return isThinned
      ? `The cube was reduced to fit this page: ${
            listed(
                thinned)}. The map and the scaling curves show those. The page also holds each plan of the whole cube that the fields for limits could make the best, and says so when a question goes beyond them.`
      : "";
}

/** @param {View} view */
function showBasis({cube}) {
  const {provenance: made, axes} = cube.data;
  const varies =
      cube.fields.some((field) => field.name === "profile" || field.name === "best_profile");
  const profile = made.resolved.profile ?? (varies ? "varies with the plan" : "none");
  const swept = axes.map((axis) => {
    const texts = axis.values.map((value) => bareText(axis, value));
    return [
      axis.name,
      `${
          (texts.length > 10 ? [...texts.slice(0, 3), "…", ...texts.slice(-2)] : texts)
              .join(";  ")} ${axis.unit}`
    ];
  });
  byId("question").textContent = openingComment(made.sweep);
  byId("basis").append(
      element("p.notice", thinningInWords(cube)), element("h3", "Assumptions"),
      element("ul", ...made.assumptions.map((text) => element("li", text))), element("h3", "Axes"),
      definitions(swept), element("h3", "Provenance"), definitions([
        ["model", `${made.model}, ${made.fidelity}, seed ${made.seed}`], ["profile", profile],
        ["Isopleth", made.version], ["sweep", made.sweepPath],
        ...made.overrides.map((override) => ["--set", override]),
        ["inputs fingerprint", made.fingerprints[0]], ["space fingerprint", made.fingerprints[1]]
      ]),
      folded("Every fixed value, defaults included", definitions(Object.entries(made.resolved))),
      folded("What each name means",
             definitions(cube.fields.map(({name, meaning}) => [name, meaning]))),
      folded("Input files and their SHA-256", definitions(Object.entries(made.inputFiles))),
      folded("The sweep", element("pre", made.sweep)));
}
