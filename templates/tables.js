// Turns the heads of tables into buttons that sort by value. Values that are n/a always sort last.
(() => {
  function compare(first, second, sign) {
    const [x, y] = [first.dataset.sort, second.dataset.sort];
    if (x !== undefined && y !== undefined) return sign * (x - y);
    if (x !== y) return x === undefined ? 1 : -1;
    return sign * first.textContent.localeCompare(second.textContent, undefined, { numeric: true });
  }

  // `peers` are the heads of which only one is in force at a time.
  function makeButton(head, peers, sort) {
    const button = document.createElement("button");
    button.type = "button";
    if (head.classList.contains("plot")) button.setAttribute("aria-label", "Plotted value");
    button.append(...head.childNodes);
    head.append(button);
    button.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const peer of peers) peer.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      sort(sign);
    });
  }

  function sortRows(table, column, sign) {
    const body = table.tBodies[0];
    body.append(...[...body.rows].sort((first, second) => compare(first.cells[column], second.cells[column], sign)));
  }

  function sortColumns(table, by, sign) {
    const order = [...by.cells].slice(1).sort((first, second) => compare(first, second, sign)).map((cell) => cell.cellIndex);
    for (const row of table.rows) row.append(...order.map((column) => row.cells[column]));
  }

  for (const table of document.querySelectorAll("table.sortable")) {
    const [heads, rows] = [[...table.tHead.lastElementChild.cells], [...table.tBodies[0].rows]];
    for (const head of rows.length > 1 ? heads : []) {
      const isPlot = head.classList.contains("plot");
      const canSort = isPlot ? rows.some((row) => row.cells[head.cellIndex].dataset.sort) : head.textContent.trim();
      if (canSort) makeButton(head, heads, (sign) => sortRows(table, head.cellIndex, sign));
    }
    if (table.classList.contains("sorts-columns") && heads.length > 2) {
      const rowHeads = rows.map((row) => row.cells[0]);
      for (const head of rowHeads) makeButton(head, rowHeads, (sign) => sortColumns(table, head.parentElement, sign));
    }
  }
})();
