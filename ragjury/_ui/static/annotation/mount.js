// The component's entry point. `_ui/frame/outbox.py` joins this folder's files into one module.
const TICK_MS = 500;
// In a narrower window, the item needs the sidebar's room.
const MIN_WIDTH_WITH_SIDEBAR = 1100;

function closeSidebar() {
  document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
}

// Starts a controller and its view. They live until another reviewer or queue needs the page.
function startSession(identity, firstReply) {
  const controller = new Controller(firstReply);
  const view = new View(controller);

  // Streamlit takes the view out of the page while it shows an error or another page.
  const whenShown = (handler) => (event) => {
    if (view.root.isConnected) handler(event);
  };
  const listeners = new AbortController();
  const { signal } = listeners;
  listenForShortcuts(view.root, (key, event) => view.onKey(key, event), signal);
  // A request that goes unanswered makes the view say that the server is gone.
  view.root.addEventListener("outage", () => controller.outbox.requestSync());
  document.addEventListener("visibilitychange", whenShown(() => controller.updateClock()), { capture: true, signal });
  window.addEventListener("focus", whenShown(() => controller.onWindowFocus()), { signal });

  const timer = setInterval(() => {
    if (!view.root.isConnected) {
      controller.updateClock(false);
      return;
    }
    controller.outbox.tick(!controller.hasItem);
    view.drawStatus();
  }, TICK_MS);

  function stop() {
    listeners.abort();
    clearInterval(timer);
    view.root.remove();
  }
  return { identity, controller, view, stop };
}

// Streamlit calls this with every reply of the server. The session lives on between the calls.
export default function ({ data: reply, parentElement, setStateValue }) {
  const identity = `${reply.scope} ${reply.queue.id}`;
  if (window.ragjuryAnnotation?.identity !== identity) {
    window.ragjuryAnnotation?.stop();
    window.ragjuryAnnotation = startSession(identity, reply);
  }
  const { controller, view } = window.ragjuryAnnotation;

  const isNewVisit = view.root.parentNode !== parentElement;
  if (isNewVisit) {
    parentElement.append(view.root);
    if (innerWidth < MIN_WIDTH_WITH_SIDEBAR) closeSidebar();
    // Undo is for the key that was just pressed, not for an earlier visit.
    controller.undoStack = [];
  }
  controller.outbox.transmit = (request) => setStateValue("request", request);
  controller.receive(reply);
  // Leaving the page released the leases, so the item that was on screen may be someone else's now.
  if (isNewVisit && controller.hasItem && !reply.leased.includes(controller.currentId)) controller.advance();
  view.draw();
}
