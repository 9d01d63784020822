// The corpus's side of the screen: a search, the list of documents, or one document to read.

const MIN_MARKED_LETTERS = 4;
const QUESTION_WORDS = /^(what|when|where|which|does|have|many|much|with|from|that|this|were)$/i;

function placeOf({ id, document, page }) {
  if (!document) return id ?? "A passage with no id";
  return page === null ? document : `${document}, page ${page}`;
}

function keyButton(key, label, onclick, classes = "") {
  return element(`button${classes}`, { type: "button", onclick }, key && element("kbd", {}, key), label);
}

// A text with the query's longer words in bold. A Korean word counts by its first two syllables.
function withQueryMarked(text, query) {
  const words = query.match(/[\p{L}\p{N}]+/gu) ?? [];
  const stems = words.flatMap((word) => {
    if (/^\p{Script=Hangul}{2}/u.test(word)) return [word.slice(0, 2)];
    return word.length >= MIN_MARKED_LETTERS && !QUESTION_WORDS.test(word) ? [`(?<!\\p{L})${word}`] : [];
  });
  if (stems.length === 0) return [text];
  const parts = text.split(new RegExp(`(${stems.join("|")})`, "iu"));
  return parts.map((part, index) => (index % 2 ? element("b", {}, part) : part));
}

class Finder {
  // `onChange` is called after anything that the rest of the screen has to show.
  constructor(desk, onChange) {
    this.desk = desk;
    this.onChange = onChange;
    this.drawn = null;
    // Which row takes the focus when the awaited page comes: an index, or null for none.
    this.rowToFocus = null;
    this.searchBox = element("input", {
      type: "search",
      ariaLabel: "Search the documents",
      placeholder: "Search the documents",
      oninput: () => this.search(this.searchBox.value),
    });
    this.caption = element("div.row.small");
    this.list = element("div.found", { tabIndex: -1 });
    const documents = keyButton("D", "Documents", () => this.showDocuments());
    this.root = element("div.finder", {}, element("div.bar", {}, this.searchBox, documents), this.caption, this.list);
  }

  get rows() {
    return [...this.list.querySelectorAll("[data-row]")];
  }

  get passages() {
    return this.drawn?.found.passages ?? [];
  }

  get isReading() {
    return this.desk.find.view === "read";
  }

  search(query) {
    if (query.trim()) this.desk.show("search", query);
    else this.desk.show("documents");
    this.onChange();
  }

  turnTo(view, text, options, row = 0) {
    this.desk.show(view, text, options);
    this.focusRow(row);
  }

  showDocuments() {
    this.searchBox.value = "";
    this.turnTo("documents", "");
  }

  // Opens the document of a passage, at that passage.
  read(passage) {
    if (passage?.document) this.turnTo("read", passage.document, { around: passage.id });
  }

  get focusedPassage() {
    return this.passages[this.rows.indexOf(document.activeElement)];
  }

  // Until the page has come, the list itself holds the focus, so that keys type into no box.
  focusRow(index) {
    this.rowToFocus = index;
    this.list.focus({ preventScroll: true });
    this.onChange();
  }

  moveFocus(step) {
    const { rows } = this;
    const current = rows.indexOf(document.activeElement);
    const index = current < 0 ? 0 : current + step;
    if (rows[index]) this.focus(rows[index]);
    else this.turnPage(step);
  }

  turnPage(step) {
    const offset = this.drawn?.found[step > 0 ? "next" : "previous"] ?? null;
    if (offset !== null) this.turnTo(this.drawn.find.view, this.drawn.find.text, { offset }, step > 0 ? 0 : -1);
  }

  focus(row) {
    row?.focus({ preventScroll: true });
    row?.closest(".entry").scrollIntoView({ block: "nearest" });
  }

  draw() {
    const { desk } = this;
    const { find, found } = desk.reply;
    if (document.activeElement !== this.searchBox && desk.find.view === "search") this.searchBox.value = desk.find.text;
    this.list.ariaBusy = String(!desk.hasAnswerToFind);
    if (desk.hasAnswerToFind && JSON.stringify({ find, found }) !== JSON.stringify(this.drawn)) {
      if (this.list.contains(document.activeElement)) this.focusLater();
      this.drawn = { find, found };
      this.drawPage();
    }
    this.rows.forEach((row, index) => (row.checked = Boolean(this.passages[index]) && desk.isTicked(this.passages[index])));
    if (desk.hasAnswerToFind && this.rowToFocus !== null) {
      const around = this.passages.findIndex((passage) => passage.id === find.around);
      if (document.activeElement === this.list) this.focus(this.rows.at(around < 0 ? this.rowToFocus : around));
      this.rowToFocus = null;
    }
  }

  focusLater() {
    this.rowToFocus ??= 0;
    this.list.focus({ preventScroll: true });
  }

  drawPage() {
    const { find, found } = this.drawn;
    const entries = found.documents?.map((entry) => this.documentRow(entry)) ?? this.passages.map((passage, index) => this.passageRow(passage, index));
    const captions = {
      documents: "Open a document to read it.",
      search: entries.length > 0 ? "The best matches come first." : "No passage has any of these words.",
      read: `Reading ${find.text}`,
    };
    const turns = [["previous", "Earlier", -1], ["next", "Later", 1]]
      .filter(([name]) => (found[name] ?? null) !== null)
      .map(([, label, step]) => keyButton("", label, () => this.turnPage(step)));
    this.caption.replaceChildren(element("span", {}, captions[find.view]), element("span.actions", {}, turns));
    this.list.replaceChildren(...entries);
    this.list.scrollTop = 0;
  }

  documentRow({ name, passages }) {
    const open = element("button.document", { type: "button", onclick: () => this.turnTo("read", name) }, name);
    open.dataset.row = "";
    return element("div.entry.row", {}, open, element("span.small", {}, pluralize(passages, "passage")));
  }

  passageRow(passage, index) {
    const { find } = this.drawn;
    const tick = element("input", {
      type: "checkbox",
      onchange: () => {
        this.desk.toggle(passage);
        this.onChange();
      },
    });
    tick.dataset.row = "";
    const isHit = find.view === "search";
    const heading = element("label.small", {}, tick, index < 9 && element("kbd", {}, index + 1), placeOf(passage));
    const read = isHit && keyButton("", "Read on", () => this.read(passage), ".quiet");
    if (read) read.tabIndex = -1;
    return element("div.entry", {}, element("div.row", {}, heading, read), textBlock(withQueryMarked(passage.text, isHit ? find.text : "")));
  }
}
