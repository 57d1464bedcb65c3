// One gesture is one step of the browser's history, however often it changes the address.

let gestureIsNew = false;
function noteGesture({ type, detail, repeat }) {
  // Until the menu is there, the address is still to be tidied. It may hold the owner's key, so it must not be kept.
  if (document.querySelector(".menu")) gestureIsNew ||= type === "click" ? detail === 0 : !repeat;
}
for (const type of ["pointerdown", "keydown", "click"]) addEventListener(type, noteGesture, true);
addEventListener("popstate", ({ isTrusted }) => isTrusted && (gestureIsNew = false));

function meaningOf(address) {
  const url = new URL(address, location);
  url.searchParams.sort();
  return `${url.pathname}?${url.searchParams}`;
}

history.pushState = history.replaceState = (state, title, url = location.href) => {
  const changes = meaningOf(url) !== meaningOf(location.href);
  History.prototype[changes && gestureIsNew ? "pushState" : "replaceState"].call(history, state, title, url);
  gestureIsNew &&= !changes;
};

// Streamlit answers this as it does Back: with a rerun of whatever the address says.
const rerunFromAddress = () => dispatchEvent(new PopStateEvent("popstate"));

// After the server restarts, Streamlit connects again but leaves the page as it was, with uploads that are gone.
new MutationObserver(([{ target }]) => {
  if (page && target.dataset.testConnectionState === "CONNECTED") rerunFromAddress();
}).observe(document.body, { subtree: true, attributeFilter: ["data-test-connection-state"] });
