// Typesets the formulas of elements.py. Streamlit would do so only in a rerun.

let katex = null;

async function typesetFormulas() {
  const waiting = () => document.querySelectorAll(".typeset:empty");
  if (!waiting().length) return;
  katex ??= (await import(KATEX_URL)).default;
  const options = { throwOnError: false, strict: false };
  for (const formula of waiting()) {
    const displayMode = formula.tagName !== "SPAN"; // A span stands inside a sentence.
    formula.innerHTML = withStreamlitsClasses(katex.renderToString(formula.dataset.latex, { ...options, displayMode }));
  }
}
new MutationObserver(typesetFormulas).observe(document.body, { childList: true, subtree: true });
