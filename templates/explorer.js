// The threshold explorer. Each sweep lists exact counts from the strictest threshold to flagging everything.
(() => {
  const part = (name) => document.getElementById(`explorer-${name}`);
  if (!part("data")) return;
  const { sweeps, currency, colours, flags_low_scores } = JSON.parse(part("data").textContent);
  const slider = part("threshold");
  const picked = (name) => Math.max(part(name).selectedIndex, 0);
  const current = () => sweeps[picked("model")][picked("segment")][picked("class")];
  // The slider runs from low thresholds on the left to high ones on the right.
  const flagsLow = () => flags_low_scores[picked("model")];
  const turned = (step) => (flagsLow() ? Number(step) : slider.max - step);
  const position = () => turned(slider.value);

  const count = (value) => value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 2 : 0 });
  const money = (value) => {
    if (!currency) return count(value);
    return currency.join(value < 100 && !Number.isInteger(value) ? value.toFixed(2) : count(value));
  };
  // Rounds as the rest of the report does: an exact half goes to the even digit, and only 0 and 1 read as 0% and 100%.
  const fixed = (value, digits) => {
    const [, lower] = value.toFixed(digits + 20).match(/^(.*[02468])50{19}$/) ?? [];
    return lower ?? value.toFixed(digits);
  };
  const percent = (share) => {
    const distance = 100 * Math.min(share, 1 - share);
    return Number.isNaN(share) ? "n/a" : `${fixed(100 * share, distance > 1e-7 ? Math.max(1, Math.ceil(-Math.log10(distance))) : 1)}%`;
  };

  function at(sweep, index) {
    const [tp, fp] = [sweep.tp[index], sweep.fp[index]];
    const [fn, tn] = [Math.max(sweep.tp.at(-1) - tp, 0), Math.max(sweep.fp.at(-1) - fp, 0)];
    return { tp, fp, fn, tn, recall: tp / (tp + fn), precision: tp / (tp + fp), alarms: fp / (fp + tn) };
  }

  const plots = [...part("body").querySelectorAll("svg.chart")].map((svg, index) => {
    const [left, top, right, bottom] = svg.dataset.area.split(" ").map(Number);
    const [line, dot] = ["path", "circle"].map((tag) => svg.appendChild(document.createElementNS(svg.namespaceURI, tag)));
    const [x, y] = index ? ["alarms", "recall"] : ["recall", "precision"];
    const place = (point) => [left + point[x] * (right - left), bottom - point[y] * (bottom - top)];
    return { line, dot, place, start: index ? [[left, bottom]] : [] };
  });
  const defined = (place) => !place.some(Number.isNaN);
  const set = (element, attributes) => Object.entries(attributes).forEach((entry) => element.setAttribute(...entry));

  function show() {
    const sweep = current();
    const point = at(sweep, position());
    const { tp, fp, fn, tn } = point;
    const f1 = (2 * tp) / (2 * tp + fp + fn);
    const texts = {
      threshold: String(Number(sweep.threshold[position()].toPrecision(6))),
      side: flagsLow() ? "or below" : "or above",
      tp: count(tp), fp: count(fp), fn: count(fn), tn: count(tn),
      recall: percent(point.recall),
      precision: percent(point.precision),
      f1: Number.isNaN(f1) ? "n/a" : fixed(f1, 3),
      false_positive_rate: percent(point.alarms),
      flag_rate: percent((tp + fp) / (tp + fp + fn + tn)),
      cost: sweep.cost ? money(sweep.cost[position()]) : "",
      recall_by_value: percent(sweep.recall_by_value?.[position()] ?? NaN),
    };
    const shares = { tp: point.recall, fn: 1 - point.recall, fp: point.alarms, tn: 1 - point.alarms };
    for (const element of part("body").querySelectorAll("[data-shows]")) {
      const name = element.dataset.shows;
      element.textContent = texts[name];
      if (name in shares) {
        const depth = (shares[name] || 0) ** 0.8;
        element.style.background = `color-mix(in srgb, #344c6e ${100 * depth}%, #f4f6f9)`;
        element.style.color = depth > 0.62 ? "#fff" : "";
      }
    }
    slider.setAttribute("aria-valuetext", `${texts.threshold}: recall ${texts.recall}, precision ${texts.precision}`);
    for (const { dot, place } of plots) {
      const [cx, cy] = place(point);
      set(dot, defined([cx, cy]) ? { cx, cy, r: 5, fill: colours[picked("model")], stroke: "#fff" } : { r: 0 });
    }
  }

  function reset() {
    const sweep = current();
    slider.max = sweep.tp.length - 1;
    slider.value = turned(sweep.chosen ?? Math.floor(slider.max / 2));
    part("reset").disabled = sweep.chosen === null;
    for (const { line, place, start } of plots) {
      const places = sweep.tp.map((_, index) => place(at(sweep, index))).filter(defined);
      const d = places.length ? `M${[...start, ...places].join(" ")}` : "";
      set(line, { d, fill: "none", stroke: colours[picked("model")], "stroke-width": 1.6 });
    }
    show();
  }

  for (const name of ["model", "segment", "class"]) part(name).addEventListener("change", reset);
  part("reset").addEventListener("click", reset);
  slider.addEventListener("input", show);
  part("needs-script").hidden = true;
  part("body").hidden = false;
  reset();
})();
