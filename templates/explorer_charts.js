// The explorer's two charts: a curve through its stops, which can be pointed at and clicked.

// As in the other charts: precision does not run straight across tied scores, so a long stride is a step.
function precisionCorners(stops) {
  const corners = [{ recall: 0, precision: stops[0].precision }];
  for (const stop of stops) {
    const { recall } = corners.at(-1);
    if (stop.recall - recall > 0.08) corners.push({ recall, precision: stop.precision });
    corners.push(stop);
  }
  return corners;
}

const EXPLORER_CURVES = [
  { x: "recall", y: "precision", corners: precisionCorners },
  { x: "false_positive_rate", y: "recall", corners: (stops) => [{ false_positive_rate: 0, recall: 0 }, ...stops] },
];

// `describe` gives the tip of a stop, and `choose` is told of a click on one. Returns the function that draws it.
function explorerChart(svg, { x, y, corners }, describe, choose) {
  const [left, top, right, bottom] = svg.dataset.area.split(" ").map(Number);
  const place = (point) => ({ x: left + point[x] * (right - left), y: bottom - point[y] * (bottom - top) });
  const isDrawn = (point) => point && !Number.isNaN(point[x]) && !Number.isNaN(point[y]);
  let drawnStops = [];

  const line = svgElement("path", { class: "curve" });
  const ring = svgElement("circle", { class: "own" });
  const dot = svgElement("circle", { class: "stop" });
  const pointed = svgElement("circle", { class: "pointed", r: 3 });
  svg.append(line, ring, dot);
  svg.parentElement.classList.add("explorer-chart");

  function put(circle, point, r) {
    if (!isDrawn(point)) return setAttributes(circle, { r: 0 });
    setAttributes(circle, { cx: place(point).x, cy: place(point).y, r });
  }

  function stopNear(event) {
    const pointer = pointerIn(svg, event);
    return drawnStops.length ? least(drawnStops, (stop) => distance(place(stop), pointer)) : null;
  }

  function pointAt(stop) {
    if (stop) tip.show(svg, { ...place(stop), text: describe(stop) }, pointed);
  }

  svg.addEventListener("pointermove", (event) => pointAt(stopNear(event)));
  svg.addEventListener("pointerleave", tip.hide);
  svg.addEventListener("click", (event) => {
    const stop = stopNear(event);
    if (stop) choose(stop);
    pointAt(stop); // a finger does not hover
  });

  return function draw(stops, stop, ownPoint) {
    drawnStops = stops.filter(isDrawn);
    const path = drawnStops.length ? corners(drawnStops).map(place) : [];
    setAttributes(line, { d: path.length ? `M${path.map(({ x, y }) => [x, y]).join(" ")}` : "" });
    put(ring, ownPoint, 7);
    put(dot, stop, 4.5);
    tip.hide();
  };
}
