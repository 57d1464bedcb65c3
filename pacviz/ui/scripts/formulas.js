// Typesets the formulas of elements.py. Streamlit would do so only in a rerun.

let katex = null;

async function typesetFormulas() {
  const waiting = () => document.querySelectorAll(".typeset:empty");
  if (!waiting().length) return;
  katex ??= (await import(KATEX_URL)).default;
  const options = { displayMode: true, throwOnError: false, strict: false };
  for (const formula of waiting()) {
    formula.innerHTML = withStreamlitsClasses(katex.renderToString(formula.dataset.latex, options));
  }
}
new MutationObserver(typesetFormulas).observe(document.body, { childList: true, subtree: true });
