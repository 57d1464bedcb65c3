// Makes one gesture one step of the browser's history, however often it changes the address.

let gestureIsNew = false;

function noteGesture({ type, detail, repeat }) {
  // Until the menu is there, the address may still hold the owner's key, so it must not be kept in the history.
  if (!document.querySelector(".menu")) return;
  const continuesGesture = type === "click" ? detail > 0 : repeat; // A mouse's click follows its own pointerdown.
  if (!continuesGesture) gestureIsNew = true;
}
for (const type of ["pointerdown", "keydown", "click"]) addEventListener(type, noteGesture, true);

// Listens for the browser's own Back and Forward, and not for `rerunFromAddress`.
function onBackOrForward(act) {
  addEventListener("popstate", ({ isTrusted }) => {
    if (isTrusted) act();
  });
}
onBackOrForward(() => (gestureIsNew = false));

function normalised(address) {
  const url = new URL(address, location);
  url.searchParams.sort();
  return `${url.pathname}?${url.searchParams}`;
}

function writeAddress(state, title, url = location.href) {
  const isNewStep = gestureIsNew && normalised(url) !== normalised(location.href);
  const write = isNewStep ? History.prototype.pushState : History.prototype.replaceState;
  write.call(history, state, title, url);
  if (isNewStep) gestureIsNew = false;
}
// Streamlit would add a step each time that a rerun writes the address.
takeOverHistory(writeAddress);

// After the server restarts, Streamlit connects again but leaves the page as it was, with uploads that are gone.
onConnected(() => page && rerunFromAddress());
