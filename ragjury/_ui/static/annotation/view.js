// The judging screen: draws the desk, and turns keys and clicks into its actions.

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
    this.shortcuts = {
      u: () => desk.undo(),
      s: () => desk.finish("skipped"),
      f: () => desk.change((draft) => (draft.flagged = !draft.flagged)),
      c: () => this.panel.comment.focus(),
      m: () => this.markSelection(),
      d: () => this.suggested().forEach((span) => desk.mark(...span)),
      l: () => desk.showHistory(desk.historyPage ? 0 : 1),
      Enter: () => desk.confirm(),
      Escape: () => (desk.historyPage ? desk.showHistory(0) : desk.draft.amends && desk.stopAmending()),
      ArrowUp: () => this.moveCursor(-1),
      ArrowDown: () => this.moveCursor(1),
    };
    this.panel = new Panel(desk, this);
    this.parts = { bar: el("div.row"), alerts: el("div"), item: el("div.item") };
    const { bar, alerts, item } = this.parts;
    this.root = el("div.judging.stHtml", {}, bar, alerts, el("div.desk", {}, item, this.panel.root));
  }

  act(action) {
    this.desk.courier.activeAt = Date.now();
    this.desk.wasAway = false; // from here on, the item on screen must stay
    action();
    this.draw();
    this.panel.focusIfTyping();
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target.closest?.("input:not([type=checkbox]), textarea, [role=listbox]")) return;
    if (event.key === "Enter" && event.target.closest?.("a, button, summary")) return;
    if (event.key.startsWith("Page") && !this.root.classList.contains("idle")) return this.turnPage(event);
    const action = this.actionFor(keyOf(event));
    if (!action) return;
    event.preventDefault();
    event.stopPropagation(); // Streamlit has shortcuts of its own
    // A key that is held down must not label the items that fly past.
    if (!event.repeat) this.act(action);
  }

  // The texts scroll, and the question and the choices stay where they are.
  turnPage(event) {
    event.preventDefault();
    const way = event.key === "PageUp" ? -0.8 : 0.8;
    for (const pane of this.parts.item.querySelectorAll(event.shiftKey ? ".answer, .history" : ".passages, .brief")) {
      pane.scrollBy(0, way * pane.clientHeight);
    }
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

  // The grounding detector's marks, where the queue shows scores.
  suggested() {
    return this.desk.items.get(this.desk.current)?.sides?.[0].suggested ?? [];
  }

  button(kind, key, words, action) {
    const properties = {
      // Keeps the selection that is to be marked, but hands the keys back from a text box.
      onmousedown: (event) => {
        event.preventDefault();
        document.activeElement?.blur();
      },
      // The second click of a double click would land on the next item.
      onclick: (event) => event.detail < 2 && this.act(action),
    };
    return el(`button.${kind}`, properties, key && el("kbd", {}, key), words);
  }

  // Redraws only what changed, so that a reply from the server disturbs no selection or typing.
  draw() {
    const { desk } = this;
    const showsItem = desk.current !== null && !desk.historyPage;
    const subject = showsItem ? desk.draft : JSON.stringify([desk.historyPage, desk.reply.history, this.ending()]);
    if (subject !== this.subject) {
      this.subject = subject;
      this.marked = "[]";
      this.root.dataset.item = showsItem ? desk.current : "";
      const content = showsItem ? drawItem(desk.items.get(desk.current)) : this.history() || this.end();
      this.parts.item.replaceChildren(content);
      this.root.closest("[data-testid=stMain]")?.scrollTo(0, 0);
      if (showsItem && this.suggested().length) {
        const words = `Start from the detector's ${plural(this.suggested().length, "mark")}`;
        content.querySelector(".markable").before(this.button("suggest", "D", words, this.shortcuts.d));
      }
      this.root.classList.toggle("idle", !showsItem);
      if (showsItem) this.panel.fillTexts();
    }
    if (showsItem) this.drawDraft();
    this.drawBar();
  }

  drawDraft() {
    const { desk } = this;
    const { spans } = desk.draft;
    if (this.marked !== (this.marked = JSON.stringify(spans)) && desk.queue.mode === "answers") {
      const node = this.root.querySelector(".markable");
      const unmark = (index) => this.act(() => desk.change((draft) => draft.spans.splice(index, 1)));
      if (node) drawMarks(node, desk.items.get(desk.current).sides[0].answer, spans, unmark);
    }
    this.panel.update();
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
    const { blocked } = desk.reply.counts;
    desk.clock();
    const seconds = desk.current === null ? "" : `${Math.floor(desk.draft.elapsed / 1000)} s on this item`;
    this.words ??= { progress: el("progress"), counts: el("span.small"), status: el("span", { role: "status" }) };
    if (!this.parts.bar.firstChild) {
      const mine = this.button("action", "l", "My labels", this.shortcuts.l);
      const name = el("h1", {}, desk.queue.name);
      this.parts.bar.append(el("div.title", {}, name, this.words.progress, this.words.counts), el("div.title", {}, this.words.status, mine));
    }
    Object.assign(this.words.progress, { max: Math.max(done + left, 1), value: done });
    this.words.counts.textContent = [`${done} done`, `${left} left`, blocked && `${blocked} held by others`, seconds].filter(Boolean).join(" · ");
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
      current !== null && draft.amends && ["plain", "You are amending an earlier label. It stands until you save this one; Esc leaves it as it was."],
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
    const query = new URLSearchParams(location.search);
    query.delete("queue");
    const others = el("a.button", { href: `./review?${query}` }, "Other queues");
    return el("div.welcome", {}, el("h2", {}, title), el("p.lead", {}, detail), el("div.actions", {}, undo, others));
  }
}
