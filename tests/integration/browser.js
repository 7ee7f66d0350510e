// What browser.py can ask of a page. It runs outside the page's frame.

const isShown = element => element.getClientRects().length > 0;
const oneLine = element => element.innerText.replace(/\s+/g, " ").trim();

class Reader {
  constructor(view) {
    this.view = view;
  }

  all(selector) {
    return [...this.view.document.querySelectorAll(selector)];
  }

  shown(selector) {
    return this.all(selector).filter(isShown);
  }

  // By section, the texts of the cells of each row that is shown.
  rows() {
    const rowsOf = id => this.shown(`#${id} tbody tr`).map(row => [...row.cells].map(oneLine));
    return Object.fromEntries(this.shown("section[id]").map(({ id }) => [id, rowsOf(id)]));
  }

  openAll() {
    for (const label of this.shown("label")) label.click();
  }

  type(text) {
    const [box] = this.shown("input[type=search]");
    box.value = text;
    box.dispatchEvent(new Event("input"));
  }

  heading(section, title) {
    return this.shown(`#${section} th`).find(heading => oneLine(heading) === title);
  }

  // The boxes in which a pattern's first match in a text node is drawn, one for each line.
  boxes(node, pattern) {
    const match = pattern.exec(node.data);
    if (!match) return [];
    const range = new Range();
    range.setStart(node, match.index);
    range.setEnd(node, match.index + match[0].length);
    return [...range.getClientRects()];
  }

  textNodes(element) {
    const walker = this.view.document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return nodes;
  }

  // Each text that sticks out of its cell or of the screen, and each number that is broken.
  lostTexts() {
    const isLost = node => {
      const around = node.parentElement.closest("td, th, .card, body").getBoundingClientRect();
      const right = Math.min(around.right, this.view.innerWidth) + 1;
      const boxes = this.boxes(node, /\S(.*\S)?/s);
      const isBroken = boxes.length > 1 && /^\s*~?[\d.,]+(%| \S+)?\s*$/.test(node.data);
      return isBroken || boxes.some(box => box.left < around.left - 1 || box.right > right);
    };
    return this.textNodes(this.view.document.body).filter(isLost).map(node => node.data);
  }

  survey() {
    const isOnFirstScreen = row => row.getBoundingClientRect().bottom <= this.view.innerHeight;
    const atFirst = {
      text: oneLine(this.view.document.body),
      concerns: this.shown("#attention li").map(oneLine),
      rows: this.rows(),
      zones_on_first_screen: this.shown("#zones tbody tr").filter(isOnFirstScreen).length,
      has_filter: this.shown("input[type=search]").length > 0,
      links: this.all("[src], [href]").map(found => found.href || found.src),
      requests: this.view.performance.getEntriesByType("resource").length,
    };
    this.openAll();
    return {
      ...atFirst,
      opened_rows: this.rows(),
      lost_texts: this.lostTexts(),
      hidden_cells: this.all("td, th").filter(cell => !isShown(cell)).length,
      overflow: this.view.document.documentElement.scrollWidth - this.view.innerWidth,
    };
  }
}

// Writes down the probe's answer for each frame, or its error.
function answer(probe) {
  const answers = {};
  for (const frame of document.querySelectorAll("iframe")) {
    try {
      answers[frame.title] = probe(new Reader(frame.contentWindow));
    } catch (error) {
      answers[frame.title] = error.stack;
    }
  }
  document.querySelector("pre").textContent = JSON.stringify(answers);
}
