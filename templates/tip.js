// What all charts that answer the pointer share: where it is, what is nearest, and the page's one tip.

const distance = (from, to) => Math.hypot(from.x - to.x, from.y - to.y);
const least = (items, measure) => items.reduce((best, item) => (measure(item) < measure(best) ? item : best));

// In the chart's own units.
const pointerIn = (svg, event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const svgElement = (tag, attributes) => setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);

const tip = (() => {
  const box = Object.assign(document.createElement("div"), { id: "pointer", hidden: true, role: "status" });
  document.body.append(box);
  let shownCircle = null;

  // Shows the point's `text` beside it, and puts `circle` on it.
  function show(svg, point, circle) {
    shownCircle?.remove();
    shownCircle = setAttributes(circle, { cx: point.x, cy: point.y, "pointer-events": "none" });
    svg.append(circle);
    box.textContent = point.text;
    box.hidden = false;
    const { x, y } = new DOMPoint(point.x, point.y).matrixTransform(svg.getScreenCTM());
    box.style.left = "0"; // or the edge of the window would narrow it before it is measured
    box.style.left = `${scrollX + Math.max(Math.min(x + 12, document.documentElement.clientWidth - box.offsetWidth - 4), 4)}px`;
    box.style.top = `${scrollY + (y > box.offsetHeight + 16 ? y - box.offsetHeight - 12 : y + 12)}px`;
  }

  function hide() {
    box.hidden = true;
    shownCircle?.remove();
  }

  addEventListener("pointerdown", (event) => event.target.closest("svg") || hide()); // a touch never leaves
  addEventListener("keydown", (event) => event.key === "Escape" && hide());
  return { show, hide };
})();
