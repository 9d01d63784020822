// The forms that are not saved yet, kept in the browser so that they outlive a reload.
//
// A draft is { id, revision, at, place, seen, base, form, comment }. Its `place` says what it is a
// draft of: a dataset's new case, one of its stored cases, or an item of a queue. `base` is the form
// of the case that it began from, and `seen` that case's fingerprint.

function blankForm() {
  return { question: "", reference: "", passages: [], unanswerable: false, tags: "" };
}

function isSameField(name, first, second) {
  const content = (form) => JSON.stringify(name === "passages" ? form.passages.map(({ id, text }) => [id, text]) : form[name]);
  return content(first) === content(second);
}

function changedFields(form, base) {
  return Object.keys(blankForm()).filter((name) => !isSameField(name, form, base));
}

function isSameForm(first, second) {
  return changedFields(first, second).length === 0;
}

// Lays someone's own changes over a case that has moved on, so that they revert nobody else's.
// Returns the new form, and the names of the fields that both have changed.
function rebased(form, base, current) {
  const own = changedFields(form, base);
  const merged = structuredClone(current);
  for (const name of own) merged[name] = form[name];
  const clashes = changedFields(current, base).filter((name) => own.includes(name) && !isSameField(name, form, current));
  return { form: merged, clashes };
}

// Merely reading `sessionStorage` throws in a browser that forbids it.
function tabStorage() {
  try {
    return sessionStorage;
  } catch {
    return {};
  }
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

  // The draft to go on with: the one that this tab had before a reload, or else the newest.
  latest(place) {
    const stored = this.at(place);
    return stored.find((draft) => draft.id === tabStorage().ragjuryDraft) ?? stored[0];
  }

  // `opened` is the stored case to begin from, or null for a new one.
  begin(place, opened) {
    const base = opened?.form ?? blankForm();
    return { id: randomToken(), revision: null, at: 0, place, seen: opened?.seen ?? null, base, form: structuredClone(base), comment: "" };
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
    tabStorage().ragjuryDraft = draft.id;
    this.storage.put(DRAFT, draft.id, draft);
  }

  drop(draft) {
    if (!this.isTaken(draft)) this.storage.remove(DRAFT, draft.id);
  }
}
