// What must outlive a reload: unconfirmed verdicts and drafts. One key each, so that two tabs
// never overwrite each other. Where the browser refuses to store, they are kept in memory.
class Shelf {
  constructor(scope) {
    this.prefix = `ragjury ${scope} `;
    this.overflow = new Map();
  }

  put(kind, id, value) {
    const key = `${this.prefix}${kind} ${id}`;
    try {
      localStorage.setItem(key, JSON.stringify(value));
      this.overflow.delete(key);
    } catch {
      this.overflow.set(key, JSON.stringify(value));
    }
  }

  remove(kind, id) {
    const key = `${this.prefix}${kind} ${id}`;
    this.overflow.delete(key);
    this.stored().removeItem?.(key);
  }

  all(kind) {
    const stored = this.stored();
    const keys = new Set([...Object.keys(stored), ...this.overflow.keys()]);
    return [...keys]
      .filter((key) => key.startsWith(`${this.prefix}${kind} `))
      .map((key) => JSON.parse(this.overflow.get(key) ?? stored[key] ?? "null"))
      .filter(Boolean);
  }

  stored() {
    try {
      return localStorage;
    } catch {
      return {};
    }
  }
}
