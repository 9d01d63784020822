// Carries verdicts to the server. One request is out at a time, and is sent again until a reply
// confirms it; the server stores each token once.
const RESEND_MS = 2500;
// Keys that follow closely travel together, which leaves the browser its time for drawing.
const GATHER_MS = 300;
const DRAW_FIRST_MS = 40;
const RENEW_MS = 60_000;
const POLL_MS = 5000;
// After this long without a key or click, the leases are left to lapse.
const IDLE_MS = 15 * 60_000;

function randomToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

class Courier {
  constructor(shelf, describe) {
    this.shelf = shelf;
    this.describe = describe;
    this.awaited = null;
    this.activeAt = Date.now();
    this.sentAt = this.activeAt - GATHER_MS;
    this.silentSince = null;
    this.lastOrder = 0;
  }

  get outbox() {
    return this.shelf.all("verdict").sort((a, b) => a.order - b.order);
  }

  get isCutOff() {
    return this.silentSince !== null && Date.now() - this.silentSince > 2 * RESEND_MS;
  }

  post(verdict) {
    this.lastOrder = Math.max(Date.now(), this.lastOrder + 1);
    const entry = { ...verdict, token: randomToken(), order: this.lastOrder };
    this.shelf.put("verdict", entry.token, entry);
    this.ask();
  }

  ask() {
    this.isWanted = true;
    if (this.awaited !== null || this.gathering) return;
    const wait = Math.max(this.sentAt + GATHER_MS - Date.now(), DRAW_FIRST_MS);
    this.gathering = setTimeout(() => this.send(), wait);
  }

  send() {
    clearTimeout(this.gathering);
    this.isWanted = this.gathering = false;
    this.awaited = randomToken();
    this.sentAt = Date.now();
    this.silentSince ??= this.sentAt;
    this.transmit({ ...this.describe(), verdicts: this.outbox, serial: this.awaited });
  }

  confirm(reply) {
    const stored = new Set(reply.stored);
    const settled = this.outbox.filter(({ token }) => stored.has(token) || token in reply.refused);
    for (const verdict of settled) {
      const cause = reply.refused[verdict.token];
      if (cause) this.shelf.put("refused", verdict.token, { ...verdict, cause });
      this.shelf.remove("verdict", verdict.token);
    }
    this.silentSince = null;
    if (reply.serial === this.awaited) this.awaited = null;
  }

  tick(isWaitingForItems) {
    const pause = this.awaited !== null ? RESEND_MS : isWaitingForItems ? POLL_MS : RENEW_MS;
    const isNeeded = this.outbox.length > 0 || Date.now() - this.activeAt < IDLE_MS;
    if (!isNeeded || Date.now() - this.sentAt <= pause) return;
    const wasUnanswered = this.awaited !== null;
    this.send();
    // A restarted server knows nothing of this component until the whole page has run again.
    if (wasUnanswered) setTimeout(() => dispatchEvent(new Event("ragjury-rerun")), GATHER_MS);
  }
}
