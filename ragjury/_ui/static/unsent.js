// On pages other than the judging page: says so if this browser still holds unconfirmed labels.
export default function ({ data, parentElement }) {
  let waiting = [];
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(`ragjury ${data.scope} verdict `));
    waiting = keys.map((key) => JSON.parse(localStorage[key]));
  } catch {
    // A browser that stores nothing holds nothing.
  }
  parentElement.querySelector(".unsent")?.remove();
  if (!waiting.length) return;
  const notice = Object.assign(document.createElement("div"), { className: "unsent notice warn", role: "alert" });
  const query = new URLSearchParams({ ...data.params, queue: waiting[0].queueName });
  const link = Object.assign(document.createElement("a"), { href: `./review?${query}`, textContent: "Open the queue to send them." });
  notice.append(`${waiting.length} of your labels may not be saved yet. `, link);
  parentElement.append(notice);
}
