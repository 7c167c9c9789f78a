// For a cube that `validate` made: how far the closed form is from events. The map shows where.

/** @param {View} view */
function showTrust({cube}) {
  const {agreement} = cube.data;
  if (!agreement) return;
  const errors =
      agreement.metrics.filter(({cells}) => cells > 0)
          .map(({name, cells, median, p95, worst}) => `Over ${counted(cells, "cell")}, ${
                   inPlainWords(cube, name)} is off by ${percentText(median)} at the median, ${
                   percentText(p95)} at the 95th percentile and ${percentText(worst)} at worst.`);
  const map = byId("map");
  map.replaceChildren(
      element("h2", "Where the closed form can be trusted"), element("p", [
        ...errors,
        `The two fidelities disagree on feasibility in ${
            counted(agreement.feasibilityDiffers, "cell")}, and on the bottleneck in ${
            counted(agreement.bottleneckDiffers, "cell")}.`,
        "An error is positive where the closed form is above events. Other figures on this page are the closed form's, unless they say \"by events\"."
      ].join(" ")));
  byId("answer").after(map);
}
