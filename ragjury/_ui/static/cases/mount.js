// The component's entry point. `_ui/frame/outbox.py` joins this folder's files into one module.
const TICK_MS = 500;

// Starts a desk and its screen. They live until another person, dataset or queue needs the page.
function startSession(identity, firstReply) {
  const isCheck = firstReply.task === "check";
  const desk = isCheck ? new CheckingDesk(firstReply) : new WritingDesk(firstReply);
  const screen = isCheck ? new CheckingScreen(desk) : new WritingScreen(desk);

  const listeners = new AbortController();
  listenForShortcuts(screen.root, (key, event) => screen.onShortcut(key, event), listeners.signal);
  document.addEventListener("keydown", (event) => screen.onAnyKey(event), { capture: true, signal: listeners.signal });
  screen.root.addEventListener("outage", () => desk.outbox.requestSync());
  const timer = setInterval(() => {
    if (!screen.root.isConnected) return;
    desk.outbox.tick(!desk.draft);
    screen.drawStatus();
  }, TICK_MS);

  function stop() {
    listeners.abort();
    clearInterval(timer);
    screen.root.remove();
  }
  return { identity, desk, screen, stop };
}

// Streamlit calls this with every reply of the server. The session lives on between the calls.
export default function ({ data: reply, parentElement, setStateValue }) {
  const subject = reply.task === "check" ? reply.queue.id : [reply.dataset, reply.open[0]?.id];
  const identity = JSON.stringify([reply.scope, reply.task, subject]);
  if (window.ragjuryCases?.identity !== identity) {
    window.ragjuryCases?.stop();
    window.ragjuryCases = startSession(identity, reply);
  }
  const { desk, screen } = window.ragjuryCases;
  const isNewVisit = screen.root.parentNode !== parentElement;
  if (isNewVisit) parentElement.append(screen.root);
  desk.outbox.transmit = (request) => setStateValue("request", request);
  desk.receive(reply);
  screen.draw();
  if (isNewVisit && desk.draft) screen.focusFirst();
}
