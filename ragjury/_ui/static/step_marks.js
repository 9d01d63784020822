// The invisible component that tells the server of a click on a step's "Mark as wrong".

// The server answers with the timeline's whole HTML, which would open at its top and all folded.
function keepPlace(button) {
  const holder = button.closest(".stHtml");
  const { step } = button.closest(".step").dataset;
  const offsetOf = (node) => node.getBoundingClientRect().top;
  const offset = offsetOf(button);
  const wereOpen = [...holder.querySelectorAll("details")].map((details) => details.open);
  const observer = new MutationObserver(() => {
    observer.disconnect();
    const again = holder.querySelector(`[data-step="${step}"] .mark-step`);
    if (!again) return;
    holder.querySelectorAll("details").forEach((details, index) => (details.open = wereOpen[index]));
    again.closest(".steps").scrollTop += offsetOf(again) - offset;
    again.focus();
  });
  observer.observe(holder, { childList: true });
  return observer;
}

export default function ({ setTriggerValue }) {
  let observer = null;
  function onClick(event) {
    const button = event.target.closest?.(".mark-step");
    if (!button) return;
    observer?.disconnect();
    observer = keepPlace(button);
    setTriggerValue("mark", { step: Number(button.closest(".step").dataset.step), undo: button.ariaPressed === "true" });
  }
  document.addEventListener("click", onClick);
  return () => {
    document.removeEventListener("click", onClick);
    observer?.disconnect();
  };
}
