// Sends labels to the server, and keeps each in storage until a reply confirms it.
//
// One request is out at a time, and is sent again until it is answered. That is safe because the
// server stores each label's token once. Every request also renews the reviewer's leases.
const RESEND_MS = 2500;
// Labels that follow closely travel together, which leaves the browser time for drawing.
const BATCH_MS = 300;
// A request waits at least this long, so that the next item is drawn first.
const DRAW_FIRST_MS = 40;
const RENEW_LEASES_MS = 60_000;
const POLL_FOR_ITEMS_MS = 5000;
// After this long without a key or a click, the leases are left to expire.
const IDLE_MS = 15 * 60_000;

function randomToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

class Outbox {
  // `requestFields` returns what a request holds besides the labels.
  constructor(storage, requestFields) {
    this.storage = storage;
    this.requestFields = requestFields;
    // The function that hands a request to Streamlit. `mount.js` sets it with every reply.
    this.transmit = null;
    // The serial number of the request that is out, if one is.
    this.awaitedSerial = null;
    this.isSyncRequested = false;
    this.batchTimer = null;
    this.activeAt = Date.now();
    this.sentAt = this.activeAt - BATCH_MS;
    this.unansweredSince = null;
    this.lastOrder = 0;
  }

  // The labels that the server has not confirmed, in the order in which they were given.
  get unsent() {
    return this.storage.all(UNSENT_LABEL).sort((a, b) => a.order - b.order);
  }

  // The labels that the server refused, each with its `cause`, until they are dismissed.
  get refused() {
    return this.storage.all(REFUSED_LABEL);
  }

  get isOffline() {
    return this.unansweredSince !== null && Date.now() - this.unansweredSince > 2 * RESEND_MS;
  }

  // Whether no request is out or about to go, so that the last reply is up to date.
  get isSettled() {
    return this.awaitedSerial === null && !this.isSyncRequested;
  }

  noteActivity() {
    this.activeAt = Date.now();
  }

  // Returns the token that the label is sent with.
  add(label) {
    this.lastOrder = Math.max(Date.now(), this.lastOrder + 1);
    const entry = { ...label, token: randomToken(), order: this.lastOrder };
    this.storage.put(UNSENT_LABEL, entry.token, entry);
    this.requestSync();
    return entry.token;
  }

  dismissRefused(token) {
    this.storage.remove(REFUSED_LABEL, token);
  }

  // Sends a request soon. While one is out, the controller calls this again when its reply comes.
  requestSync() {
    this.isSyncRequested = true;
    if (this.awaitedSerial !== null || this.batchTimer !== null) return;
    const delay = Math.max(this.sentAt + BATCH_MS - Date.now(), DRAW_FIRST_MS);
    this.batchTimer = setTimeout(() => this.send(), delay);
  }

  send() {
    clearTimeout(this.batchTimer);
    this.batchTimer = null;
    this.isSyncRequested = false;
    this.awaitedSerial = randomToken();
    this.sentAt = Date.now();
    this.unansweredSince ??= this.sentAt;
    this.transmit({ ...this.requestFields(), labels: this.unsent, serial: this.awaitedSerial });
  }

  // Takes the labels that a reply has stored or refused out of the outbox.
  receive(reply) {
    const storedTokens = new Set(reply.stored);
    for (const label of this.unsent) {
      const isRefused = label.token in reply.refused;
      if (isRefused) {
        this.storage.put(REFUSED_LABEL, label.token, { ...label, cause: reply.refused[label.token] });
      }
      if (isRefused || storedTokens.has(label.token)) this.storage.remove(UNSENT_LABEL, label.token);
    }
    this.unansweredSince = null;
    if (reply.serial === this.awaitedSerial) this.awaitedSerial = null;
  }

  // Called twice a second. Resends, polls for items or renews the leases, whichever is due.
  tick(isWaitingForItems) {
    const isIdle = Date.now() - this.activeAt >= IDLE_MS;
    if (isIdle && this.unsent.length === 0) return;

    const isUnanswered = this.awaitedSerial !== null;
    let interval = RENEW_LEASES_MS;
    if (isUnanswered) interval = RESEND_MS;
    else if (isWaitingForItems) interval = POLL_FOR_ITEMS_MS;
    if (Date.now() - this.sentAt <= interval) return;

    this.send();
    // A restarted server knows nothing of this component until the whole page has run again.
    if (isUnanswered) setTimeout(() => dispatchEvent(new Event("ragjury-rerun")), BATCH_MS);
  }
}
