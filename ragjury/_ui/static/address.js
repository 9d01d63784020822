// The invisible component that moves from view to view, with one entry in the history for each.

// Streamlit answers `popstate` by showing the page and the parameters of the address, as it does
// after Back. Its own `st.switch_page` would add two entries: the parameters, and then the page.
function visit(href, { replace = false, stay = false } = {}) {
  // Without a server, the address would change and the page would not.
  if (!document.querySelector("[data-test-connection-state=CONNECTED]")) return;
  if (replace || new URL(href, location).href === location.href) history.replaceState(null, "", href);
  else history.pushState(null, "", href);
  if (!stay) document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
  window.dispatchEvent(new PopStateEvent("popstate"));
}

// On a phone the sidebar lies over the page. Streamlit leaves it open after one of its links is
// followed, and on the next visit too.
function uncoverPage() {
  if (innerWidth < 768) document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
}

function followLink(event) {
  const link = event.composedPath().find((node) => node.matches?.("a[href^='./']"));
  const opensElsewhere = event.button !== 0 || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!link || opensElsewhere) return;
  event.preventDefault();
  // A link with `data-stay` keeps the page's scroll position.
  visit(link.getAttribute("href"), { stay: "stay" in link.dataset });
}

// A table's download buttons are HTML, and stand for hidden ones of Streamlit's own.
function passOnDownload(event) {
  const key = event.target.closest?.("[data-download]")?.dataset.download;
  if (key) clickWhenLoaded(`.st-key-${CSS.escape(key)} button`, 100);
}

// Streamlit fetches a widget's code when it first needs it, so the button may come late.
function clickWhenLoaded(selector, triesLeft) {
  const button = document.querySelector(selector);
  if (button) button.click();
  else if (triesLeft) setTimeout(clickWhenLoaded, 100, selector, triesLeft - 1);
}

// A point or a bar whose `customdata` is a URL is a link. Plotly's events do not bubble, so each
// chart gets its listeners when the pointer first enters it.
const linkedCharts = new WeakSet();

function linkChart(event) {
  const chart = event.target.closest?.(".js-plotly-plot");
  if (!chart?.on || linkedCharts.has(chart)) return;
  linkedCharts.add(chart);
  const hrefOf = ({ points }) => points.find((point) => point.customdata)?.customdata;
  const setCursor = (cursor) => (chart.querySelector(".nsewdrag").style.cursor = cursor);
  chart.on("plotly_hover", (hover) => setCursor(hrefOf(hover) ? "pointer" : ""));
  chart.on("plotly_unhover", () => setCursor(""));
  chart.on("plotly_click", (click) => hrefOf(click) && visit(hrefOf(click)));
}

// Adds the defaults that the page settled on to the address, unless the user has moved on since.
function completeAddress({ path, given, settled, query }) {
  const params = new URLSearchParams(location.search);
  const others = [...params.keys(), ...Object.keys(given)].filter((name) => !Object.hasOwn(settled, name));
  const isSameView = location.pathname.endsWith(`/${path}`) && others.every((name) => params.get(name) === given[name]);
  if (!isSameView || Object.keys(settled).length === 0) return;
  history.replaceState(null, "", location.pathname + (query && `?${query}`) + location.hash);
}

export default function ({ data: view }) {
  if (!window.ragjuryFollowsLinks) {
    window.ragjuryFollowsLinks = true;
    document.addEventListener("click", followLink);
    document.addEventListener("click", passOnDownload);
    document.addEventListener("pointerover", linkChart);
    document.addEventListener("click", (event) => event.target.closest?.("[data-testid=stSidebar] a") && uncoverPage());
    uncoverPage();
  }
  // A redirect must not lose an invitation that `browser.js` has yet to take from the address.
  if (view.destination) visit(view.destination + (view.isRedirect ? location.hash : ""), { replace: view.isRedirect });
  else completeAddress(view);
}
