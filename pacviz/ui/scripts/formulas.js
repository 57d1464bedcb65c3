// Typesets the formulas of elements.py. Streamlit would do so only in a rerun.

let katex = null;

async function typesetFormulas() {
  const waiting = () => document.querySelectorAll(".typeset:empty");
  if (!waiting().length) return;
  katex ??= (await import(KATEX_URL)).default;
  const options = { displayMode: true, throwOnError: false, strict: false };
  for (const formula of waiting()) {
    const markup = katex.renderToString(formula.dataset.latex, options);
    // Streamlit's style sheet has KaTeX's older class names, most of which had no prefix.
    formula.innerHTML = markup.replace(/katex-(?!display|mathml|html|error)/g, "");
  }
}
new MutationObserver(typesetFormulas).observe(document.body, { childList: true, subtree: true });
