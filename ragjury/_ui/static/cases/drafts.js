// The forms that are not saved yet, kept in the browser so that they outlive a reload.
//
// A draft is { id, revision, at, place, seen, form, comment }. Its `place` says what it is a draft
// of: a dataset's new case, one of its stored cases, or an item of a queue.

function blankForm() {
  return { question: "", reference: "", passages: [], unanswerable: false, tags: "" };
}

function isSameForm(first, second) {
  const content = ({ question, reference, passages, unanswerable, tags }) =>
    JSON.stringify([question, reference, passages.map(({ id, text }) => [id, text]), unanswerable, tags]);
  return content(first) === content(second);
}

class Drafts {
  constructor(storage) {
    this.storage = storage;
  }

  // The stored drafts of a place, newest first.
  at(place) {
    return this.storage
      .all(DRAFT)
      .filter((draft) => draft.place === place)
      .sort((a, b) => b.at - a.at);
  }

  begin(place, form, seen = null) {
    return { id: randomToken(), revision: null, at: 0, place, seen, form: structuredClone(form), comment: "" };
  }

  // Whether another tab has written to this draft since this one read it.
  isTaken(draft) {
    const stored = this.at(draft.place).find((other) => other.id === draft.id);
    return Boolean(stored) && stored.revision !== draft.revision;
  }

  keep(draft) {
    // Then both go on as drafts of their own, so that neither overwrites the other.
    if (this.isTaken(draft)) draft.id = randomToken();
    Object.assign(draft, { revision: randomToken(), at: Date.now() });
    this.storage.put(DRAFT, draft.id, draft);
  }

  drop(draft) {
    if (!this.isTaken(draft)) this.storage.remove(DRAFT, draft.id);
  }
}
