// Streamlit calls this with every reply. The view lives on between calls.
export default function ({ data, parentElement, setStateValue }) {
  const identity = `${data.scope} ${data.queue.id}`;
  let session = window.ragjuryJudging;
  if (session?.identity !== identity) {
    session?.stop();
    const desk = new Desk(data);
    const view = new View(desk);
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    // Streamlit takes the view out of the page while it shows an error or another page.
    const whenShown = (handle) => (event) => view.root.isConnected && handle(event);
    document.addEventListener("keydown", whenShown((event) => view.onKey(event)), options);
    document.addEventListener("visibilitychange", whenShown(() => desk.clock()), options);
    window.addEventListener("focus", whenShown(() => desk.comeBack()), { signal: listening.signal });
    const timer = setInterval(() => {
      if (!view.root.isConnected) return desk.clock(false);
      desk.courier.tick(desk.current === null);
      view.drawBar();
    }, 500);
    const stop = () => {
      listening.abort();
      clearInterval(timer);
      view.root.remove();
    };
    session = window.ragjuryJudging = { identity, desk, view, stop };
  }
  const { desk, view } = session;
  const isBack = view.root.parentNode !== parentElement;
  if (isBack) {
    parentElement.append(view.root);
    desk.trail = []; // undo is for the key just pressed, not for an earlier visit
  }
  desk.courier.transmit = (request) => setStateValue("request", request);
  desk.receive(data);
  // Leaving the page gave the leases back, so the item that was on screen may be someone else's.
  if (isBack && desk.current !== null && !data.hand.includes(desk.current)) desk.advance();
  view.draw();
}
