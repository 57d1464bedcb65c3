// The menu keeps the visitor's choices, and a presenter's clicker steps through the lessons.

document.addEventListener("click", (event) => {
  const link = event.target.closest?.(".menu a");
  if (!link) return;
  writeMoves();
  link.search = location.search;
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  forgetMoves();
  history.pushState({}, "", link.href);
  rerunFromAddress();
  document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
});

const CLICKER = { PageDown: 1, ArrowRight: 1, PageUp: -1, ArrowLeft: -1 };
const USES_ARROWS = "input:not([type=checkbox]), textarea, [role=radio], [role=combobox]";

// Forward reveals and then goes to the next lesson. Backward undoes that.
addEventListener("keydown", (event) => {
  const direction = CLICKER[event.key], card = document.querySelector(".st-key-lesson-card");
  if (!direction || !card || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.target.closest(event.key.startsWith("Arrow") ? USES_ARROWS : "textarea")) return;
  event.preventDefault();
  if (event.repeat) return;
  const reveal = card.querySelector(".st-key-revealed input");
  if (reveal && reveal.checked !== direction > 0) reveal.click();
  else card.querySelector(`.st-key-lesson-${direction > 0 ? "next" : "back"} button`).click();
}, true);
