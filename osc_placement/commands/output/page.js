// Sorts and filters the tables. The page is complete without this script.

function compareCells(a, b) {
  if ("value" in a.dataset) return a.dataset.value - b.dataset.value;
  return a.textContent.trim().localeCompare(b.textContent.trim(), undefined, { numeric: true });
}

// The first click puts the largest number first, or text in the order of the alphabet.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const cellOf = row => row.cells[heading.cellIndex];
  const before = heading.getAttribute("aria-sort");
  const isNumbers = "value" in cellOf(body.rows[0]).dataset;
  const isAscending = before ? before === "descending" : !isNumbers;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");

  const sign = isAscending ? 1 : -1;
  const rows = [...body.rows].sort((a, b) => sign * compareCells(cellOf(a), cellOf(b)));
  body.replaceChildren(...rows);
}

// Numbers and their units are left out, so that "cn1" or "94" finds only names.
function wordsOf(row) {
  const textCells = [...row.cells].filter(cell => !("value" in cell.dataset));
  const texts = textCells.map(cell => cell.textContent);
  return [row.dataset.names, ...texts].join(" ").toLowerCase();
}

// Shows only the rows that have the text, folded or not, and the sections that they are in.
function filterBy(typed) {
  const wanted = typed.trim().toLowerCase();
  let matches = 0;
  for (const row of document.querySelectorAll("tbody tr")) {
    row.hidden = !wordsOf(row).includes(wanted);
    if (!row.hidden) matches += 1;
  }
  for (const part of document.querySelectorAll("section, .part, .table")) {
    part.hidden = wanted !== "" && !part.querySelector("tbody tr:not([hidden])");
  }
  document.body.classList.toggle("filtered", wanted !== "");
  const rows = matches === 1 ? "1 row matches" : `${matches.toLocaleString("en")} rows match`;
  document.getElementById("matches").textContent = wanted ? `${rows} “${typed.trim()}”.` : "";
}

// A heading holds no button, since Chromium would then print it on the first page only.
for (const heading of document.querySelectorAll("th")) {
  heading.classList.add("sortable");
  heading.title = "Sort by this column";
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", event => {
    if (event.key === "Enter") sortBy(heading);
  });
}

const box = document.getElementById("filter");
box.hidden = false;
box.addEventListener("input", () => filterBy(box.value));
