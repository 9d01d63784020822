// The reviewer's place in the queue. Every action applies to `current`, the item on screen, and
// takes effect at once; the server hears of it afterwards.
const UNDO_DEPTH = 50;

class Desk {
  constructor(reply) {
    this.queue = reply.queue;
    this.shelf = new Shelf(reply.scope);
    this.courier = new Courier(this.shelf, () => this.request());
    this.items = new Map();
    this.finished = new Set();
    this.trail = [];
    this.current = null;
    this.historyPage = 0;
    this.autoAdvance = this.shelf.all("option")[0]?.autoAdvance ?? true;
  }

  get criteria() {
    return this.queue.criteria;
  }

  get drafts() {
    return this.shelf.all("draft").filter((draft) => draft.queue === this.queue.id);
  }

  request() {
    // Enough items for the next few seconds at the present pace.
    const recent = this.trail.slice(-5);
    const gap = recent.length > 1 ? (Date.now() - recent[0].at) / recent.length : Infinity;
    return {
      have: [...this.items.keys()],
      keep: [...this.drafts.map((draft) => draft.item), ...(this.current ? [this.current] : [])],
      wanted: Math.ceil(4000 / Math.max(gap, 1)),
      history: this.historyPage,
    };
  }

  receive(reply) {
    const isFirst = !this.reply;
    this.reply = reply;
    this.courier.confirm(reply);
    // Undoing a refused verdict would withdraw the label that stands in its place.
    const refused = new Set(this.shelf.all("refused").map((verdict) => verdict.item));
    this.trail = this.trail.filter((step) => !refused.has(step.item));
    for (const [id, item] of Object.entries(reply.items)) this.items.set(Number(id), item);
    const listed = [...reply.hand, ...reply.history.map((label) => label.item)];
    const used = new Set([...listed, ...this.request().keep, ...this.trail.map((step) => step.item)]);
    for (const id of this.items.keys()) if (!used.has(id)) this.items.delete(id);

    // The hand knows of every confirmed verdict, so only the unconfirmed ones are taken from it.
    const outbox = this.courier.outbox;
    this.finished = refused;
    for (const verdict of outbox) this.note(verdict);

    // Another tab, or another reviewer, may have taken the item while nobody looked at this one.
    if (this.wasAway && this.courier.awaited === null && !this.courier.isWanted) {
      this.wasAway = false;
      const isBegun = this.drafts.some((draft) => draft.item === this.current) || this.draft?.amends;
      if (!isBegun && !reply.hand.includes(this.current)) this.current = null;
    }
    const lacksDrafts = isFirst && this.drafts.some((draft) => !this.items.has(draft.item));
    if (this.current === null && !lacksDrafts) this.advance();
    const lacksItems = lacksDrafts || listed.some((id) => !this.items.has(id));
    if (lacksItems || outbox.length || this.courier.isWanted) this.courier.ask();
  }

  comeBack() {
    this.wasAway = true;
    this.courier.activeAt = Date.now();
    this.courier.ask();
  }

  note(verdict) {
    if (verdict.state === "withdrawn") this.finished.delete(verdict.item);
    else this.finished.add(verdict.item);
  }

  post(verdict) {
    this.note(verdict);
    this.courier.post({ ...verdict, queue: this.queue.id, queueName: this.queue.name });
  }

  advance() {
    const drafted = this.drafts.find((draft) => this.items.has(draft.item));
    const next = this.reply.hand.find((id) => this.items.has(id) && !this.finished.has(id));
    this.open(drafted?.item ?? next ?? null, drafted);
  }

  open(item, start = {}) {
    this.current = item;
    const blank = { answers: {}, comment: "", flagged: false, spans: [], steps: [], cursor: 0, elapsed: 0 };
    this.draft = structuredClone({ ...blank, ...start, item, queue: this.queue.id });
    this.shownAt = performance.now();
  }

  // Time counts only while the page is visible.
  clock(isVisible = !document.hidden) {
    if (this.draft && this.shownAt !== null) this.draft.elapsed += performance.now() - this.shownAt;
    this.shownAt = isVisible ? performance.now() : null;
  }

  change(edit) {
    if (this.current === null) return;
    edit(this.draft);
    this.clock();
    this.shelf.put("draft", this.current, this.draft);
  }

  isAnswered(criterion) {
    const { answers } = this.draft;
    return Object.hasOwn(answers, criterion.name) && answers[criterion.name] !== "";
  }

  isAsked(criterion) {
    return criterion.type !== "comment" || !criterion.optional;
  }

  choose(index, value) {
    const { name, type } = this.criteria[index];
    this.change((draft) => {
      const chosen = draft.answers[name] ?? [];
      draft.steps.push({ cursor: index, answers: { ...draft.answers } });
      draft.cursor = index;
      if (type !== "categories") draft.answers[name] = value;
      else draft.answers[name] = chosen.includes(value) ? chosen.filter((v) => v !== value) : [...chosen, value];
    });
    if (type !== "categories") this.moveOn(this.autoAdvance);
  }

  // To the next criterion; after the last, to the next item.
  moveOn(maySubmit) {
    if (this.current === null) return;
    const isOpen = (c) => this.isAsked(c) && (this.draft.amends || !this.isAnswered(c));
    let next = this.criteria.findIndex((c, index) => index > this.draft.cursor && isOpen(c));
    if (next < 0) next = this.criteria.findIndex((c) => !c.optional && !this.isAnswered(c));
    if (next >= 0) this.change((draft) => (draft.cursor = next));
    else if (maySubmit) this.save();
  }

  // Enter: ends a choice of several categories, or saves.
  confirm() {
    if (this.current === null) return;
    const { name, type } = this.criteria[this.draft.cursor];
    if (type !== "categories") return this.save();
    this.change((draft) => (draft.answers[name] ??= []));
    this.moveOn(true);
  }

  save() {
    if (this.current === null) return;
    const missing = this.criteria.findIndex((c) => !c.optional && !this.isAnswered(c));
    if (missing >= 0) this.change((draft) => (draft.cursor = missing));
    else if (this.criteria.some((c) => this.isAnswered(c))) this.finish("given");
  }

  finish(state) {
    if (this.current === null) return;
    const { item, answers, comment, flagged, spans, amends } = this.draft;
    if (state === "skipped" && amends?.state === "given") return this.stopAmending();
    this.clock();
    const duration_ms = Math.min(Math.round(this.draft.elapsed), 2 ** 31 - 1);
    this.trail = [...this.trail.slice(-UNDO_DEPTH), { ...this.draft, wasSkipped: state === "skipped", at: Date.now() }];
    this.post({ item, state, answers, comment, flagged, spans, duration_ms, amends: Boolean(amends) });
    this.shelf.remove("draft", item);
    this.advance();
  }

  // Takes back the last key on this item, or else the last label.
  undo() {
    const takeBack = () => this.change((draft) => Object.assign(draft, draft.steps.pop()));
    if (this.current !== null && this.draft.steps.length) {
      takeBack();
      return this.forgetIfBlank();
    }
    if (!this.trail.length || (this.current !== null && this.draft.amends)) return;
    const last = this.trail.pop();
    this.post(last.amends ? { ...last.amends, amends: true } : { item: last.item, state: "withdrawn" });
    this.open(last.item, last);
    if (last.wasSkipped) this.draft.steps.push({}); // the skip was the last key
    takeBack(); // which leaves a draft, so the page shows that this item is unsaved again
  }

  forgetIfBlank() {
    const said = (label) => JSON.stringify([label.answers, label.comment, label.flagged, label.spans]);
    const untouched = this.draft.amends ?? { answers: {}, comment: "", flagged: false, spans: [] };
    if (said(this.draft) === said(untouched)) this.shelf.remove("draft", this.current);
  }

  // The stored label stands until the amended one is saved.
  amend(label) {
    if (this.current !== null && this.draft.amends) this.shelf.remove("draft", this.current);
    const { item, answers, comment, flagged, spans, duration_ms } = structuredClone(label);
    this.open(item, { answers, comment, flagged, spans, elapsed: duration_ms ?? 0, amends: label });
    this.showHistory(0);
  }

  stopAmending() {
    this.shelf.remove("draft", this.current);
    this.advance();
  }

  showHistory(page) {
    this.historyPage = page;
    if (page) this.courier.ask();
  }

  // `start` and `end` count code points. Marks that touch become one.
  mark(start, end) {
    this.change((draft) => {
      const touching = draft.spans.filter(([from, to]) => from <= end && start <= to);
      const ends = [start, end, ...touching.flat()];
      const others = draft.spans.filter((span) => !touching.includes(span));
      draft.spans = [...others, [Math.min(...ends), Math.max(...ends)]].sort((a, b) => a[0] - b[0]);
    });
  }

  setAutoAdvance(isOn) {
    this.autoAdvance = isOn;
    this.shelf.put("option", "all", { autoAdvance: isOn });
  }
}
