// Warns, on every page but the annotation page, if this browser holds labels that are not yet stored.

// The keys are those of `UNSENT_LABEL` and `DRAFT` in `annotation/storage.js`.
function storedEntries(scope, kind = "verdict") {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(`ragjury ${scope} ${kind} `));
    return keys.map((key) => JSON.parse(localStorage[key]));
  } catch {
    // A browser that forbids storage holds no labels.
    return [];
  }
}

function warning(text, href, linkText) {
  const link = Object.assign(document.createElement("a"), { href, textContent: linkText });
  const notice = Object.assign(document.createElement("div"), { className: "unsent notice warn", role: "alert" });
  notice.append(text, link);
  return notice;
}

export default function ({ data, parentElement }) {
  parentElement.querySelectorAll(".unsent").forEach((notice) => notice.remove());
  const labels = storedEntries(data.scope);
  if (labels.length > 0) {
    const href = `./review?${new URLSearchParams({ ...data.params, queue: labels[0].queueName })}`;
    parentElement.append(warning(`${labels.length} of your labels may not be saved yet. `, href, "Open the queue to send them."));
  }
  // A draft has the time `at` if it comes from undoing a label.
  const takenBack = storedEntries(data.scope, "draft").filter((draft) => draft.at && !draft.wasSkipped && !draft.amends);
  if (takenBack.length > 0) {
    const text = `You took back ${takenBack.length} of your labels without saving again. `;
    parentElement.append(warning(text, `./review?${new URLSearchParams(data.params)}`, "Open the queue to finish."));
  }
  // See `cases/desk.js`.
  const cases = storedEntries(`${data.scope}-cases`);
  if (cases.length > 0) {
    parentElement.append(warning(`${cases.length} of your cases may not be saved yet. `, cases[0].href, "Go back to send them."));
  }
}
