// Draws an item's texts, and the marks in its answer. Users' text only ever becomes text nodes,
// or comes in a timeline's HTML, in which the server's template has escaped it.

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

function earlierMessages(history) {
  if (history.length === 0) return [];
  const turns = history.map(({ role, content }) =>
    element("div.entry.small", {}, element("span.label", {}, role), textBlock(content)),
  );
  // The turns are reversed here and again by CSS, so that the box opens scrolled to the latest.
  const box = element("div.history", { tabIndex: 0 }, turns.reverse());
  return [element("h3", {}, `Earlier messages: ${history.length}`), box];
}

// All the turns of a conversation, with the item's own marked. It is drawn as on the case page.
function conversationCard({ turns, skipped, total }, itemId) {
  const place = turns.findIndex((turn) => turn.item === itemId);
  const rows = turns.map(({ question, answer }, index) => {
    const title = `Turn ${skipped + index + 1}`;
    if (index === place) {
      return element("div.turn.current", {}, element("b", {}, `▸ ${title}`), muted("This turn, in full below"));
    }
    const texts = [textBlock(element("b", {}, question)), answer ? textBlock(answer) : muted("No answer.")];
    return element("div.turn", {}, muted(title), element("div", {}, texts));
  });
  return element(
    "div.card.conversation",
    {},
    element("h3", {}, `Conversation: turn ${skipped + place + 1} of ${total}`),
    element("div.turns.earlier", { tabIndex: 0 }, rows.slice(0, place).reverse()),
    rows[place],
    element("div.turns", { tabIndex: 0 }, rows.slice(place + 1)),
  );
}

function timelineCard(side) {
  if (!side.timeline) return null;
  const timeline = element("template", { innerHTML: side.timeline.html }).content.firstElementChild;
  // HTML has no carriage returns, and marks are counted in the answer as it was given.
  timeline.querySelector(".markable")?.replaceChildren(side.answer);
  return timeline;
}

function passageList(passages) {
  if (passages.length === 0) return muted("No passage text was recorded.");
  return passages.map((passage, index) =>
    element("div.entry", {}, element("b", {}, `${index + 1}.`), textBlock(passage)),
  );
}

// A side is one run's answer with its passages.
function notesOn(side) {
  const caption = side.caption && element("div.small", {}, side.caption);
  return [caption, side.failed && element("div.notice.bad", {}, "The system failed on this case.")];
}

function answerOf(side) {
  const nodes = notesOn(side);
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

// Beside a timeline, a card with nothing in it would only take its room.
function answerCards(item) {
  const [side] = item.sides;
  const hasReference = item.references.length > 0 || !side.timeline;
  const hasPassages = side.passages.length > 0 || !side.timeline;
  const passagesTitle = [`Passages: ${side.passages.length}`, side.passages.length > 0 && keyHint(" · PgDn scrolls")];
  return [
    card("Answer", ".answer", answerOf(side), hasReference ? "" : ".wide"),
    hasReference && referenceCard(item, ".answer"),
    timelineCard(side),
    hasPassages && card(passagesTitle, ".passages", passageList(side.passages), ".wide.pane"),
  ];
}

function pairCards(item) {
  const [a, b] = item.sides;
  const hasSteps = Boolean(a.timeline || b.timeline);
  const hasPassages = a.passages.length + b.passages.length > 0 || !hasSteps;
  return [
    card("Answer A", ".answer", answerOf(a)),
    card("Answer B", ".answer", answerOf(b)),
    (item.references.length > 0 || !hasSteps) && referenceCard(item, ".brief", ".wide"),
    timelineCard(a),
    timelineCard(b),
    hasPassages && card("Passages of A", ".brief", passageList(a.passages)),
    hasPassages && card("Passages of B", ".brief", passageList(b.passages)),
  ];
}

function questionOf(item) {
  return item.erased ? "This case was erased." : (item.question ?? "The question was not recorded.");
}

function drawItem(item, itemId) {
  const [side, otherSide] = item.sides ?? [];
  const isAllInSteps = side?.timeline?.tells_all;
  const top = element(
    "div.wide",
    {},
    item.conversation && conversationCard(item.conversation, itemId),
    earlierMessages(item.history),
    isAllInSteps ? notesOn(side) : textBlock(questionOf(item), ".question"),
    item.report && element("div.notice.warn.brief", {}, `A user reports: ${item.report}`),
  );
  if (!side) return element("div.case", {}, top, passageCards(item));
  if (otherSide) return element("div.case", {}, top, pairCards(item));
  if (isAllInSteps) return element("div.case", {}, top.hasChildNodes() && top, timelineCard(side));
  return element(side.timeline || item.conversation ? "div.case" : "div.case.fitted", {}, top, answerCards(item));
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
