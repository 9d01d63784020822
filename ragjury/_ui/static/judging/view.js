// The judging screen: draws the desk, and turns keys and clicks into its actions.
const CHOICE_KEYS = "1234567890qwertyiopa";

function keysOf({ type, choices }) {
  if (type === "yes_no") return ["y", "n"];
  const areDigits = choices.every(([value]) => Number.isInteger(value) && value >= 0 && value <= 9);
  return choices.map(([value], index) => (areDigits ? String(value) : CHOICE_KEYS[index]));
}

// By the key's place where the layout gives no plain digit or letter, as in French or Korean.
function keyOf(event) {
  if (/^[a-z0-9]$/i.test(event.key)) return event.key.toLowerCase();
  return /^(?:Digit|Key)(\w)$/.exec(event.code)?.[1].toLowerCase() ?? event.key;
}

const plural = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
const inWords = (answer) => (answer === true ? "yes" : answer === false ? "no" : String(answer));

class View {
  constructor(desk) {
    this.desk = desk;
    this.parts = { bar: el("div.row"), alerts: el("div"), item: el("div.item"), panel: el("div.panel") };
    const { bar, alerts, item, panel } = this.parts;
    this.root = el("div.judging.stHtml", {}, bar, alerts, el("div.desk", {}, item, panel));
    this.shortcuts = {
      u: () => desk.undo(),
      Backspace: () => desk.undo(),
      s: () => desk.finish("skipped"),
      f: () => desk.change((draft) => (draft.flagged = !draft.flagged)),
      c: () => this.comment?.focus(),
      m: () => this.markSelection(),
      l: () => desk.showHistory(desk.historyPage ? 0 : 1),
      Enter: () => desk.confirm(),
      Escape: () => (desk.historyPage ? desk.showHistory(0) : desk.draft.amends && desk.stopAmending()),
      ArrowUp: () => this.moveCursor(-1),
      ArrowDown: () => this.moveCursor(1),
    };
  }

  act(action) {
    this.desk.courier.activeAt = Date.now();
    action();
    this.draw();
    const criterion = this.desk.current !== null && this.desk.criteria[this.desk.draft.cursor];
    if (criterion?.type === "comment" && document.activeElement !== this.comment) this.fields.get(criterion).focus();
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target.closest?.("input:not([type=checkbox]), textarea, [role=listbox]")) return;
    if (event.key === "Enter" && event.target.closest?.("a, button, summary")) return;
    const action = this.actionFor(keyOf(event));
    if (!action) return;
    event.preventDefault();
    event.stopPropagation(); // Streamlit has shortcuts of its own
    // A key that is held down must not label the items that fly past.
    if (!event.repeat) this.act(action);
  }

  actionFor(key) {
    const { desk } = this;
    if (desk.historyPage) return ["l", "Escape"].includes(key) && this.shortcuts[key];
    if (desk.current !== null) {
      const { cursor } = desk.draft;
      const index = keysOf(desk.criteria[cursor]).indexOf(key);
      if (index >= 0) return () => desk.choose(cursor, desk.criteria[cursor].choices[index][0]);
    }
    return this.shortcuts[key];
  }

  moveCursor(step) {
    const size = this.desk.criteria.length;
    this.desk.draft.cursor = (this.desk.draft.cursor + step + size) % size;
  }

  markSelection() {
    const span = this.desk.queue.mode === "answers" && selectedSpan(this.root.querySelector(".markable"));
    if (span) this.desk.mark(...span);
  }

  button(kind, key, words, action, isOn) {
    const properties = {
      ariaPressed: isOn === undefined ? null : String(isOn),
      onmousedown: (event) => event.preventDefault(), // keeps the selection that is to be marked
      // The second click of a double click would land on the next item.
      onclick: (event) => event.detail < 2 && this.act(action),
    };
    return el(`button.${kind}`, properties, key && el("kbd", {}, key), words);
  }

  textArea(placeholder, value, write, done) {
    const onkeydown = (event) => {
      const isDone = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
      if (!isDone || event.isComposing) return;
      event.preventDefault();
      event.target.blur();
      if (event.key === "Enter" && done) this.act(done);
    };
    const oninput = (event) => {
      this.desk.courier.activeAt = Date.now();
      this.desk.change((draft) => write(draft, event.target.value.toWellFormed()));
      this.drawBar();
    };
    return el("textarea", { placeholder, ariaLabel: placeholder, value, rows: 2, oninput, onkeydown });
  }

  // Redraws only what changed, so that a reply from the server disturbs no selection or typing.
  draw() {
    const { desk } = this;
    const showsItem = desk.current !== null && !desk.historyPage;
    const subject = showsItem ? desk.draft : JSON.stringify([desk.historyPage, desk.reply.history, this.ending()]);
    if (subject !== this.subject) {
      this.subject = subject;
      this.answered = this.marked = null;
      this.root.dataset.item = showsItem ? desk.current : "";
      const content = showsItem ? drawItem(desk.items.get(desk.current)) : this.history() || this.end();
      this.parts.item.replaceChildren(content);
      this.buildPanel(showsItem);
    }
    if (showsItem) this.drawDraft();
    this.drawBar();
  }

  buildPanel(showsItem) {
    const { desk } = this;
    this.choices = desk.criteria.map(() => el("div.choices"));
    this.blocks = [];
    this.fields = new Map();
    this.actions = el("div.actions");
    this.comment = null;
    if (!showsItem) return this.parts.panel.replaceChildren();
    this.blocks = desk.criteria.map((criterion, index) => {
      const { name, question, type, optional } = criterion;
      if (type === "comment") {
        const write = (draft, value) => Object.assign(draft, { cursor: index, answers: { ...draft.answers, [name]: value } });
        const done = () => desk.moveOn(desk.autoAdvance);
        this.fields.set(criterion, this.textArea(name, desk.draft.answers[name] ?? "", write, done));
      }
      const hint = [name, type === "categories" && "any number, then Enter", optional && "optional"];
      const title = el("div.row", {}, el("b", {}, question || name), el("span.small", {}, hint.filter(Boolean).join(" · ")));
      return el(desk.criteria.length > 2 ? "div.criterion.dense" : "div.criterion", {}, title, this.fields.get(criterion) ?? this.choices[index]);
    });
    this.comment = this.textArea("Comment (c)", desk.draft.comment, (draft, value) => (draft.comment = value));
    const toggle = el("input", { type: "checkbox", checked: desk.autoAdvance });
    toggle.onchange = () => desk.setAutoAdvance(toggle.checked);
    const guidelines = el("details", { open: this.showsGuidelines ?? !desk.reply.counts.done });
    guidelines.append(el("summary", {}, "Guidelines"), text(desk.queue.guidelines, ".small"));
    guidelines.ontoggle = () => (this.showsGuidelines = guidelines.open);
    const auto = el("label.small", {}, toggle, " Go on after the last criterion");
    this.parts.panel.replaceChildren(...this.blocks, this.comment, this.actions, auto, desk.queue.guidelines && guidelines);
  }

  drawDraft() {
    const { desk } = this;
    const { answers, cursor, flagged, spans, amends } = desk.draft;
    if (this.marked !== (this.marked = JSON.stringify(spans)) && desk.queue.mode === "answers") {
      const node = this.root.querySelector(".markable");
      const unmark = (index) => this.act(() => desk.change((draft) => draft.spans.splice(index, 1)));
      if (node) drawMarks(node, desk.items.get(desk.current).sides[0].answer, spans, unmark);
    }
    if (this.answered === (this.answered = JSON.stringify([answers, cursor, flagged]))) return;
    desk.criteria.forEach((criterion, index) => {
      const keys = keysOf(criterion);
      const chosen = [answers[criterion.name]].flat();
      const buttons = criterion.choices.map(([value, words], n) => {
        const number = criterion.type === "scale" && String(value) !== keys[n] ? `${value} ` : "";
        const label = el("span", {}, number + words);
        const button = this.button("choice", keys[n], label, () => desk.choose(index, value), chosen.includes(value));
        return Object.assign(button, { title: words });
      });
      this.choices[index].replaceChildren(...buttons);
      this.blocks[index].classList.toggle("active", index === cursor);
    });
    const action = (key, words, isOn) => this.button("action", key, words, this.shortcuts[key], isOn);
    this.actions.replaceChildren(
      this.button("action", "↵", "Save", () => desk.save()),
      action("u", amends ? "Leave as it was" : "Undo"),
      action("s", "Skip"),
      action("f", "Flag", flagged),
      desk.queue.mode === "answers" ? action("m", "Mark selection unsupported") : "",
    );
  }

  drawBar() {
    const { desk } = this;
    const outbox = desk.courier.outbox;
    const refused = desk.shelf.all("refused");
    const isCutOff = desk.courier.isCutOff;
    const hasDraft = desk.drafts.length > 0;
    const [tone, status] = outbox.length
      ? [isCutOff ? "bad" : "warn", `${outbox.length} not saved yet`]
      : refused.length
        ? ["bad", `${refused.length} not saved`]
        : hasDraft
          ? ["warn", "Draft, not saved yet"]
          : ["good", "✓ All saved"];
    const { done, left } = this.counts();
    desk.clock();
    const seconds = desk.current === null ? "" : `${Math.floor(desk.draft.elapsed / 1000)} s on this item`;
    this.words ??= { progress: el("progress"), counts: el("span.small"), status: el("span", { role: "status" }) };
    if (!this.parts.bar.firstChild) {
      const mine = this.button("action", "l", "My labels", this.shortcuts.l);
      const name = el("h1", {}, desk.queue.name);
      this.parts.bar.append(el("div.title", {}, name, this.words.progress, this.words.counts), el("div.title", {}, this.words.status, mine));
    }
    Object.assign(this.words.progress, { max: Math.max(done + left, 1), value: done });
    this.words.counts.textContent = [`${done} done`, `${left} left`, seconds].filter(Boolean).join(" · ");
    this.words.status.className = `badge ${tone}`;
    if (this.words.status.textContent !== status) this.words.status.textContent = status;
    this.drawAlerts(isCutOff, refused);
  }

  // The server's counts, moved by what it has not heard of yet.
  counts() {
    const { hand, counts } = this.desk.reply;
    const last = new Map(this.desk.courier.outbox.map((verdict) => [verdict.item, verdict.state]));
    const states = hand.map((item) => last.get(item));
    const given = states.filter((state) => state === "given").length;
    return { done: counts.done + given, left: counts.left - given - states.filter((state) => state === "skipped").length };
  }

  drawAlerts(isCutOff, refused) {
    const { shelf, current, draft } = this.desk;
    const kept = shelf.overflow.size ? "This browser stores nothing, so keep this tab open" : "Your work is kept in this browser";
    const notices = [
      isCutOff && ["warn", `The server is not answering. ${kept}; it is sent when the server is back.`],
      current !== null && draft.amends && ["plain", "You are amending an earlier label. It stands until you save this one."],
      ...refused.map((verdict) => ["bad", `Not saved, because ${verdict.cause} You gave ${this.summary(verdict)}`, verdict.token]),
    ].filter(Boolean);
    if (this.alerted === (this.alerted = JSON.stringify(notices))) return;
    const dismiss = (token) => this.button("action", "", "Dismiss", () => shelf.remove("refused", token));
    const nodes = notices.map(([tone, words, token]) => el(`div.notice.row.${tone}`, {}, words, token && dismiss(token)));
    this.parts.alerts.replaceChildren(...nodes);
  }

  summary({ state, answers = {}, flagged, comment }) {
    const said = Object.entries(answers).map(([name, answer]) => `${name} ${inWords(answer)}`);
    return [...(state === "skipped" ? ["skipped"] : said), flagged && "flagged", comment && `“${comment}”`].filter(Boolean).join(" · ");
  }

  history() {
    const { desk } = this;
    if (!desk.historyPage) return null;
    const row = (label) =>
      el("tr", {},
        el("td", {}, el("span.clip", {}, desk.items.get(label.item)?.question ?? "")),
        el("td.small", {}, this.summary(label)),
        el("td.num", {}, desk.items.has(label.item) && this.button("action", "", "Amend", () => desk.amend(label))));
    const page = (words, step) => this.button("action", "", words, () => desk.showHistory(desk.historyPage + step));
    const back = this.button("action", "Esc", "Back", this.shortcuts.Escape);
    return el("div.card", {},
      el("div.row", {}, el("h3", {}, "Your labels, newest first"), back),
      desk.reply.history.length ? el("table.grid", {}, el("tbody", {}, desk.reply.history.map(row))) : muted("None so far."),
      el("div.actions", {}, desk.historyPage > 1 && page("Newer", -1), desk.reply.has_older && page("Older", 1)));
  }

  ending() {
    const { counts, progress } = this.desk.reply;
    if (this.counts().left > 0) return ["Fetching the next items…", ""];
    if (this.desk.courier.outbox.length) return ["Saving…", "Your last labels are on their way to the server."];
    if (counts.blocked) {
      return ["The rest is held by others", `${plural(counts.blocked, "item")} may come free if they stop. This page keeps looking.`];
    }
    const open = progress.slots - progress.done;
    return open
      ? ["You have finished your part", `The queue still needs ${plural(open, "label")} from other reviewers.`]
      : ["This queue is finished", "Every item has all its labels."];
  }

  end() {
    const [title, detail] = this.ending();
    const undo = this.desk.trail.length > 0 && this.button("action", "u", "Undo", this.shortcuts.u);
    return el("div.welcome", {}, el("h2", {}, title), el("p.lead", {}, detail), el("div.actions", {}, undo));
  }
}
