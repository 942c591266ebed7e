// Turns the heads of sortable tables into buttons. Values that are n/a always sort last.
for (const table of document.querySelectorAll("table.sortable")) {
  const heads = [...table.tHead.lastElementChild.cells];
  heads.forEach((head, column) => {
    if (head.classList.contains("plot") || !head.textContent.trim()) return;
    const button = document.createElement("button");
    button.type = "button";
    button.append(...head.childNodes);
    head.append(button);
    button.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const rows = [...table.tBodies[0].rows].sort((first, second) => {
        const [a, b] = [first.cells[column], second.cells[column]];
        const [x, y] = [a.dataset.sort, b.dataset.sort];
        if (x !== undefined && y !== undefined) return sign * (x - y);
        if (x !== y) return x === undefined ? 1 : -1;
        return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
      });
      table.tBodies[0].append(...rows);
    });
  });
}
