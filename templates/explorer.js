// The threshold explorer's controls. A sweep lists stops with exact counts, from the strictest to flagging everything.
// A user's own template may lack the typed fields, the marks and any `data-shows`, so those are optional here.
(() => {
  const part = (name) => document.getElementById(`explorer-${name}`);
  if (!part("data")) return;
  const data = JSON.parse(part("data").textContent);
  const slider = part("threshold");
  const menus = { model: part("model"), group: part("segment"), class: part("class") };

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

  function tipOf(stop) {
    return [
      rule(stop),
      `Recall ${percent(stop.recall)}, precision ${percent(stop.precision)}`,
      `False positive rate ${percent(stop.false_positive_rate)}`,
    ].join("\n");
  }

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

  // ---- Showing the view

  const charts = [...part("body").querySelectorAll("svg.chart")].map((svg, index) =>
    explorerChart(svg, EXPLORER_CURVES[index], tipOf, (stop) => choose(stop.threshold)),
  );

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
      cost: sweep.cost ? money(stop.cost, data.currency) : "",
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
    for (const draw of charts) draw(stopsOf(sweep), stop, ownPoint(sweep));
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
