// Follows the pages' own links without a reload, and keeps what the server asks to have remembered.
export default function ({ data, setTriggerValue }) {
  const secure = location.protocol === "https:" ? "; secure" : "";
  for (const [name, value] of Object.entries(data)) {
    const age = value ? 365 * 24 * 3600 : 0;
    document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=${age}; samesite=lax${secure}`;
  }

  // After the #, an invitation reaches no proxy's log. It leaves the address bar at once.
  function takeInvitation() {
    const invitation = /^#invitation=([\w-]+)$/.exec(location.hash)?.[1];
    if (!invitation) return;
    history.replaceState(null, "", location.pathname + location.search);
    setTriggerValue("invitation", invitation);
  }
  takeInvitation();

  function follow(event) {
    const link = event.composedPath().find((node) => node.matches?.("a[href^='./']"));
    if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (!("stay" in link.dataset)) document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
    setTriggerValue("follow", link.getAttribute("href"));
  }

  // A supported sentence's number shows its passage, without a change of address.
  function pointAtPassage(event) {
    const link = event.target.closest?.("a.source");
    if (!link) return;
    event.preventDefault();
    document.querySelector(".pointed")?.classList.remove("pointed");
    const passage = document.querySelector(link.getAttribute("href"));
    passage?.classList.add("pointed");
    passage?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  // Streamlit runs this again whenever `data` changes, so the old listener has to go.
  window.ragjuryLinks?.abort();
  const listening = (window.ragjuryLinks = new AbortController());
  document.addEventListener("click", follow, { signal: listening.signal });
  document.addEventListener("click", pointAtPassage, { signal: listening.signal });
  window.addEventListener("hashchange", takeInvitation, { signal: listening.signal });
  window.addEventListener("ragjury-rerun", () => setTriggerValue("rerun", true), { signal: listening.signal });
  return () => listening.abort();
}
