// The screen that writes and checks golden cases. It draws the desk, and turns keys into actions.

const KEYS_OUTSIDE_FIELDS = "Outside a field: / searches, ↑ ↓ move, Space or 1–9 ticks, O reads on, P returns to the passages.";

// What both tasks share. A subclass gives the title, the buttons and what finishing a case does.
class Screen {
  constructor(desk) {
    this.desk = desk;
    this.form = new CaseFormView(desk, () => this.draw());
    this.finder = new Finder(desk, () => this.draw());
    this.shortcuts = {
      q: () => this.form.question.focus(),
      r: () => this.form.reference.focus(),
      t: () => this.form.tags.focus(),
      n: () => this.form.toggleUnanswerable(),
      "/": () => this.finder.searchBox.select(),
      f: () => this.finder.searchBox.select(),
      d: () => this.finder.showDocuments(),
      o: () => this.finder.read(this.finder.focusedPassage),
      p: () => this.finder.focusRow(0),
      ArrowUp: () => this.finder.moveFocus(-1),
      ArrowDown: () => this.finder.moveFocus(1),
      Enter: () => this.form.tags.focus(),
    };
    // What each part was last drawn from, so that a button is not replaced under the pointer.
    this.drawn = new Map();

    this.title = element("h1");
    this.counts = element("span.small");
    this.status = element("span", { role: "status" });
    this.alerts = element("div.alerts", { role: "alert" });
    this.actions = element("div.actions");
    this.below = element("div.small");
    this.pane = element("div.pane", { tabIndex: -1 }, this.form.root, this.actions, this.below);
    this.columns = element("div.columns", {}, this.pane, this.finder.root);
    this.end = element("div.welcome");
    this.help = element("p.small.keys", {}, `${this.fieldKeysHelp} ${KEYS_OUTSIDE_FIELDS}`);
    this.links = element("span.small.links");
    const top = element("div.row", {}, element("div.title", {}, this.title, this.counts, this.links), this.status);
    this.root = element("div.stHtml.desk", {}, top, this.alerts, this.columns, this.end, this.help);
    this.root.addEventListener("pointerdown", () => desk.outbox.noteActivity());
  }

  // The keys that work in a text box too.
  onAnyKey(event) {
    // The focus falls to the body when a button that was clicked is drawn no more.
    const isOurs = this.root.contains(event.target) || (event.target === document.body && this.root.isConnected);
    if (!isOurs) return;
    this.desk.outbox.noteActivity();
    if (isComposing(event) || !this.desk.draft) return;
    const isInBox = event.target.matches(TEXT_BOXES);
    const isEnter = event.key === "Enter" && !event.shiftKey;
    let action = null;
    if (isEnter && (event.ctrlKey || event.metaKey)) action = () => this.finish();
    else if (isEnter && isInBox) action = this.enterAction(event.target);
    else if (event.key === "Escape" && isInBox) action = () => this.pane.focus({ preventScroll: true });
    if (action) this.act(action, event);
  }

  onShortcut(key, event) {
    // Streamlit has shortcuts of its own, which must not see a letter.
    if (key.length === 1) event.stopPropagation();
    const passage = /^[1-9]$/.test(key) && this.finder.passages[key - 1];
    const action = passage ? () => this.desk.toggle(passage) : this.shortcuts[key];
    if (action && (this.desk.draft || key === "u")) this.act(action, event);
  }

  act(action, event) {
    event.preventDefault();
    event.stopPropagation();
    this.desk.outbox.noteActivity();
    if (event.repeat && !event.key.startsWith("Arrow")) return;
    action();
    this.draw();
  }

  redraw(node, source, children) {
    if (this.drawn.get(node) === JSON.stringify(source)) return;
    this.drawn.set(node, JSON.stringify(source));
    node.replaceChildren(...children().filter(Boolean));
  }

  button(key, label, action, classes = "") {
    const onclick = () => {
      action();
      this.draw();
    };
    return keyButton(key, label, onclick, classes);
  }

  draw() {
    const { draft, reply } = this.desk;
    this.columns.hidden = this.help.hidden = !draft;
    this.end.hidden = Boolean(draft);
    this.finder.root.hidden = !reply.corpus;
    if (draft) {
      this.form.draw();
      if (reply.corpus) this.finder.draw();
    }
    this.drawTask();
    this.drawStatus();
  }

  drawStatus() {
    const { outbox, isBegun, otherDrafts } = this.desk;
    const unsentCount = outbox.unsent.length;
    let [tone, text] = ["good", "✓ All saved"];
    if (unsentCount > 0) [tone, text] = [outbox.isOffline ? "bad" : "warn", `${unsentCount} not saved yet`];
    else if (outbox.refused.length > 0) [tone, text] = ["bad", `${outbox.refused.length} not saved`];
    else if (isBegun || otherDrafts.length > 0) [tone, text] = ["warn", "Draft, not saved yet"];
    this.status.className = `badge ${tone}`;
    // A screen reader announces every write to a status, even one of the same text.
    if (this.status.textContent !== text) this.status.textContent = text;
    this.drawAlerts();
  }

  drawAlerts() {
    const { desk } = this;
    const { refused, isOffline } = desk.outbox;
    const kept = desk.storage.isVolatile ? "This browser stores nothing, so keep this tab open" : "Your work is kept in this browser";
    const { otherDrafts } = desk;
    const source = [desk.problem, isOffline, otherDrafts, refused, refused.map((sent) => desk.canReopen(sent))];
    this.redraw(this.alerts, source, () => [
      isOffline && element("div.notice.warn", {}, `The server is not answering. ${kept}, and is sent when the server is back.`),
      desk.problem && element("div.notice.bad", {}, desk.problem),
      ...refused.map((sent) => this.refusal(sent)),
      ...otherDrafts.map((draft) => this.unfinished(draft)),
    ]);
  }

  unfinished(draft) {
    const text = `This browser has another unfinished case: “${draft.form.question}”`;
    return element("div.notice.row.plain", {}, element("span", {}, text), this.button("", "Open it", () => (this.desk.draft = draft)));
  }

  refusal(sent) {
    const { desk } = this;
    const written = [sent.form.reference, sent.comment].filter(Boolean).map((text) => ` “${text}”`);
    const text = `Not saved: “${sent.form.question}”. ${sent.cause}`;
    const canReopen = desk.canReopen(sent);
    const buttons = [
      canReopen && this.button("", "Open it again", () => desk.reopen(sent)),
      this.button("", "Dismiss", () => desk.outbox.dismissRefused(sent.token)),
    ];
    const lost = !canReopen && written.length > 0 && ` It had${written.join(",")}.`;
    return element("div.notice.row.bad", {}, element("span", {}, text, lost), element("span.actions", {}, buttons));
  }
}

class WritingScreen extends Screen {
  focusFirst() {
    this.form.question.focus({ preventScroll: true });
  }

  get fieldKeysHelp() {
    return "Enter goes on to the next field, Shift+Enter makes a new line, and Esc leaves a field.";
  }

  enterAction(box) {
    return () => this.leave(box);
  }

  // Enter leads from the question to the reference, the passages and the tags, and then saves.
  leave(box) {
    const { form, finder, desk } = this;
    if (box === form.question) {
      const hasOwnPlace = finder.isReading || desk.draft.form.passages.length > 0;
      if (desk.reply.corpus && !hasOwnPlace) finder.search(box.value);
      form.reference.focus();
    } else if (box === form.tags) {
      this.finish();
    } else if (desk.reply.corpus) {
      finder.focusRow(0);
    } else {
      form.tags.focus();
    }
  }

  finish() {
    if (!this.desk.save()) return;
    this.draw();
    this.focusFirst();
  }

  drawTask() {
    const { desk } = this;
    const { opened, reply } = desk;
    this.title.textContent = opened ? `Case ${opened.id}` : `Write cases for ${reply.dataset}`;
    this.counts.textContent = `${pluralize(reply.cases, "case")} in the draft`;
    const titles = { cases: "All cases", write: opened && "A new case", attention: "Needs attention", checking: "Have them checked" };
    this.redraw(this.links, reply.links, () =>
      Object.entries(titles).map(([name, title]) => title && element("a", { href: reply.links[name] }, title)),
    );
    this.redraw(this.actions, desk.isBegun, () => [
      this.button("Ctrl+Enter", opened ? "Save" : "Save, and begin the next", () => this.finish(), ".primary"),
      desk.isBegun && this.button("", opened ? "Discard my changes" : "Clear the form", () => this.discard()),
    ]);

    const recent = reply.recent.filter(({ id }) => id !== opened?.id);
    const links = recent.map(({ id, question }) => [question, `${reply.links.write}&${new URLSearchParams({ case: id })}`]);
    this.redraw(this.below, links, () => [
      links.length > 0 && element("span.label", {}, "Saved last"),
      ...links.map(([question, href]) => element("a.one-line", { href, dir: "auto" }, question)),
    ]);
  }

  discard() {
    if (confirm("Discard what you have written in this form?")) this.desk.discard();
  }
}

class CheckingScreen extends Screen {
  constructor(desk) {
    super(desk);
    // The item that is being rejected, while its reason is typed.
    this.rejecting = null;
    Object.assign(this.shortcuts, {
      a: () => this.decide("approve"),
      x: () => this.askForReason(),
      s: () => this.decide("skip"),
      u: () => desk.undo(),
      c: () => this.form.comment.focus(),
      Enter: () => this.focusFirst(),
    });
    this.form.comment.addEventListener("keydown", ({ key }) => key === "Escape" && (this.rejecting = null));
  }

  get isRejecting() {
    return this.rejecting !== null && this.rejecting === this.desk.item;
  }

  focusFirst() {
    this.pane.focus({ preventScroll: true });
  }

  askForReason() {
    this.rejecting = this.desk.item;
    this.form.comment.focus();
  }

  get fieldKeysHelp() {
    return "Esc leaves a field, and Ctrl+Enter approves from inside one.";
  }

  // Here a letter decides a case, so Enter does not lead out of a text that may go on.
  enterAction(box) {
    if (box === this.finder.searchBox) return () => this.finder.focusRow(0);
    return this.isRejecting && box === this.form.comment ? () => this.decide("reject") : null;
  }

  finish() {
    this.decide(this.isRejecting ? "reject" : "approve");
  }

  decide(action) {
    this.rejecting = null;
    if (!this.desk.decide(action)) return;
    this.focusFirst();
    this.pane.scrollTop = 0;
  }

  drawTask() {
    const { desk, isRejecting } = this;
    const { done, left } = desk.counts;
    this.title.textContent = desk.reply.queue.name;
    this.counts.textContent = `${done.toLocaleString()} done · ${left.toLocaleString()} left`;
    this.form.comment.placeholder = isRejecting ? "Why? Enter rejects the case, and Esc does not." : "";
    const canUndo = desk.undoStack.length > 0;
    const undo = () => canUndo && this.button("U", "Undo", () => desk.undo());
    this.redraw(this.actions, [desk.isChanged, isRejecting, canUndo], () =>
      isRejecting
        ? [this.button("Enter", "Reject the case", () => this.decide("reject"), ".primary"), this.button("Esc", "Keep it", () => (this.rejecting = null))]
        : [
            this.button("A", desk.isChanged ? "Approve with my corrections" : "Approve", () => this.decide("approve"), ".primary"),
            this.button("X", "Reject", () => this.askForReason()),
            this.button("S", "Skip", () => this.decide("skip")),
            undo(),
            desk.isChanged && this.button("", "Discard my corrections", () => desk.discard()),
          ],
    );
    this.below.textContent = "To correct the case, change its fields or its passages, and then approve it.";
    const [title, detail] = this.endMessage();
    const hasSkipped = desk.reply.skipped.length > 0 && !desk.reply.queue.is_closed;
    const revisit = () => hasSkipped && this.button("", "Look at the skipped cases again", () => desk.revisitSkipped());
    this.redraw(this.end, [title, detail, canUndo, hasSkipped], () => [
      element("h1", {}, title),
      element("p", {}, detail),
      element("p.actions", {}, element("a.button", { href: desk.reply.links.back }, "Back to your queues"), undo(), revisit()),
    ]);
  }

  endMessage() {
    const { reply, outbox } = this.desk;
    const { unfinished, own } = reply.counts;
    if (outbox.unsent.length > 0) return ["Saving…", "Your last decisions are on their way to the server."];
    if (reply.queue.is_closed) return ["This queue is closed", "It hands out no more cases. Your decisions are kept."];
    if (own > 0) return ["The rest needs someone else", `You wrote ${own.toLocaleString()} of the ${pluralize(unfinished, "case")} left, and nobody checks their own.`];
    if (unfinished > 0) return ["You have finished your part", `The queue still has ${pluralize(unfinished, "case")} that you skipped or that others hold.`];
    return ["Every case is checked", "The decisions are in the dataset's draft, which an editor can now publish."];
  }
}
