const { config, charts } = JSON.parse(document.getElementById("charts").textContent);

// One at a time, so that the first screen answers while the rest are drawn.
addEventListener("load", async () => {
  for (const [place, element] of document.querySelectorAll(".chart").entries()) {
    await new Promise((resolve) => setTimeout(resolve));
    await Plotly.newPlot(element, charts[place].data, charts[place].layout, config);
  }
  document.body.dataset.drawn = charts.length;
});
