// Moving from view to view, with one entry in the history for each.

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

