// Sets the formulas of elements.py. Streamlit would set them only in a rerun.

let katex = null;

async function setFormulas() {
  const waiting = () => document.querySelectorAll(".typeset:empty");
  if (!waiting().length) return;
  katex ??= (await import(KATEX_URL)).default;
  for (const formula of waiting()) katex.render(formula.dataset.latex, formula, { displayMode: true, throwOnError: false, strict: false });
}
new MutationObserver(setFormulas).observe(document.body, { childList: true, subtree: true });
