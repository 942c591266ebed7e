// Every chart answers the pointer, and the arrow keys, with the values of its nearest point.
(() => {
  const ON_A_MARKER = 5; // in the chart's units. This close, a marker wins over any line that runs through it
  const ring = svgElement("circle", { r: 5, fill: "none", stroke: "#1c2733" });

  const numbers = (text) => text.match(/-?[\d.]+/g).map(Number);

  function distanceToPath(place, corners) {
    const toSegment = (end, index) => {
      const start = corners[Math.max(index - 1, 0)];
      const [dx, dy] = [end.x - start.x, end.y - start.y];
      const along = Math.min(Math.max(((place.x - start.x) * dx + (place.y - start.y) * dy) / (dx * dx + dy * dy) || 0, 0), 1);
      return distance(place, { x: start.x + along * dx, y: start.y + along * dy });
    };
    return Math.min(...corners.map(toSegment));
  }

  // A series is what was drawn, as corners, with the points that it can tell of.
  function ofAMarker(element) {
    const isBar = !element.hasAttribute("transform");
    const [x, y, end] = numbers(element.getAttribute(isBar ? "d" : "transform"));
    const point = { x: isBar ? end : x, y, text: element.dataset.text };
    return { corners: [{ x, y }, point], points: [point], isMarker: true };
  }

  function ofALine(element) {
    const { name, labels, points } = JSON.parse(element.dataset.readout);
    const corners = element.getAttribute("d").split(" ").map(numbers).map(([x, y]) => ({ x, y }));
    const unpack = ([x, y, ...values]) => ({
      x: Number(x),
      y: Number(y),
      text: [name, ...values.map((value, index) => `${labels[index]}: ${value}`)].join("\n"),
    });
    return { corners, points: points.map((point) => unpack(point.split("|"))), isMarker: false };
  }

  function nearest(series, place) {
    const away = (own) => distanceToPath(place, own.corners);
    const markers = series.filter((own) => own.isMarker);
    const touched = markers.filter((own) => away(own) <= ON_A_MARKER);
    const found = least(touched.length ? touched : series, away);
    const point = least(found.points, (own) => distance(place, own));
    if (!found.isMarker) return point;
    // One marker may hide another.
    const stacked = markers.map((own) => own.points[0]).filter((own) => distance(own, point) < 1);
    return { ...point, text: stacked.map((own) => own.text).join("\n") };
  }

  // Left and right walk along a line, or through the markers. Up and down change between those.
  function followKeys(svg, series) {
    let [track, step] = [0, -1];
    svg.tabIndex = 0;
    svg.addEventListener("blur", tip.hide);
    svg.addEventListener("keydown", (event) => {
      const [across, up] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
      if (across === undefined) return;
      event.preventDefault();
      const markers = series().filter((own) => own.isMarker).flatMap((own) => own.points);
      const tracks = [markers, ...series().filter((own) => !own.isMarker).map((own) => own.points)].filter((own) => own.length);
      track = (track + up + tracks.length) % tracks.length;
      step = Math.min(Math.max(step + across, 0), tracks[track].length - 1);
      tip.show(svg, tracks[track][step], ring);
    });
  }

  for (const svg of document.querySelectorAll("svg.chart, svg.dots")) {
    const drawn = [...svg.querySelectorAll(".point, [data-readout]")];
    if (!drawn.length) continue;
    // Titles are for a page without scripts. Here the browser would show them on top of the tip.
    for (const title of svg.querySelectorAll(".point > title")) {
      title.parentElement.dataset.text = title.textContent;
      title.remove();
    }
    let parsed;
    const series = () => (parsed ??= drawn.map((own) => (own.dataset.readout ? ofALine(own) : ofAMarker(own))));
    const answer = (event) => tip.show(svg, nearest(series(), pointerIn(svg, event)), ring);
    svg.addEventListener("pointermove", answer);
    svg.addEventListener("pointerdown", answer);
    svg.addEventListener("pointerleave", (event) => event.pointerType === "touch" || tip.hide());
    if (svg.classList.contains("chart")) followKeys(svg, series);
  }
})();
