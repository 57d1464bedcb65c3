// Keeps the keyboard's focus where Streamlit would drop it: on a change of page, and in the Save menu.

let lastFocus = null; // { element, path }
addEventListener("focusin", ({ target }) => (lastFocus = { element: target, path: location.pathname }));

// Whatever chose the page has gone with the last one, so the focus goes to the new page's entry in the menu.
new MutationObserver(() => {
  if (!lastFocus || lastFocus.element.isConnected || document.activeElement !== document.body) return;
  const hasChosenPage = lastFocus.path !== location.pathname || lastFocus.element.closest(".menu");
  if (hasChosenPage) document.querySelector(".menu [aria-current=page]")?.focus({ preventScroll: true });
}).observe(document.body, { childList: true, subtree: true });

// The Save menu is filled only once it is open, which is too late for Streamlit to move the focus into it.
const SAVE_MENUS_FIRST_BUTTON = ".st-key-save-handout button";
let focusedOnOpening = null;

// A button drops the focus while it is disabled for its download.
function regainFocus([{ target }]) {
  if (document.activeElement === document.body) target.focus();
}

// The menu cannot take the focus until it is visible, so this tries on each frame.
function focusSaveMenu(button) {
  button.focus();
  if (button.isConnected && document.activeElement !== button) requestAnimationFrame(() => focusSaveMenu(button));
}

new MutationObserver(() => {
  const button = document.querySelector(SAVE_MENUS_FIRST_BUTTON);
  if (!button || button === focusedOnOpening) return;
  focusedOnOpening = button;
  focusSaveMenu(button);
  const menu = popoverAround(button);
  new MutationObserver(regainFocus).observe(menu, { subtree: true, attributeFilter: ["disabled"] });
}).observe(document.body, { childList: true, subtree: true });
