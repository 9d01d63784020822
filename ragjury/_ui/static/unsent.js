// Warns, on every page but the annotation page, if this browser holds labels that are not yet stored.

// The keys are those of `UNSENT_LABEL` in `annotation/storage.js`.
function unsentLabels(scope) {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(`ragjury ${scope} verdict `));
    return keys.map((key) => JSON.parse(localStorage[key]));
  } catch {
    // A browser that forbids storage holds no labels.
    return [];
  }
}

export default function ({ data, parentElement }) {
  parentElement.querySelector(".unsent")?.remove();
  const labels = unsentLabels(data.scope);
  if (labels.length === 0) return;

  const link = document.createElement("a");
  link.href = `./review?${new URLSearchParams({ ...data.params, queue: labels[0].queueName })}`;
  link.textContent = "Open the queue to send them.";

  const notice = document.createElement("div");
  notice.className = "unsent notice warn";
  notice.role = "alert";
  notice.append(`${labels.length} of your labels may not be saved yet. `, link);
  parentElement.append(notice);
}
