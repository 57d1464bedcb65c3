// Sets the formulas of elements.py. Streamlit would set them only in a rerun.

let katex = null;

async function setFormulas() {
  const waiting = () => document.querySelectorAll(".typeset:empty");
  if (!waiting().length) return;
  katex ??= (await import(KATEX_URL)).default;
  for (const formula of waiting()) {
    const markup = katex.renderToString(formula.dataset.latex, { displayMode: true, throwOnError: false, strict: false });
    formula.innerHTML = markup.replace(/katex-(?!display|mathml|html|error)/g, ""); // Streamlit's style sheet has the older class names
  }
}
new MutationObserver(setFormulas).observe(document.body, { childList: true, subtree: true });
