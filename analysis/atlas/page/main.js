// Opens the cube and fills the page: first the decision, and the figures once plotly.js is
// unpacked. `data-state` on the body says when all is done.

async function fillPage() {
  const plotly = inflated(byId("plotly-packed").textContent ?? "").text();
  const view = new View(await Cube.open(JSON.parse(byId("atlas-data").textContent ?? "")));
  for (const show of [showDecision, showLimits, showSituations, showPlans, showComparison,
                      showBasis, showTrust])
    show(view);
  addEventListener("keydown", ({key}) => key === "Escape" && showTooltip([]));
  addEventListener("beforeprint", () => byId("how").setAttribute("open", ""));
  document.head.append(element("script", await plotly));
  for (const show of [showDay, showTradeoff, showMap, showFrontier, showScaling]) show(view);
}

fillPage().then(() => (document.body.dataset.state = "ready"), (error) => {
  byId("answer").prepend(
      element("p.notice",
              `This page could not be drawn (${error}). It needs a browser from 2023 or later.`));
  document.body.dataset.state = "failed";
  throw error;
});
