// Opens the cube and fills the page. `data-state` on the body says when that is done.

Cube.open(JSON.parse(byId("atlas-data").textContent ?? ""))
    .then((cube) => {
      for (const show of [showHeading, showSituations, showAnswer, showDay, showBasis, showTrust,
                          showFrontier, showMap, showScaling])
        show(cube);
      document.body.dataset.state = "ready";
    })
    .catch((error) => {
      byId("answer").prepend(element(
          "p.notice",
          `This page could not be drawn (${error}). It needs a browser from 2023 or later.`));
      document.body.dataset.state = "failed";
      throw error;
    });
