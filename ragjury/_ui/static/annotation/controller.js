// The state of the annotation page: the item on screen, its draft, and what can be undone.
//
// Every action applies to the item on screen and takes effect at once. The server hears of it
// afterwards, through the outbox.
const UNDO_DEPTH = 50;
// The page asks for enough items to last this long at the pace of the last few labels.
const PREFETCH_MS = 4000;
const PACE_LABELS = 5;
const MAX_DURATION_MS = 2 ** 31 - 1;

// A draft is stored in this shape, with its `item` and `queue`. One that changes an earlier label
// also has that label as `amends`.
function blankDraft() {
  return {
    answers: {},
    comment: "",
    flagged: false,
    spans: [],
    // The numbers, from 1, of the agent's steps that are marked as wrong.
    wrong_steps: [],
    // Whether the label also goes to the conversation's other turns that wait for one.
    isForAllTurns: false,
    // What the draft had before each choice, for undoing it.
    steps: [],
    // The index of the criterion that the keys answer.
    cursor: 0,
    // The milliseconds for which the item has been visible.
    elapsed: 0,
  };
}

// Whether an answer is a text with nothing to read. `_records/rubric.py` has the same rule.
function isBlank(answer) {
  return typeof answer === "string" && /^[\s\p{Cc}\p{Cf}]*$/u.test(answer);
}

function sayTheSame(first, second) {
  const content = ({ answers, comment, flagged, spans, wrong_steps = [] }) =>
    JSON.stringify([answers, comment, flagged, spans, wrong_steps]);
  return content(first) === content(second);
}

class Controller {
  constructor(firstReply) {
    this.queue = firstReply.queue;
    this.storage = new ReviewerStorage(firstReply.scope);
    this.outbox = new Outbox(this.storage, () => this.requestFields());
    // The server's latest reply.
    this.reply = null;
    // The texts of the items that the page may need, by id.
    this.items = new Map();
    // The ids of the items that are labelled or skipped, though the last reply may list them as leased.
    this.finishedIds = new Set();
    // The ids of the items whose labels are undone, though the last reply may not list them as leased.
    this.withdrawnIds = new Set();
    // The drafts of the latest labels, oldest first.
    this.undoStack = [];
    // The id of the item on screen, or null if there is none; and its draft.
    this.currentId = null;
    this.draft = null;
    // The index of the criterion for want of whose answer the label could not be saved, or -1.
    this.missedIndex = -1;
    // Since when the item has been visible, or null while it is not.
    this.shownAt = null;
    // Whether the window has regained the focus, and the reviewer has not acted since.
    this.wasAway = false;
    // The page of the reviewer's own labels that is shown instead of the item, or 0.
    this.historyPage = 0;
    this.autoAdvance = this.storage.all(OPTION)[0]?.autoAdvance ?? true;
  }

  get criteria() {
    return this.queue.criteria;
  }

  get hasItem() {
    return this.currentId !== null;
  }

  // The texts of the item on screen.
  get currentItem() {
    return this.items.get(this.currentId);
  }

  get isAmending() {
    return this.hasItem && Boolean(this.draft.amends);
  }

  // The other turns of the item's conversation that this reviewer has yet to label, in order.
  get waitingTurns() {
    const turns = this.currentItem?.conversation?.turns ?? [];
    return turns.map((turn) => turn.item).filter((id) => id !== this.currentId && this.isWaiting(id));
  }

  // An item whose label is undone is leased again, though the server may not have heard of it yet.
  isWaiting(itemId) {
    const isLeased = this.reply.leased.includes(itemId) || this.withdrawnIds.has(itemId);
    return isLeased && this.items.has(itemId) && !this.finishedIds.has(itemId);
  }

  get storedDrafts() {
    return this.storage.all(DRAFT).filter((draft) => draft.queue === this.queue.id);
  }

  // Talking to the server

  // The fields of `SyncRequest` in `_features/review/annotation.py`, but for the labels.
  requestFields() {
    return {
      loaded: [...this.items.keys()],
      in_use: this.idsInUse(),
      prefetch: this.itemsToPrefetch(),
      history: this.historyPage,
    };
  }

  idsInUse() {
    const ids = this.storedDrafts.map((draft) => draft.item);
    if (this.hasItem) ids.push(this.currentId);
    return ids;
  }

  itemsToPrefetch() {
    const recent = this.undoStack.slice(-PACE_LABELS);
    if (recent.length < 2) return 0;
    const msPerLabel = (Date.now() - recent[0].at) / recent.length;
    return Math.ceil(PREFETCH_MS / Math.max(msPerLabel, 1));
  }

  receive(reply) {
    const isFirstReply = this.reply === null;
    this.reply = reply;
    this.outbox.receive(reply);

    // Undoing a refused label would withdraw the label that stands in its place.
    const refusedIds = new Set(this.outbox.refused.map((label) => label.item));
    this.undoStack = this.undoStack.filter((draft) => !refusedIds.has(draft.item));
    for (const entry of this.undoStack) entry.others = entry.others.filter((draft) => !refusedIds.has(draft.item));

    // The reply's leases already allow for every confirmed label, so only the others are tracked.
    const unsent = this.outbox.unsent;
    this.finishedIds = refusedIds;
    this.withdrawnIds.clear();
    for (const label of unsent) this.trackFinished(label);

    const listedIds = [...reply.leased, ...reply.history.map((label) => label.item)];
    this.updateItems(reply, listedIds);
    if (this.wasAway && this.outbox.isSettled) this.dropItemIfTaken();

    // After a reload, a draft comes before any new item, so its texts are fetched first.
    const lacksDrafts = isFirstReply && this.storedDrafts.some((draft) => !this.items.has(draft.item));
    if (!this.hasItem && !lacksDrafts) this.advance();

    const lacksItems = lacksDrafts || listedIds.some((id) => !this.items.has(id));
    if (lacksItems || unsent.length > 0 || this.outbox.isSyncRequested) this.outbox.requestSync();
  }

  // Adds the texts that have arrived, and forgets those that nothing refers to any more.
  updateItems({ items, conversations }, listedIds) {
    for (const [id, item] of Object.entries(items)) {
      this.items.set(Number(id), { ...item, conversation: conversations[item.conversation] });
    }
    const undoableIds = this.undoStack.flatMap((entry) => [entry, ...entry.others]).map((draft) => draft.item);
    const neededIds = new Set([...listedIds, ...this.idsInUse(), ...undoableIds, ...this.withdrawnIds]);
    for (const id of this.items.keys()) {
      if (!neededIds.has(id)) this.items.delete(id);
    }
  }

  // Another tab, or another reviewer, may have taken the item while nobody looked at this window.
  dropItemIfTaken() {
    this.wasAway = false;
    const isBegun = this.isAmending || this.storedDrafts.some((draft) => draft.item === this.currentId);
    if (!isBegun && !this.reply.leased.includes(this.currentId)) this.currentId = null;
  }

  onWindowFocus() {
    this.wasAway = true;
    this.outbox.noteActivity();
    this.outbox.requestSync();
  }

  onUserAction() {
    // From here on, the item on screen must stay.
    this.wasAway = false;
    this.outbox.noteActivity();
  }

  trackFinished(label) {
    if (label.state === "withdrawn") this.finishedIds.delete(label.item);
    else this.finishedIds.add(label.item);
    if (label.state === "withdrawn") this.withdrawnIds.add(label.item);
  }

  submit(label) {
    this.trackFinished(label);
    this.outbox.add({ ...label, queue: this.queue.id, queueName: this.queue.name });
  }

  // The server's counts of the items done and left, corrected for the labels that it has not seen.
  counts() {
    const { leased, counts } = this.reply;
    const latestStates = new Map(this.outbox.unsent.map((label) => [label.item, label.state]));
    const countLeased = (state) => leased.filter((id) => latestStates.get(id) === state).length;
    const given = countLeased("given");
    return { done: counts.done + given, left: counts.left - given - countLeased("skipped") };
  }

  // Moving between items

  // Shows the next item: the conversation's next turn, or one that has a draft, or else the first
  // that is leased and unfinished.
  advance() {
    const drafts = this.storedDrafts.filter((draft) => this.items.has(draft.item));
    // An amendment goes on after a reload. It never comes up as the next item, where a quick key
    // would overwrite the old label.
    const amendment = this.draft === null && drafts.find((draft) => draft.amends);
    const begun = amendment ? [amendment] : drafts.filter((draft) => !draft.amends);
    const nextId = this.waitingTurns[0] ?? begun[0]?.item ?? this.reply.leased.find((id) => this.isWaiting(id));
    this.open(nextId ?? null, begun.find((draft) => draft.item === nextId));
  }

  open(itemId, initialDraft = {}) {
    this.currentId = itemId;
    this.draft = structuredClone({ ...blankDraft(), ...initialDraft, item: itemId, queue: this.queue.id });
    this.missedIndex = -1;
    this.shownAt = performance.now();
  }

  // Adds the time since the last call to the draft. Time counts only while the page is visible.
  updateClock(isVisible = !document.hidden) {
    if (this.draft && this.shownAt !== null) this.draft.elapsed += performance.now() - this.shownAt;
    this.shownAt = isVisible ? performance.now() : null;
  }

  // Answering

  // Changes the draft with `edit`, and stores it so that it outlives a reload.
  editDraft(edit) {
    if (!this.hasItem) return;
    edit(this.draft);
    this.updateClock();
    this.storage.put(DRAFT, this.currentId, this.draft);
  }

  isAnswered(criterion) {
    const { answers } = this.draft;
    return Object.hasOwn(answers, criterion.name) && !isBlank(answers[criterion.name]);
  }

  // The index of the first required criterion that has no answer, or -1.
  firstMissingIndex() {
    return this.criteria.findIndex((criterion) => !criterion.optional && !this.isAnswered(criterion));
  }

  // Whether the cursor stops at a criterion. When amending, it stops at answered ones too.
  needsVisit(criterion) {
    if (criterion.type === "comment" && criterion.optional) return false;
    return this.isAmending || !this.isAnswered(criterion);
  }

  // Answers a criterion. For several categories, this adds or removes one of them.
  choose(index, value) {
    const { name, type } = this.criteria[index];
    this.editDraft((draft) => {
      draft.steps.push({ cursor: index, answers: { ...draft.answers } });
      draft.cursor = index;
      if (type === "categories") {
        const chosen = draft.answers[name] ?? [];
        draft.answers[name] = chosen.includes(value) ? chosen.filter((other) => other !== value) : [...chosen, value];
      } else {
        draft.answers[name] = value;
      }
    });
    if (type !== "categories") this.nextCriterion(this.autoAdvance);
  }

  moveCursor(step) {
    const count = this.criteria.length;
    this.draft.cursor = (this.draft.cursor + step + count) % count;
  }

  // Moves to the next criterion. After the last, it saves the label if `maySave` allows that.
  nextCriterion(maySave) {
    if (!this.hasItem) return;
    let next = this.criteria.findIndex((criterion, index) => index > this.draft.cursor && this.needsVisit(criterion));
    if (next < 0) next = this.firstMissingIndex();
    if (next >= 0) this.editDraft((draft) => (draft.cursor = next));
    else if (maySave) this.save();
  }

  // What Enter does in the text box of a criterion.
  leaveTextBox(index) {
    if (!this.hasItem) return;
    const criterion = this.criteria[index];
    this.draft.cursor = index;
    if (criterion.optional || this.isAnswered(criterion)) this.nextCriterion(this.autoAdvance);
    else this.askFor(index);
  }

  // Moves the cursor to a criterion that lacks its answer, and says so there.
  askFor(index) {
    this.missedIndex = index;
    this.editDraft((draft) => (draft.cursor = index));
  }

  // What Enter does: it ends a choice of several categories, and otherwise saves.
  confirm() {
    if (!this.hasItem) return;
    const { cursor } = this.draft;
    if (this.criteria[cursor].type === "categories") this.endChoosing(cursor);
    else this.save();
  }

  // Ends a choice of several categories, which may be none of them.
  endChoosing(index) {
    this.editDraft((draft) => {
      draft.cursor = index;
      draft.answers[this.criteria[index].name] ??= [];
    });
    this.nextCriterion(true);
  }

  toggleFlag() {
    this.editDraft((draft) => (draft.flagged = !draft.flagged));
  }

  // Marks a span of the answer as unsupported, counted in code points. Marks that touch become one.
  mark(start, end) {
    this.editDraft((draft) => {
      const touching = draft.spans.filter(([from, to]) => from <= end && start <= to);
      const others = draft.spans.filter((span) => !touching.includes(span));
      const ends = [start, end, ...touching.flat()];
      const merged = [Math.min(...ends), Math.max(...ends)];
      draft.spans = [...others, merged].sort((a, b) => a[0] - b[0]);
    });
  }

  unmark(index) {
    this.editDraft((draft) => draft.spans.splice(index, 1));
  }

  // Marks one of the agent's steps as where it went wrong, or removes that mark.
  toggleStep(number) {
    this.editDraft((draft) => {
      const marked = draft.wrong_steps;
      draft.steps.push({ wrong_steps: marked });
      const toggled = marked.includes(number) ? marked.filter((other) => other !== number) : [...marked, number];
      draft.wrong_steps = toggled.sort((a, b) => a - b);
    });
  }

  get mayLabelAllTurns() {
    return this.hasItem && !this.isAmending && this.waitingTurns.length > 0;
  }

  toggleAllTurns() {
    if (!this.mayLabelAllTurns) return;
    this.editDraft((draft) => {
      draft.steps.push({ isForAllTurns: draft.isForAllTurns });
      draft.isForAllTurns = !draft.isForAllTurns;
    });
  }

  // Finishing an item

  // Gives the label, unless a required criterion has no answer: then the cursor goes there.
  save() {
    if (!this.hasItem) return;
    const missing = this.firstMissingIndex();
    if (missing >= 0) this.askFor(missing);
    else if (this.criteria.some((criterion) => this.isAnswered(criterion))) this.finish("given");
    else this.askFor(this.draft.cursor);
  }

  skip() {
    if (!this.hasItem) return;
    // Skipping an amendment leaves the earlier label as it is.
    if (this.draft.amends?.state === "given") this.stopAmending();
    else this.finish("skipped");
  }

  finish(state) {
    this.updateClock();
    const { answers, comment, flagged, elapsed, isForAllTurns } = this.draft;
    const otherIds = isForAllTurns && this.mayLabelAllTurns ? this.waitingTurns : [];
    const drafts = this.storedDrafts;
    const others = otherIds.map((item) => drafts.find((draft) => draft.item === item) ?? { item });
    const undoEntry = { ...this.draft, others, wasSkipped: state === "skipped", at: Date.now() };
    this.undoStack = [...this.undoStack.slice(-UNDO_DEPTH), undoEntry];

    const shared = { answers, elapsed: elapsed / (others.length + 1) };
    this.submitDraft({ ...this.draft, ...shared }, state);
    // Marks belong to their own turn, and so does what was already written on another.
    for (const other of others) {
      const remarks = { comment: other.comment || comment, flagged: other.flagged || flagged };
      this.submitDraft({ ...blankDraft(), ...other, ...shared, ...remarks }, state);
    }
    this.advance();
  }

  submitDraft({ item, answers, comment, flagged, spans, wrong_steps, amends, elapsed }, state) {
    // The label enters the storage before its draft leaves, so that one of them is always there.
    this.submit({
      item,
      state,
      answers: Object.fromEntries(Object.entries(answers).filter(([, answer]) => !isBlank(answer))),
      comment,
      flagged,
      spans,
      wrong_steps,
      duration_ms: Math.min(Math.round(elapsed), MAX_DURATION_MS),
      amends: Boolean(amends),
    });
    this.storage.remove(DRAFT, item);
  }

  // Undoing and amending

  // Takes back the last choice on this item, or else the last label.
  undo() {
    if (this.hasItem && this.draft.steps.length > 0) {
      this.undoChoice();
      const isUntouched = !this.draft.isForAllTurns && sayTheSame(this.draft, this.draft.amends ?? blankDraft());
      if (isUntouched) this.storage.remove(DRAFT, this.currentId);
    } else if (this.undoStack.length > 0 && !this.isAmending) {
      this.undoLabel();
    }
  }

  // What was written stays, even if it was written after the choice.
  undoChoice() {
    const isWritten = ([name]) => this.criteria.some((other) => other.name === name && other.type === "comment");
    this.editDraft((draft) => {
      const written = Object.entries(draft.answers).filter(isWritten);
      Object.assign(draft, draft.steps.pop());
      Object.assign(draft.answers, Object.fromEntries(written));
    });
  }

  undoLabel() {
    const { others, ...last } = this.undoStack.pop();
    // Undoing an amendment puts the label that it replaced back.
    if (last.amends) this.submit({ ...last.amends, amends: true });
    else this.submit({ item: last.item, state: "withdrawn" });
    for (const other of others) {
      this.submit({ item: other.item, state: "withdrawn" });
      // Only a turn that had been begun has a whole draft.
      if (other.queue) this.storage.put(DRAFT, other.item, other);
    }
    this.open(last.item, last);
    // If the last key was a skip, there is no choice to take back with it.
    if (last.wasSkipped) this.draft.steps.push({});
    // This stores a draft, so the page shows that the item is unsaved again.
    this.undoChoice();
  }

  // Opens an earlier label for changing. It stands until the amended one is saved.
  amend(label) {
    if (this.isAmending) this.storage.remove(DRAFT, this.currentId);
    const { item, answers, comment, flagged, spans, wrong_steps, duration_ms } = structuredClone(label);
    this.open(item, { answers, comment, flagged, spans, wrong_steps, elapsed: duration_ms ?? 0, amends: label });
    this.showHistory(0);
  }

  stopAmending() {
    this.storage.remove(DRAFT, this.currentId);
    this.advance();
  }

  // Shows a page of the reviewer's own labels, from 1; or with 0, the item again.
  showHistory(page) {
    this.historyPage = page;
    if (page) this.outbox.requestSync();
  }

  // What Escape does: it closes the list of labels, or else abandons an amendment.
  cancel() {
    if (this.historyPage) this.showHistory(0);
    else if (this.isAmending) this.stopAmending();
  }

  setAutoAdvance(isOn) {
    this.autoAdvance = isOn;
    this.storage.put(OPTION, "all", { autoAdvance: isOn });
  }
}
