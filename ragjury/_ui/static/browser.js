// The invisible component that every page has. It sets cookies for the server, reads an invitation
// from the address, copies the address, and points from a sentence to its passage.
const COOKIE_SECONDS = 365 * 24 * 3600;
const CONFIRMATION_MS = 2000;

// An empty value deletes its cookie.
function setCookies(cookies) {
  const secure = location.protocol === "https:" ? "; secure" : "";
  for (const [name, value] of Object.entries(cookies)) {
    const maxAge = value ? COOKIE_SECONDS : 0;
    document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=${maxAge}; samesite=lax${secure}`;
  }
}

// A click on a supported sentence's number shows its passage, without a change of address.
function pointAtPassage(event) {
  const link = event.target.closest?.("a.source");
  if (!link) return;
  event.preventDefault();
  document.querySelector(".pointed")?.classList.remove("pointed");
  const passage = document.querySelector(link.getAttribute("href"));
  passage?.classList.add("pointed");
  passage?.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

// A button of the class `copy-address` copies the address, which holds the whole view.
async function copyAddress(event) {
  const button = event.target.closest?.(".copy-address");
  if (!button) return;
  try {
    await navigator.clipboard.writeText(location.href);
  } catch {
    // A page that a team serves over plain HTTP has no clipboard.
    prompt("Copy this link:", location.href);
    return;
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "✓ Copied";
  setTimeout(() => (button.textContent = button.dataset.label), CONFIRMATION_MS);
}

export default function ({ data: cookies, setTriggerValue }) {
  // An invitation stands after the #, where it reaches no proxy's log. It leaves the address at once.
  function takeInvitation() {
    const invitation = /^#invitation=([\w-]+)$/.exec(location.hash)?.[1];
    if (!invitation) return;
    history.replaceState(null, "", location.pathname + location.search);
    setTriggerValue("invitation", invitation);
  }

  setCookies(cookies);
  takeInvitation();

  // Streamlit runs this again whenever the cookies change, so the earlier listeners have to go.
  window.ragjuryLinks?.abort();
  const listeners = new AbortController();
  window.ragjuryLinks = listeners;
  const options = { signal: listeners.signal };
  document.addEventListener("click", pointAtPassage, options);
  document.addEventListener("click", copyAddress, options);
  window.addEventListener("hashchange", takeInvitation, options);
  // The annotation page's outbox asks for this when the server has not answered.
  window.addEventListener("ragjury-rerun", () => setTriggerValue("rerun", true), options);
  return () => listeners.abort();
}
