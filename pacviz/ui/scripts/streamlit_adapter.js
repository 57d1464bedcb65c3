// Everything that the scripts use of Streamlit's page beyond the classes that keys give. Any release may change these,
// so no other script names them. tests/browser checks them, and pyproject.toml accepts only the releases that pass.
// This file is joined last, so it holds only functions, which the other scripts can call as they load.

function hasSidebar() {
  return Boolean(document.querySelector("[data-testid=stSidebar]"));
}

function scrollToTop() {
  document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
}

function popoverAround(element) {
  return element.closest("[data-testid=stPopoverBody]");
}

// Calls `act` whenever the page connects to the server, as it does again after a restart.
function onConnected(act) {
  new MutationObserver(([{ target }]) => {
    if (target.dataset.testConnectionState === "CONNECTED") act();
  }).observe(document.body, { subtree: true, attributeFilter: ["data-test-connection-state"] });
}

// Streamlit answers this as it does Back: with a rerun of whatever the address says.
function rerunFromAddress() {
  dispatchEvent(new PopStateEvent("popstate"));
}

// Sends Streamlit's own writes of the address through `write`, which takes the arguments of `history.pushState`.
function takeOverHistory(write) {
  history.pushState = write;
  history.replaceState = write;
}

// Streamlit's style sheet has KaTeX's older class names, most of which had no prefix.
function withStreamlitsClasses(katexMarkup) {
  return katexMarkup.replace(/katex-(?!display|mathml|html|error)/g, "");
}

// Streamlit stores the chosen theme under the path at which it was loaded, so a reload on another page would lose it.
// This stores it under each of `paths()` too.
function shareThemeBetween(paths) {
  const store = Storage.prototype.setItem;
  Storage.prototype.setItem = function (key, value) {
    store.call(this, key, value);
    const version = /^stActiveTheme-.*(-v\d+)$/.exec(key)?.[1];
    if (version) for (const path of paths()) store.call(this, `stActiveTheme-${path}${version}`, value);
  };
}
