// The annotation screen. It draws the controller's state, and turns keys and clicks into actions.

// The part of a box's height that PageUp and PageDown scroll it by.
const SCROLL_SHARE = 0.8;

function describeAnswer(answer) {
  if (typeof answer === "boolean") return answer ? "yes" : "no";
  return String(answer);
}

function describeLabel({ state, answers = {}, flagged, comment, wrong_steps = [] }) {
  const parts =
    state === "skipped"
      ? ["skipped"]
      : Object.entries(answers).map(([name, answer]) => `${name} ${describeAnswer(answer)}`);
  if (wrong_steps.length > 0) parts.push(describeSteps(wrong_steps));
  if (flagged) parts.push("flagged");
  if (comment) parts.push(`“${comment}”`);
  return parts.join(" · ");
}

class View {
  constructor(controller) {
    this.controller = controller;
    this.shortcuts = {
      u: () => controller.undo(),
      s: () => controller.skip(),
      f: () => controller.toggleFlag(),
      c: () => this.panel.commentBox.focus(),
      m: () => this.mark(this.selectedSpan()),
      d: () => this.suggestedSpans().forEach(([start, end]) => controller.mark(start, end)),
      l: () => controller.showHistory(controller.historyPage ? 0 : 1),
      a: () => controller.toggleAllTurns(),
      j: () => this.stepMarker?.move(1),
      k: () => this.stepMarker?.move(-1),
      g: () => this.stepMarker?.goToFault(),
      x: () => this.stepMarker?.toggle(),
      Enter: () => controller.confirm(),
      Escape: () => controller.cancel(),
      ArrowUp: () => controller.moveCursor(-1),
      ArrowDown: () => controller.moveCursor(1),
    };
    // What each part was last drawn from, so that only a part that has changed is drawn again.
    this.drawn = { content: null, spans: null, alerts: null };
    // It is null unless the item on screen has steps that can be marked.
    this.stepMarker = null;

    this.progress = element("progress");
    this.counts = element("span.small");
    this.status = element("span", { role: "status" });
    this.alerts = element("div");
    this.content = element("div.item");
    this.panel = new Panel(controller, this);
    const historyButton = this.button("action", "l", "My labels", this.shortcuts.l);
    const bar = element(
      "div.row",
      {},
      element("div.title", {}, element("h1", {}, controller.queue.name), this.progress, this.counts),
      element("div.title", {}, this.status, historyButton),
    );
    const columns = element("div.workbench", {}, this.content, this.panel.root);
    this.root = element("div.annotation.stHtml", {}, bar, this.alerts, columns);
  }

  // Whether an item is on screen, rather than the list of labels or the end of the queue.
  get showsItem() {
    return this.controller.hasItem && !this.controller.historyPage;
  }

  // Keys and clicks

  // Carries out what a key or a click asks for, and shows the result.
  act(action) {
    this.controller.onUserAction();
    action();
    this.draw();
    this.panel.focusActiveTextBox();
  }

  onKey(key, event) {
    if (key.startsWith("Page") && this.showsItem) {
      this.scrollTexts(event);
      return;
    }
    const action = this.actionFor(key);
    if (!action) return;
    event.preventDefault();
    // Streamlit has shortcuts of its own, which must not see the key.
    event.stopPropagation();
    // A key that is held down must not label the items that fly past.
    const onlyMoves = action === this.shortcuts.j || action === this.shortcuts.k;
    if (!event.repeat || onlyMoves) this.act(action);
  }

  // Scrolls the texts inside their boxes, so that the question and the choices stay in place.
  scrollTexts(event) {
    event.preventDefault();
    const share = event.key === "PageUp" ? -SCROLL_SHARE : SCROLL_SHARE;
    const selector = event.shiftKey ? ".answer, .history, .turns" : ".passages, .brief, .steps";
    for (const box of this.content.querySelectorAll(selector)) box.scrollBy(0, share * box.clientHeight);
    // In a small window the boxes are as long as their texts, and the page scrolls behind the panel.
    const isPanelPinned = getComputedStyle(this.panel.root).position === "sticky";
    if (isPanelPinned) this.root.closest("[data-testid=stMain]")?.scrollBy(0, (share * innerHeight) / 2);
  }

  // What a key does now: a choice of the framed criterion comes before a shortcut.
  actionFor(key) {
    const { controller } = this;
    if (controller.historyPage) return key === "l" || key === "Escape" ? this.shortcuts[key] : null;
    if (controller.hasItem) {
      const { cursor } = controller.draft;
      const criterion = controller.criteria[cursor];
      const position = choiceKeys(criterion).indexOf(key);
      if (position >= 0) {
        const [value] = criterion.choices[position];
        return () => controller.choose(cursor, value);
      }
    }
    return this.shortcuts[key];
  }

  // The selected part of the answer, where that can be marked; or null.
  selectedSpan() {
    return this.controller.queue.mode === "answers" ? selectedSpan(this.root.querySelector(".markable")) : null;
  }

  mark(span) {
    if (span) this.controller.mark(...span);
  }

  // The grounding detector's marks, which a queue has only if it shows scores.
  suggestedSpans() {
    return this.controller.currentItem?.sides?.[0].suggested ?? [];
  }

  button(className, key, text, action) {
    const properties = {
      // This keeps the selection that is to be marked, but takes the keys back from a text box.
      onmousedown: (event) => {
        event.preventDefault();
        document.activeElement?.blur();
      },
      // The second click of a double click would land on the next item.
      onclick: (event) => {
        if (event.detail < 2) this.act(action);
      },
    };
    return element(`button.${className}`, properties, key && element("kbd", {}, key), text);
  }

  // Drawing

  // Redraws only what has changed, so that a reply from the server disturbs no selection or typing.
  draw() {
    const { controller } = this;
    // Opening an item always makes a new draft object, even if it is the same item again.
    const source = this.showsItem
      ? controller.draft
      : JSON.stringify([controller.historyPage, controller.reply.history, this.endMessage()]);
    const isNewContent = source !== this.drawn.content;
    if (isNewContent) {
      this.drawn.content = source;
      this.drawContent();
    }
    if (this.showsItem) {
      this.drawSpans();
      this.stepMarker?.update(controller.draft.wrong_steps);
      this.panel.update();
      // An item may begin with a criterion that is answered in words.
      if (isNewContent) this.panel.focusActiveTextBox();
    }
    this.drawStatus();
  }

  drawContent() {
    const { controller, showsItem } = this;
    this.stepMarker = null;
    if (showsItem) this.content.replaceChildren(this.itemScreen());
    else if (controller.historyPage) this.content.replaceChildren(this.historyScreen());
    else this.content.replaceChildren(this.endScreen());
    this.drawn.spans = "[]";
    this.root.dataset.item = showsItem ? controller.currentId : "";
    this.root.closest("[data-testid=stMain]")?.scrollTo(0, 0);
    this.root.classList.toggle("idle", !showsItem);
    if (!showsItem) return;
    this.panel.fillTextBoxes();
    this.panel.forgetFrame();
  }

  drawSpans() {
    const { controller } = this;
    const source = JSON.stringify(controller.draft.spans);
    if (source === this.drawn.spans || controller.queue.mode !== "answers") return;
    this.drawn.spans = source;
    const node = this.root.querySelector(".markable");
    const unmark = (index) => this.act(() => controller.unmark(index));
    if (node) drawMarks(node, controller.currentItem.sides[0].answer, controller.draft.spans, unmark);
  }

  // Draws the progress, the badge that says whether all is saved, and the alerts.
  drawStatus() {
    const { controller } = this;
    controller.updateClock();
    const { done, left } = controller.counts();
    const { blocked } = controller.reply.counts;
    this.progress.max = Math.max(done + left, 1);
    this.progress.value = done;

    const facts = [`${done} done`, `${left} left`];
    if (blocked) facts.push(`${blocked} held by others`);
    if (controller.hasItem) facts.push(`${Math.floor(controller.draft.elapsed / 1000)} s on this item`);
    this.counts.textContent = facts.join(" · ");

    const { tone, text } = this.savingStatus();
    this.status.className = `badge ${tone}`;
    // A screen reader announces every write to a status, even one of the same text.
    if (this.status.textContent !== text) this.status.textContent = text;
    this.drawAlerts();
  }

  savingStatus() {
    const { outbox, storedDrafts } = this.controller;
    const unsentCount = outbox.unsent.length;
    if (unsentCount > 0) return { tone: outbox.isOffline ? "bad" : "warn", text: `${unsentCount} not saved yet` };
    const refusedCount = outbox.refused.length;
    if (refusedCount > 0) return { tone: "bad", text: `${refusedCount} not saved` };
    if (storedDrafts.length > 0) return { tone: "warn", text: "Draft, not saved yet" };
    return { tone: "good", text: "✓ All saved" };
  }

  // The alerts to show. One about a refused label has that label's token, to dismiss it by.
  currentAlerts() {
    const { outbox, storage, isAmending } = this.controller;
    const alerts = [];
    if (outbox.isOffline) {
      const kept = storage.isVolatile
        ? "This browser stores nothing, so keep this tab open; your work is sent when the server is back."
        : "Your work is kept in this browser, and is sent when the server is back.";
      alerts.push({ tone: "warn", text: `The server is not answering. ${kept}` });
    }
    if (this.controller.reply.queue.is_closed && this.showsItem) {
      alerts.push({ tone: "warn", text: "This queue is closed. You can still save this item, and no more follow." });
    }
    if (isAmending) {
      const text = "You are amending an earlier label. It stands until you save this one.";
      alerts.push({ tone: "plain", text, canCancel: true });
    }
    for (const label of outbox.refused) {
      const text = `Not saved, because ${label.cause} You gave ${describeLabel(label)}`;
      alerts.push({ tone: "bad", text, token: label.token });
    }
    return alerts;
  }

  drawAlerts() {
    const alerts = this.currentAlerts();
    const source = JSON.stringify(alerts);
    if (source === this.drawn.alerts) return;
    this.drawn.alerts = source;
    const nodes = alerts.map(({ tone, text, token, canCancel }) => {
      const dismiss = () => this.controller.outbox.dismissRefused(token);
      return element(
        `div.notice.row.${tone}`,
        {},
        element("span", {}, text),
        token && this.button("action", "", "Dismiss", dismiss),
        canCancel && this.button("action", "Esc", "Cancel", this.shortcuts.Escape),
      );
    });
    this.alerts.replaceChildren(...nodes);
  }

  // The three screens

  itemScreen() {
    const { controller } = this;
    const screen = drawItem(controller.currentItem, controller.currentId);
    const timeline = screen.querySelector(".timeline:has(.mark-step)");
    if (timeline) this.stepMarker = new StepMarker(timeline, (number) => this.act(() => controller.toggleStep(number)));
    const suggestedCount = this.suggestedSpans().length;
    if (suggestedCount > 0) {
      const text = `Start from the detector's ${pluralize(suggestedCount, "mark")}`;
      screen.querySelector(".markable").before(this.button("suggest", "D", text, this.shortcuts.d));
    }
    return screen;
  }

  historyScreen() {
    const { controller } = this;
    const { historyPage, reply } = controller;
    const backButton = this.button("action", "Esc", "Back", this.shortcuts.Escape);
    const rows = reply.history.map((label) => this.historyRow(label));
    const pageButton = (text, step) =>
      this.button("action", "", text, () => controller.showHistory(controller.historyPage + step));
    return element(
      "div.card",
      {},
      element("div.row", {}, element("h3", {}, "Your labels, newest first"), backButton),
      rows.length > 0 ? element("table.grid", {}, element("tbody", {}, rows)) : muted("None so far."),
      element("div.actions", {}, historyPage > 1 && pageButton("Newer", -1), reply.has_older && pageButton("Older", 1)),
    );
  }

  historyRow(label) {
    const item = this.controller.items.get(label.item);
    const amendButton = item && this.button("action", "", "Amend", () => this.controller.amend(label));
    return element(
      "tr",
      {},
      element("td", {}, element("span.clip", {}, item?.erased ? "This case was erased." : (item?.question ?? ""))),
      element("td.small", {}, describeLabel(label)),
      element("td.num", {}, amendButton),
    );
  }

  // Why there is no item to show.
  endMessage() {
    const { controller } = this;
    const { counts, progress } = controller.reply;
    if (controller.counts().left > 0) return { title: "Fetching the next items…", detail: "" };
    if (controller.outbox.unsent.length > 0) {
      return { title: "Saving…", detail: "Your last labels are on their way to the server." };
    }
    if (controller.reply.queue.is_closed) {
      return { title: "This queue is closed", detail: "It hands out no more items. The labels that you gave are kept." };
    }
    if (counts.blocked) {
      const detail = `${pluralize(counts.blocked, "item")} may come free if they stop. This page keeps looking.`;
      return { title: "The rest is held by others", detail };
    }
    const openSlots = progress.slots - progress.done;
    if (openSlots > 0) {
      const detail = `The queue still needs ${pluralize(openSlots, "label")} from other reviewers.`;
      return { title: "You have finished your part", detail };
    }
    return { title: "This queue is finished", detail: "It waits for no more labels." };
  }

  endScreen() {
    const { title, detail } = this.endMessage();
    const canUndo = this.controller.undoStack.length > 0;
    const query = new URLSearchParams(location.search);
    query.delete("queue");
    const actions = element(
      "div.actions",
      {},
      canUndo && this.button("action", "u", "Undo", this.shortcuts.u),
      element("a.button", { href: `./review?${query}` }, "Other queues"),
    );
    return element("div.welcome", {}, element("h2", {}, title), element("p.lead", {}, detail), actions);
  }
}
