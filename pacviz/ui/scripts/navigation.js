// Makes the menu keep the visitor's choices, and lets a presenter's clicker step through the lessons.

document.addEventListener("click", (event) => {
  const link = event.target.closest?.(".menu a, a.to-page");
  if (!link) return;
  writeMoves();
  link.search = location.search;
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  if (opensElsewhere) return;
  event.preventDefault();
  forgetMoves();
  history.pushState({}, "", link.href);
  rerunFromAddress();
  scrollToTop();
});

const CLICKER_KEYS = { PageDown: "next", ArrowRight: "next", PageUp: "back", ArrowLeft: "back" };
const CONTROLS_THAT_USE_ARROWS = "input:not([type=checkbox]), textarea, [role=radio], [role=combobox]";

// Forward reveals the answer, and then goes to the next lesson. Backward undoes that.
function stepLesson(event) {
  const direction = CLICKER_KEYS[event.key];
  const card = document.querySelector(".st-key-lesson-card");
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!direction || !card || hasModifier) return;
  const needsThisKey = event.key.startsWith("Arrow") ? CONTROLS_THAT_USE_ARROWS : "textarea";
  if (event.target.closest(needsThisKey)) return;
  event.preventDefault();
  if (event.repeat) return;
  const reveal = card.querySelector(".st-key-revealed input");
  const shouldBeRevealed = direction === "next";
  if (reveal && reveal.checked !== shouldBeRevealed) reveal.click();
  else card.querySelector(`.st-key-lesson-${direction} button`).click();
}
addEventListener("keydown", stepLesson, true);

shareThemeBetween(() => [...document.querySelectorAll(".menu a")].map((link) => link.pathname));
