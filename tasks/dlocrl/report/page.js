const figures = JSON.parse(document.getElementById("figures").textContent);
// Naming the buttons leaves out the one that would upload a chart.
const config = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"]],
};
const map = document.getElementById("map");
const KM_PER_DEGREE = 111.2;

function drawScaleBar() {
  const [south, north] = map.layout.yaxis.range;
  const height = map.querySelector(".nsewdrag").getBoundingClientRect().height;
  const pixelsPerKm = height / ((north - south) * KM_PER_DEGREE);
  const km = Number((90 / pixelsPerKm).toPrecision(1));
  const bar = document.getElementById("scale");
  bar.style.width = `${km * pixelsPerKm}px`;
  bar.textContent = km < 1 ? `${km * 1000} m` : `${km} km`;
}

function showOnMap({ lat, lon }) {
  const around = (centre) => [Number(centre) - 0.008, Number(centre) + 0.008];
  Plotly.relayout(map, { "xaxis.range": around(lon), "yaxis.range": around(lat) });
  map.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

Promise.all(
  Object.entries(figures).map(([id, { data, layout }]) =>
    Plotly.newPlot(id, data, layout, { ...config, displayModeBar: id === "map" && "hover" }),
  ),
).then(() => {
  if (map) {
    drawScaleBar();
    map.on("plotly_afterplot", drawScaleBar);
  }
  document.body.classList.add("drawn");
});

for (const button of document.querySelectorAll("button[data-lat]")) {
  button.addEventListener("click", () => showOnMap(button.dataset));
}
