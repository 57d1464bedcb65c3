// Moves the keyboard's focus into the Save menu, which is filled only once it is open: too late for Streamlit to do so.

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
