// The invisible component that every page has. It sets cookies for the server, reads an invitation
// from the address, and tells other tabs of a sign-out.
const COOKIE_SECONDS = 365 * 24 * 3600;
// These are named in `frame/cookies.py` too.
const INVITATION_COOKIE = "ragjury_invitation";
const BROWSER_COOKIE = "ragjury_browser";

// An empty value deletes its cookie.
function setCookie(name, value, path) {
  // A cookie from before the dashboard moved to a sub-path would hide the new one.
  if (path !== "/") setCookie(name, "", "/");
  const secure = location.protocol === "https:" ? "; secure" : "";
  const maxAge = value ? COOKIE_SECONDS : 0;
  document.cookie = `${name}=${encodeURIComponent(value)}; path=${path}; max-age=${maxAge}; samesite=lax${secure}`;
}

// Each version is set only once. Setting it again would undo what another tab has done since.
function setCookies({ values, version, path }, otherTabs) {
  if (version === window.ragjuryCookiesVersion) return;
  window.ragjuryCookiesVersion = version;
  for (const [name, value] of Object.entries(values)) setCookie(name, value, path);
  if (values[INVITATION_COOKIE] === "") otherTabs.postMessage("signed out");
}

// The id that all of this browser's tabs share. The first to need it makes it up.
function browserId(path) {
  const known = document.cookie.split("; ").find((cookie) => cookie.startsWith(`${BROWSER_COOKIE}=`));
  if (known) return known.split("=")[1];
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  setCookie(BROWSER_COOKIE, id, path);
  return id;
}

export default function ({ data: { cookies, asksForId }, setTriggerValue }) {
  // An invitation stands after the #, where it reaches no proxy's log. It leaves the address at once.
  function takeInvitation() {
    const linked = /^#invitation=([\w-]+)$/.exec(location.hash)?.[1];
    if (linked) history.replaceState(null, "", location.pathname + location.search);
    // It is sent until the server has it, since a redirect to another page would drop the event.
    const invitation = linked ?? window.ragjuryInvitation;
    const isAccepted = !linked && cookies.values[INVITATION_COOKIE] === invitation;
    window.ragjuryInvitation = isAccepted ? undefined : invitation;
    if (window.ragjuryInvitation) setTriggerValue("invitation", invitation);
  }

  window.ragjuryOtherTabs ??= new BroadcastChannel(`ragjury ${cookies.path}`);
  setCookies(cookies, window.ragjuryOtherTabs);
  if (asksForId) setTriggerValue("id", browserId(cookies.path));
  takeInvitation();

  // Streamlit runs this again whenever the cookies change, so the earlier listeners have to go.
  window.ragjuryLinks?.abort();
  const listeners = new AbortController();
  window.ragjuryLinks = listeners;
  const options = { signal: listeners.signal };
  window.addEventListener("hashchange", takeInvitation, options);
  const rerun = () => setTriggerValue("rerun", true);
  // The annotation page's outbox asks for this when the server has not answered.
  window.addEventListener("ragjury-rerun", rerun, options);
  // The server would refuse this tab's next click anyway, but its page should not stay in view.
  window.ragjuryOtherTabs.addEventListener("message", rerun, options);
  return () => listeners.abort();
}
