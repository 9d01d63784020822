// One reviewer's part of the browser's local storage, for what must outlive a reload.
//
// Each entry has a key of its own, so that two tabs never overwrite each other. Where the browser
// refuses to store an entry, it is kept in memory.

// The kinds of entry, as they are spelled in the keys. Browsers hold unsent labels from earlier
// releases, so neither these words nor the shapes of the entries may change. `unsent.js` reads the
// first kind too.
const UNSENT_LABEL = "verdict";
const REFUSED_LABEL = "refused";
const DRAFT = "draft";
const OPTION = "option";

// Merely reading `localStorage` throws in a browser that forbids it.
function localStorageOrEmpty() {
  try {
    return localStorage;
  } catch {
    return {};
  }
}

class ReviewerStorage {
  constructor(scope) {
    this.prefix = `ragjury ${scope} `;
    this.inMemory = new Map();
  }

  // Whether anything would be lost if the tab were closed.
  get isVolatile() {
    return this.inMemory.size > 0;
  }

  keyOf(kind, id) {
    return `${this.prefix}${kind} ${id}`;
  }

  put(kind, id, value) {
    const key = this.keyOf(kind, id);
    const json = JSON.stringify(value);
    try {
      localStorage.setItem(key, json);
      this.inMemory.delete(key);
    } catch {
      this.inMemory.set(key, json);
    }
  }

  remove(kind, id) {
    const key = this.keyOf(kind, id);
    this.inMemory.delete(key);
    localStorageOrEmpty().removeItem?.(key);
  }

  // Every entry of a kind, whichever tab put it there.
  all(kind) {
    const stored = localStorageOrEmpty();
    const keys = new Set([...Object.keys(stored), ...this.inMemory.keys()]);
    const entries = [];
    for (const key of keys) {
      if (!key.startsWith(this.keyOf(kind, ""))) continue;
      // Another tab may have removed the entry since the keys were listed.
      const entry = JSON.parse(this.inMemory.get(key) ?? stored[key] ?? "null");
      if (entry) entries.push(entry);
    }
    return entries;
  }
}
