// What a click does in the pages' own HTML and in their charts. It follows `visit.js`.
const CONFIRMATION_MS = 2000;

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

// Streamlit does not say why a download failed. The page does, once it has run again.
function explainFailedDownloads() {
  const seen = new WeakSet();
  new MutationObserver(() => {
    for (const error of document.querySelectorAll("[data-testid=stDownloadButtonError]")) {
      if (!seen.has(error)) window.dispatchEvent(new Event("ragjury-rerun"));
      seen.add(error);
    }
  }).observe(document.body, { childList: true, subtree: true });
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

// A line of a timeline's summary shows its step, and in that the first argument that differs.
function pointAtStep(event) {
  const jump = event.target.closest?.("[data-jump]");
  if (!jump) return;
  const timeline = jump.closest(".timeline");
  const step = timeline.querySelector(`[data-entry="${jump.dataset.jump}"]`);
  timeline.querySelector(".pointed")?.classList.remove("pointed");
  step.classList.add("pointed");
  step.parentElement.scrollTop = step.offsetTop;
  step.querySelector(".head").scrollIntoView({ block: "nearest" });
  step.querySelector(".unequal")?.scrollIntoView({ block: "nearest" });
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

if (!window.ragjuryFollowsLinks) {
  window.ragjuryFollowsLinks = true;
  for (const listener of [followLink, passOnDownload, pointAtPassage, pointAtStep, copyAddress]) {
    document.addEventListener("click", listener);
  }
  document.addEventListener("click", (event) => event.target.closest?.("[data-testid=stSidebar] a") && uncoverPage());
  document.addEventListener("pointerover", linkChart);
  explainFailedDownloads();
  uncoverPage();
}
