// The state of the screen that writes and checks golden cases.
//
// Saving takes effect at once. The server hears of it through the outbox, which keeps it until then.

// Other pages link here while something is unsent.
function currentHref() {
  return `./${location.pathname.split("/").at(-1)}${location.search}`;
}

// What both tasks share: the draft on screen, the outbox, and what the finder is to show.
class Desk {
  constructor(firstReply) {
    // The annotation page sends whatever is in its own part of the storage as labels.
    this.storage = new ReviewerStorage(`${firstReply.scope}-cases`);
    this.drafts = new Drafts(this.storage);
    this.outbox = new Outbox(this.storage, () => ({ find: this.find }));
    this.reply = firstReply;
    // The fields of `FinderRequest` in `_features/authoring/finder.py`.
    this.find = firstReply.find;
    // The draft on screen, and the stored case that it changes. A new case has none.
    this.draft = null;
    this.opened = null;
    // Why the draft on screen was not saved.
    this.problem = "";
  }

  get hasAnswerToFind() {
    return JSON.stringify(this.reply.find) === JSON.stringify(this.find);
  }

  get isChanged() {
    return Boolean(this.draft) && !isSameForm(this.draft.form, this.draft.base);
  }

  // The drafts of this place that another tab has, or that were left for later.
  get otherDrafts() {
    return this.draft ? this.drafts.at(this.draft.place).filter((draft) => draft.id !== this.draft.id) : [];
  }

  get isBegun() {
    return this.isChanged || Boolean(this.draft?.comment);
  }

  show(view, text = "", { offset = 0, around = null } = {}) {
    this.find = { view, text, offset, around };
    if (!this.hasAnswerToFind) this.outbox.requestSync();
  }

  receive(reply) {
    this.reply = reply;
    this.outbox.receive(reply);
    this.update();
    const { unsent, isSyncRequested } = this.outbox;
    if (unsent.length > 0 || isSyncRequested || !this.hasAnswerToFind) this.outbox.requestSync();
  }

  // Shows a case: its stored draft if there is one, or else the case as it is.
  open(place, opened) {
    this.opened = opened;
    this.draft = this.drafts.latest(place) ?? this.drafts.begin(place, opened);
    this.problem = "";
  }

  edit(change) {
    if (!this.draft) return;
    change(this.draft);
    this.problem = "";
    if (this.isBegun) this.drafts.keep(this.draft);
    else this.drafts.drop(this.draft);
  }

  isTicked(passage) {
    return Boolean(this.draft?.form.passages.some((ticked) => isSamePassage(ticked, passage)));
  }

  toggle({ id, text, document, page }) {
    const passage = { id, text, document, page };
    const wasTicked = this.isTicked(passage);
    this.edit(({ form }) => {
      form.passages = form.passages.filter((ticked) => !isSamePassage(ticked, passage));
      if (!wasTicked) form.passages.push(passage);
    });
  }

  discard() {
    this.drafts.drop(this.draft);
    this.draft = this.drafts.begin(this.draft.place, this.opened);
    this.problem = "";
  }

  // Says what the form lacks, if it does. What a stored case lacked already is let through.
  findProblem() {
    const { question, reference, passages, unanswerable } = this.draft.form;
    const before = this.opened?.form;
    if (!question.trim() && before?.question !== "") return "A case needs a question.";
    if (unanswerable && passages.length > 0 && !before?.unanswerable) {
      return "An unanswerable case has no passage that answers it. Untick one of the two.";
    }
    if (!before && !reference.trim() && passages.length === 0 && !unanswerable) {
      return "Write the reference, tick a passage, or mark the question as unanswerable.";
    }
    return "";
  }

  // The draft enters the outbox before it leaves the drafts, so that one of them always has it.
  submit(fields) {
    const { place, seen, base, form, comment } = this.draft;
    const token = this.outbox.add({ ...fields, place, seen, base, form, comment, href: currentHref() });
    this.drafts.drop(this.draft);
    return token;
  }

  // Turns what the server refused back into the draft on screen.
  reopen(refused) {
    const fresh = this.drafts.begin(refused.place, this.opened);
    const { form, clashes } = rebased(refused.form, refused.base, fresh.base);
    this.draft = { ...fresh, form, comment: refused.comment };
    this.edit(() => {});
    this.outbox.dismissRefused(refused.token);
    const theirs = clashes.map((name) =>
      typeof fresh.base[name] === "string" ? `Yours would replace their ${name}: “${fresh.base[name]}”` : `You both changed “${name}”.`,
    );
    const merged = refused.seen !== fresh.seen && "The form now has their changes too.";
    this.problem = ["Not saved.", refused.cause, merged, ...theirs].filter(Boolean).join(" ");
  }

  canReopen(refused) {
    return refused.place === this.draft?.place && refused.action !== "undo";
  }
}

function isSamePassage(first, second) {
  return first.id === second.id && (first.id !== null || first.text === second.text);
}

class WritingDesk extends Desk {
  get place() {
    return JSON.stringify(["write", this.reply.dataset, this.reply.open[0]?.id ?? null]);
  }

  update() {
    const opened = this.reply.open[0] ?? null;
    const isSending = this.outbox.unsent.some((sent) => sent.place === this.place);
    const isOutdated = opened && !isSending && opened.seen !== this.opened?.seen && !this.isChanged;
    if (!this.draft || isOutdated) this.open(this.place, opened);
    this.opened = isSending ? this.opened : opened;
    // One's own save gives the case a new fingerprint, while the next change is being typed.
    if (opened && isSameForm(opened.form, this.draft.base)) this.draft.seen = opened.seen;

    const refused = this.outbox.refused.find((sent) => this.canReopen(sent));
    if (refused && (opened || !this.isBegun)) this.reopen(refused);
  }

  // Returns whether the case was taken.
  save() {
    this.problem = this.findProblem();
    if (this.problem || !this.isChanged) return false;
    this.submit({ action: "save", dataset: this.reply.dataset, case: this.opened?.id ?? null });
    if (this.opened) this.opened = { ...this.opened, form: structuredClone(this.draft.form) };
    this.draft = this.drafts.begin(this.place, this.opened);
    return true;
  }
}

class CheckingDesk extends Desk {
  constructor(firstReply) {
    super(firstReply);
    this.item = null;
    // The latest decisions, oldest first, each as { token, item, opened, draft }.
    this.undoStack = [];
  }

  placeOf(item) {
    return JSON.stringify(["check", item]);
  }

  // The leased items on which no decision is on its way.
  get openItems() {
    const lastActions = new Map(this.outbox.unsent.map((sent) => [sent.item, sent.action]));
    return this.reply.items.filter((item) => (lastActions.get(item) ?? "undo") === "undo");
  }

  get counts() {
    const decided = this.reply.items.length - this.openItems.length;
    return { done: this.reply.counts.done + decided, left: this.reply.counts.left - decided };
  }

  openedOf(item) {
    return this.reply.open[this.reply.items.indexOf(item)];
  }

  update() {
    const refusedItems = this.outbox.refused.map((sent) => sent.item);
    this.undoStack = this.undoStack.filter(({ item }) => !refusedItems.includes(item));
    // An undo that was refused leaves the decision standing, so its case is no longer to be checked.
    const isSettled = this.outbox.refused.some((sent) => sent.action === "undo" && sent.item === this.item);
    if (this.item === null || isSettled) this.advance();
    // The case on screen is never swapped for a newer state: the server refuses a decision on it.
  }

  advance() {
    const items = this.openItems;
    const begun = items.find((item) => this.drafts.at(this.placeOf(item)).length > 0);
    this.item = begun ?? items[0] ?? null;
    if (this.item === null) this.draft = this.opened = null;
    else this.openItem(this.item, this.openedOf(this.item));
  }

  openItem(item, opened) {
    this.item = item;
    this.open(this.placeOf(item), opened);
    if (this.reply.corpus) this.show("search", opened.form.question);
  }

  // `action` is "approve", which takes any correction with it, or "reject" or "skip".
  decide(action) {
    if (this.item === null) return false;
    this.problem = action === "approve" ? this.findProblem() : "";
    if (this.problem) return false;
    const token = this.submit({ action, item: this.item });
    this.undoStack.push({ token, item: this.item, opened: this.opened, draft: this.draft });
    this.advance();
    return true;
  }

  undo() {
    const last = this.undoStack.pop();
    if (!last) return;
    this.outbox.add({ action: "undo", item: last.item, undoes: last.token, form: last.draft.form, href: currentHref() });
    this.openItem(last.item, last.opened);
    this.draft = last.draft;
    this.edit(() => {});
  }

  // Takes back every skip, so that those cases are handed out again.
  revisitSkipped() {
    for (const { item, token } of this.reply.skipped) {
      this.outbox.add({ action: "undo", item, undoes: token, form: blankForm(), href: currentHref() });
    }
    this.undoStack = [];
  }

  canReopen(refused) {
    return this.openItems.includes(refused.item) && refused.action !== "undo";
  }

  reopen(refused) {
    this.openItem(refused.item, this.openedOf(refused.item));
    super.reopen(refused);
  }
}
