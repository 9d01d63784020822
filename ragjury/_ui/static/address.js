// The invisible component that completes the address, or sends the browser on. It follows `visit.js`.

// Adds the defaults that the page settled on to the address, unless the user has moved on since.
function completeAddress({ path, given, settled, query }) {
  const params = new URLSearchParams(location.search);
  const others = [...params.keys(), ...Object.keys(given)].filter((name) => !Object.hasOwn(settled, name));
  const isSameView = location.pathname.endsWith(`/${path}`) && others.every((name) => params.get(name) === given[name]);
  if (!isSameView || Object.keys(settled).length === 0) return;
  history.replaceState(null, "", location.pathname + (query && `?${query}`) + location.hash);
}

export default function ({ data: view }) {
  // A redirect must not lose an invitation that `browser.js` has yet to take from the address.
  if (view.destination) visit(view.destination + (view.isRedirect ? location.hash : ""), { replace: view.isRedirect });
  else completeAddress(view);
}
