// The threshold explorer. A sweep lists stops with exact counts, from the strictest threshold to flagging everything.
// A user's own template may lack the typed fields, the marks and any `data-shows`, so those are optional here.
(() => {
  const part = (name) => document.getElementById(`explorer-${name}`);
  if (!part("data")) return;
  const data = JSON.parse(part("data").textContent);
  const slider = part("threshold");
  const menus = { model: part("model"), group: part("segment"), class: part("class") };

  // ---- Numbers as the rest of the report writes them

  function count(value) {
    const digits = value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
    return value.toLocaleString("en-US", digits);
  }

  function money(value) {
    if (!data.currency) return count(value);
    return data.currency.join(value < 100 && !Number.isInteger(value) ? value.toFixed(2) : count(value));
  }

  // An exact half goes to the even digit.
  function fixed(value, digits) {
    const [, lower] = value.toFixed(digits + 20).match(/^(.*[02468])50{19}$/) ?? [];
    return lower ?? value.toFixed(digits);
  }

  // Only 0 and 1 read as 0% and 100%.
  function percent(share) {
    if (Number.isNaN(share)) return "n/a";
    const distance = 100 * Math.min(share, 1 - share);
    const digits = distance > 1e-7 ? Math.max(1, Math.ceil(-Math.log10(distance))) : 1;
    return `${fixed(100 * share, digits)}%`;
  }

  // Null unless the text is a finite number.
  function parseNumber(text) {
    const number = Number(text.replace("−", "-"));
    return text.trim() && Number.isFinite(number) ? number : null;
  }

  // ---- Stops

  const picked = (menu) => Math.max(menus[menu].selectedIndex, 0);
  const sweepOf = (group) => data.sweeps[picked("model")][group][picked("class")];
  const currentSweep = () => sweepOf(picked("group"));
  const flagsLow = () => data.flags_low_scores[picked("model")];
  const colour = () => data.colours[picked("model")];

  // Sums of weights that should be equal can differ in their last digit.
  const rest = (all, some) => (all - some > 1e-10 * all ? all - some : 0);

  function withRates(sweep, tp, fp) {
    const fn = rest(sweep.tp.at(-1), tp);
    const tn = rest(sweep.fp.at(-1), fp);
    return {
      tp, fp, fn, tn,
      recall: tp / (tp + fn),
      precision: tp / (tp + fp),
      f1: (2 * tp) / (2 * tp + fp + fn),
      false_positive_rate: fp / (fp + tn),
      flag_rate: (tp + fp) / (tp + fp + fn + tn),
    };
  }

  function stopsOf(sweep) {
    return sweep.threshold.map((threshold, index) => ({
      index,
      threshold,
      cost: sweep.cost?.[index],
      recall_by_value: sweep.recall_by_value?.[index] ?? NaN,
      ...withRates(sweep, sweep.tp[index], sweep.fp[index]),
    }));
  }

  // Where the model itself stands: at its chosen threshold, or wherever its own predictions put it.
  function ownPoint(sweep) {
    if (sweep.chosen !== null) return stopsOf(sweep)[sweep.chosen];
    return sweep.predicted ? withRates(sweep, ...sweep.predicted) : null;
  }

  const least = (items, size) => items.reduce((best, item) => (size(item) < size(best) ? item : best));

  // It comes from the whole dataset, so that it is the same in every group.
  function startingThreshold() {
    const whole = sweepOf(0);
    if (whole.chosen !== null) return whole.threshold[whole.chosen];
    return least(stopsOf(whole), (stop) => -stop.f1 || 0).threshold;
  }

  // What the reader asked for, or null. It outlasts a group without such a stop, so that the threshold does not drift.
  let wanted = null;
  const wantedThreshold = () => wanted ?? startingThreshold();

  function currentStop() {
    const sweep = currentSweep();
    // Far outside the scores, all distances would round to the same number.
    const target = Math.min(Math.max(wantedThreshold(), Math.min(...sweep.threshold)), Math.max(...sweep.threshold));
    return least(stopsOf(sweep), (stop) => Math.abs(stop.threshold - target));
  }

  // Between a stop's index and the slider's step, either way. The slider has low thresholds on the left.
  const turned = (step) => (flagsLow() ? step : slider.max - step);

  // ---- Words

  // A threshold is never rounded: the scores between the stops are not known here, and any might then change sides.
  const rule = (stop) => `${stop.threshold} ${flagsLow() ? "or below" : "or above"}`;

  function aboutStop(sweep, stop) {
    const target = wantedThreshold();
    if (stop.threshold !== target) return `There is no stop at ${target} here, so this is the nearest one.`;
    if (stop.index === sweep.chosen) return "This is the chosen threshold.";
    return wanted === null ? "This stop has the best F1 on the whole dataset." : "";
  }

  function aboutModel(sweep) {
    const reason = data.without_threshold[picked("model")];
    if (sweep.chosen !== null) return "";
    if (!sweep.predicted) return reason;
    const { recall, precision } = ownPoint(sweep);
    return `${reason} Here its predictions have recall ${percent(recall)} and precision ${percent(precision)}.`;
  }

  function aboutGroup(stop) {
    if (Number.isNaN(stop.recall)) return "There is nothing to catch here, so recall and both curves are undefined.";
    if (Number.isNaN(stop.false_positive_rate)) return "No flag can be wrong here, so the second curve is undefined.";
    return "";
  }

  // ---- Charts

  const set = (element, attributes) => Object.entries(attributes).forEach((entry) => element.setAttribute(...entry));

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

  const CURVES = [
    { x: "recall", y: "precision", corners: precisionCorners },
    { x: "false_positive_rate", y: "recall", corners: (stops) => [{ false_positive_rate: 0, recall: 0 }, ...stops] },
  ];

  function makeChart(svg, { x, y, corners }) {
    const [left, top, right, bottom] = svg.dataset.area.split(" ").map(Number);
    const place = (point) => [left + point[x] * (right - left), bottom - point[y] * (bottom - top)];
    const isDrawn = (point) => point && !place(point).some(Number.isNaN);
    const drawnStops = () => stopsOf(currentSweep()).filter(isDrawn);

    function add(tag, name) {
      const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
      element.classList.add(name);
      return element;
    }
    const line = add("path", "curve");
    const ring = add("circle", "own");
    const dot = add("circle", "stop");
    const pointed = add("circle", "pointed");
    const tip = document.createElement("div");
    tip.className = "explorer-tip";
    tip.hidden = true;
    svg.after(tip);
    svg.parentElement.classList.add("explorer-chart");

    function put(circle, point, r) {
      if (!isDrawn(point)) return set(circle, { r: 0 });
      const [cx, cy] = place(point);
      set(circle, { cx, cy, r });
    }

    function stopNear(event) {
      const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      const stops = drawnStops();
      if (!stops.length) return null;
      return least(stops, (stop) => {
        const [across, up] = place(stop);
        return Math.hypot(across - pointer.x, up - pointer.y);
      });
    }

    function pointAt(stop) {
      put(pointed, stop, 3);
      tip.hidden = !stop;
      if (!stop) return;
      tip.textContent = [
        rule(stop),
        `Recall ${percent(stop.recall)}, precision ${percent(stop.precision)}`,
        `False positive rate ${percent(stop.false_positive_rate)}`,
      ].join("\n");
      // Below the stop where there is room, and never past the chart's sides.
      const scale = svg.clientWidth / svg.viewBox.baseVal.width;
      const [across, down] = place(stop).map((length) => length * scale);
      const fitsBelow = down + 14 + tip.offsetHeight < svg.clientHeight;
      tip.style.left = `${Math.max(Math.min(across - tip.offsetWidth / 2, svg.clientWidth - tip.offsetWidth), 0)}px`;
      tip.style.top = `${fitsBelow ? down + 14 : down - 14 - tip.offsetHeight}px`;
    }

    svg.addEventListener("pointermove", (event) => pointAt(stopNear(event)));
    svg.addEventListener("pointerleave", () => pointAt(null));
    svg.addEventListener("click", (event) => {
      const stop = stopNear(event);
      if (stop) choose(stop.threshold);
      pointAt(stop); // a finger does not hover
    });

    return function draw(sweep, stop) {
      const stops = drawnStops();
      set(line, { d: stops.length ? `M${corners(stops).map(place).join(" ")}` : "" });
      put(ring, ownPoint(sweep), 7);
      put(dot, stop, 4.5);
      pointAt(null);
    };
  }

  const charts = [...part("body").querySelectorAll("svg.chart")].map((svg, index) => makeChart(svg, CURVES[index]));

  // ---- Showing the view

  function showTexts(texts) {
    for (const element of part("body").querySelectorAll("[data-shows]")) {
      const text = texts[element.dataset.shows];
      // A screen reader announces even an unchanged text that is set again.
      if (text !== undefined && text !== element.textContent) element.textContent = text;
    }
  }

  function shadeCells({ recall, false_positive_rate }) {
    const shares = { tp: recall, fn: 1 - recall, fp: false_positive_rate, tn: 1 - false_positive_rate };
    for (const [name, share] of Object.entries(shares)) {
      const depth = (share || 0) ** 0.8;
      for (const cell of part("body").querySelectorAll(`[data-shows="${name}"]`)) {
        cell.style.background = `color-mix(in srgb, #344c6e ${100 * depth}%, #f4f6f9)`;
        cell.style.color = depth > 0.62 ? "#fff" : "";
      }
    }
  }

  function showSlider(sweep, stop) {
    slider.max = sweep.threshold.length - 1;
    slider.value = turned(stop.index);
    const rates = `recall ${percent(stop.recall)}, precision ${percent(stop.precision)}`;
    slider.setAttribute("aria-valuetext", `${rule(stop)}: ${rates}`);
    const mark = part("chosen");
    if (!mark) return;
    mark.hidden = sweep.chosen === null;
    mark.style.setProperty("--along", turned(sweep.chosen) / slider.max || 0);
  }

  function show(remark = "") {
    const sweep = currentSweep();
    const stop = currentStop();
    const hasChosen = sweep.chosen !== null;
    showTexts({
      threshold: String(stop.threshold),
      side: flagsLow() ? "or below" : "or above",
      tp: count(stop.tp),
      fp: count(stop.fp),
      fn: count(stop.fn),
      tn: count(stop.tn),
      recall: percent(stop.recall),
      precision: percent(stop.precision),
      f1: Number.isNaN(stop.f1) ? "n/a" : fixed(stop.f1, 3),
      false_positive_rate: percent(stop.false_positive_rate),
      flag_rate: percent(stop.flag_rate),
      cost: sweep.cost ? money(stop.cost) : "",
      recall_by_value: percent(stop.recall_by_value),
      about_stop: `${remark} ${aboutStop(sweep, stop)}`.trim(),
      about_model: aboutModel(sweep),
      about_group: aboutGroup(stop),
      own_point: hasChosen ? "the chosen threshold" : sweep.predicted ? "the model's own predictions" : "",
    });
    shadeCells(stop);
    showSlider(sweep, stop);
    part("reset").textContent = hasChosen ? "Back to the chosen one" : "Back to the best F1";
    part("body").style.setProperty("--model", colour());
    for (const draw of charts) draw(sweep, stop);
    for (const field of part("body").querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
  }

  // ---- The address, which goes by names so that a link outlives a change in their order

  let pendingSave = null;

  function cancelSave() {
    clearTimeout(pendingSave);
    pendingSave = null;
  }

  function restore(view) {
    cancelSave();
    const isUnknown = (menu) => view.has(menu) && !data.names[menu].includes(view.get(menu));
    for (const menu in menus) menus[menu].selectedIndex = Math.max(data.names[menu].indexOf(view.get(menu)), 0);
    // A threshold means nothing for the scores of another model or class.
    wanted = isUnknown("model") || isUnknown("class") ? null : parseNumber(view.get("threshold") ?? "");
    show();
  }

  function save() {
    cancelSave();
    const view = new URLSearchParams();
    for (const menu in menus) {
      const name = data.names[menu][picked(menu)] ?? null;
      if (name !== null) view.set(menu, name);
    }
    if (wanted !== null) view.set("threshold", wanted);
    saveInAddress(view);
  }

  // ---- Controls

  function choose(threshold, remark) {
    wanted = threshold;
    show(remark);
    save();
  }

  // These two return what is wrong with the text, if anything.
  function goToThreshold(text) {
    const threshold = parseNumber(text);
    if (threshold === null) return "Type the threshold as a number, such as 0.25.";
    choose(threshold);
  }

  function goToRecall(text) {
    const target = parseNumber(text.replace("%", "").replace(",", "."));
    if (target === null || target < 0 || target > 100) return "Type the recall as a percentage from 0 to 100.";
    const stop = stopsOf(currentSweep()).find(({ recall }) => 100 * recall >= target - 1e-9);
    if (!stop) return "No threshold has a recall here, because there is nothing to catch.";
    choose(stop.threshold, `This is the strictest stop with a recall of at least ${target}%.`);
  }

  // A field empties after use, so that the only threshold on show is the one that gives the counts.
  function onTyped(field, go) {
    field?.addEventListener("change", () => {
      if (!field.value.trim()) return show();
      const fault = go(field.value);
      if (fault) {
        field.setAttribute("aria-invalid", "true");
        showTexts({ about_stop: fault });
      } else {
        field.value = "";
      }
    });
  }

  onTyped(part("typed-threshold"), goToThreshold);
  onTyped(part("typed-recall"), goToRecall);
  menus.group.addEventListener("change", () => choose(wanted));
  // Each model and class has scores of its own, and so starts from its own threshold.
  menus.model.addEventListener("change", () => choose(null));
  menus.class.addEventListener("change", () => choose(null));
  part("reset").addEventListener("click", () => choose(null));
  slider.addEventListener("input", () => {
    wanted = currentSweep().threshold[turned(Number(slider.value))];
    show();
    // Browsers limit how often the address may change, so it waits for a pause.
    cancelSave();
    pendingSave = setTimeout(save, 200);
  });
  slider.addEventListener("blur", () => pendingSave && save());

  // Set here, so that a user's own template has them too. On Back, a browser would refill the controls by itself.
  for (const control of part("body").querySelectorAll("input, select")) control.setAttribute("autocomplete", "off");
  slider.setAttribute("aria-label", "Threshold");
  part("needs-script").hidden = true;
  part("body").hidden = false;
  const saveInAddress = keepInAddress("explorer", restore);
})();
