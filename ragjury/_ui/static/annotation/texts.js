// Draws an item. Users' text only ever becomes text nodes.
function el(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const text = (content, kind = "") => el(`div.text${kind}`, { dir: "auto" }, content);
const muted = (content) => el("span.muted", {}, content);

function card(title, kind, content, width = "") {
  return el(`div.card${width}`, {}, el("h3", {}, title), el(`div.${kind}`, { tabIndex: 0 }, content));
}

function conversation(history) {
  const turn = ({ role, content }) => el("div.entry.small", {}, el("span.label", {}, role), text(content));
  // Reversed in the markup and by CSS, so that the box opens scrolled to the latest turn.
  const box = el("div.history", { tabIndex: 0 }, history.map(turn).reverse());
  return history.length > 0 && [el("h3", {}, `Earlier messages: ${history.length}`), box];
}

function passageList(passages) {
  const entry = (passage, index) => el("div.entry", {}, el("b", {}, `${index + 1}.`), text(passage));
  return passages.length ? passages.map(entry) : muted("No passage text was recorded.");
}

function answerOf(side) {
  return [
    side.caption && el("div.small", {}, side.caption),
    side.failed && el("div.notice.bad", {}, "The system failed on this case."),
    side.answer ? text(side.answer, ".markable") : !side.failed && muted("The answer is empty."),
  ];
}

function drawItem(item) {
  const question = text(item.question ?? "The question was not recorded.", ".question");
  const references = item.references.map((reference) => text(reference, ".entry"));
  const reference = (kind, width) => card("Reference", kind, references.length ? references : muted("None."), width);
  const report = item.report && el("div.notice.warn.brief", {}, `A user reports: ${item.report}`);
  let body;
  if (!item.sides) {
    body = [card("Passage", "passages", text(item.passage), ".wide"), reference("brief", ".wide")];
  } else if (item.sides.length === 1) {
    const { passages } = item.sides[0];
    const retrieved = card(`Passages: ${passages.length}${passages.length ? " · PgDn scrolls" : ""}`, "passages", passageList(passages), ".wide.pane");
    body = [card("Answer", "answer", answerOf(item.sides[0])), reference("answer"), retrieved];
  } else {
    body = [
      ...item.sides.map((side, index) => card(`Answer ${"AB"[index]}`, "answer", answerOf(side))),
      reference("brief", ".wide"),
      ...item.sides.map((side, index) => card(`Passages of ${"AB"[index]}`, "brief", passageList(side.passages))),
    ];
  }
  return el(item.sides?.length === 1 ? "div.case.fitted" : "div.case", {}, el("div.wide", {}, conversation(item.history), question, report), body);
}

function drawMarks(node, answer, spans, unmark) {
  const points = [...answer];
  const slice = (start, end) => points.slice(start, end).join("");
  const pieces = spans.flatMap(([start, end], index) => [
    slice(spans[index - 1]?.[1] ?? 0, start),
    el("mark", { title: "Unsupported. Click to unmark.", onclick: () => unmark(index) }, slice(start, end)),
  ]);
  node.replaceChildren(...pieces, slice(spans.at(-1)?.[1] ?? 0));
}

// The part of the selection that lies in the node, in code points: the browser counts an emoji twice.
function selectedSpan(node) {
  const selection = getSelection();
  if (!node || selection.isCollapsed || !selection.getRangeAt(0).intersectsNode(node)) return null;
  const chosen = selection.getRangeAt(0);
  const offset = (container, at, outside) => {
    if (!node.contains(container)) return outside;
    const before = new Range();
    before.setStart(node, 0);
    before.setEnd(container, at);
    return [...before.toString()].length;
  };
  const start = offset(chosen.startContainer, chosen.startOffset, 0);
  const end = offset(chosen.endContainer, chosen.endOffset, [...node.textContent].length);
  return start < end ? [start, end] : null;
}
