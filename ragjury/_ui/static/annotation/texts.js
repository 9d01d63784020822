// Draws an item's texts, and the marks in its answer. Users' text only ever becomes text nodes.

// Makes an element from a selector such as "div.card.wide". Children that are false, null or empty
// are left out, so that a child can be written `condition && element(...)`.
function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

// In these functions, classes are written as in a selector: ".wide.pane".
function textBlock(content, classes = "") {
  return element(`div.text${classes}`, { dir: "auto" }, content);
}

function pluralize(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

function muted(content) {
  return element("span.muted", {}, content);
}

// Words about the keyboard, which a touch screen leaves out.
function keyHint(content) {
  return element("span.key-hint", {}, content);
}

function card(title, boxClasses, content, cardClasses = "") {
  const box = element(`div${boxClasses}`, { tabIndex: 0 }, content);
  return element(`div.card${cardClasses}`, {}, element("h3", {}, title), box);
}

function conversation(history) {
  if (history.length === 0) return [];
  const turns = history.map(({ role, content }) =>
    element("div.entry.small", {}, element("span.label", {}, role), textBlock(content)),
  );
  // The turns are reversed here and again by CSS, so that the box opens scrolled to the latest.
  const box = element("div.history", { tabIndex: 0 }, turns.reverse());
  return [element("h3", {}, `Earlier messages: ${history.length}`), box];
}

function passageList(passages) {
  if (passages.length === 0) return muted("No passage text was recorded.");
  return passages.map((passage, index) =>
    element("div.entry", {}, element("b", {}, `${index + 1}.`), textBlock(passage)),
  );
}

// A side is one run's answer with its passages.
function answerOf(side) {
  const nodes = [];
  if (side.caption) nodes.push(element("div.small", {}, side.caption));
  if (side.failed) nodes.push(element("div.notice.bad", {}, "The system failed on this case."));
  if (side.answer) nodes.push(textBlock(side.answer, ".markable"));
  else if (!side.failed) nodes.push(muted("The answer is empty."));
  return nodes;
}

function referenceCard(item, boxClasses, cardClasses = "") {
  const references = item.references.map((reference) => textBlock(reference, ".entry"));
  return card("Reference", boxClasses, references.length > 0 ? references : muted("None."), cardClasses);
}

function passageCards(item) {
  return [card("Passage", ".passages", textBlock(item.passage), ".wide"), referenceCard(item, ".brief", ".wide")];
}

function answerCards(item) {
  const [side] = item.sides;
  const passagesTitle = [`Passages: ${side.passages.length}`, side.passages.length > 0 && keyHint(" · PgDn scrolls")];
  return [
    card("Answer", ".answer", answerOf(side)),
    referenceCard(item, ".answer"),
    card(passagesTitle, ".passages", passageList(side.passages), ".wide.pane"),
  ];
}

function pairCards(item) {
  const [a, b] = item.sides;
  return [
    card("Answer A", ".answer", answerOf(a)),
    card("Answer B", ".answer", answerOf(b)),
    referenceCard(item, ".brief", ".wide"),
    card("Passages of A", ".brief", passageList(a.passages)),
    card("Passages of B", ".brief", passageList(b.passages)),
  ];
}

function drawItem(item) {
  const question = textBlock(item.question ?? "The question was not recorded.", ".question");
  const report = item.report && element("div.notice.warn.brief", {}, `A user reports: ${item.report}`);
  const top = element("div.wide", {}, conversation(item.history), question, report);
  if (!item.sides) return element("div.case", {}, top, passageCards(item));
  if (item.sides.length === 1) return element("div.case.fitted", {}, top, answerCards(item));
  return element("div.case", {}, top, pairCards(item));
}

// Fills the node with the answer, in which the sorted spans are marked. A click on one unmarks it.
function drawMarks(node, answer, spans, unmark) {
  const codePoints = [...answer];
  const slice = (start, end) => codePoints.slice(start, end).join("");
  const pieces = [];
  let position = 0;
  spans.forEach(([start, end], index) => {
    const properties = { title: "Unsupported. Click to unmark.", onclick: () => unmark(index) };
    pieces.push(slice(position, start), element("mark", properties, slice(start, end)));
    position = end;
  });
  node.replaceChildren(...pieces, slice(position));
}

// The part of the selection that lies in the node, or null.
//
// It is counted in code points, as the server counts. The browser would count an emoji twice.
function selectedSpan(node) {
  const selection = getSelection();
  if (!node || selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  if (!range.intersectsNode(node)) return null;

  function codePointsBefore(container, offset) {
    const before = new Range();
    before.setStart(node, 0);
    before.setEnd(container, offset);
    return [...before.toString()].length;
  }

  const { startContainer, startOffset, endContainer, endOffset } = range;
  const start = node.contains(startContainer) ? codePointsBefore(startContainer, startOffset) : 0;
  const end = node.contains(endContainer) ? codePointsBefore(endContainer, endOffset) : [...node.textContent].length;
  return start < end ? [start, end] : null;
}
