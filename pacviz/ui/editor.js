// Streamlit sends a text area's value only once it loses the focus, so the last edit is known to the browser alone.
const STORED = "pacviz-draft", TEXT = ".st-key-source textarea", DOWNLOAD = ".st-key-download-source button";

function download(event) {
  if (!event.target.closest(DOWNLOAD)) return;
  event.stopPropagation();
  const href = URL.createObjectURL(new Blob([document.querySelector(TEXT).value], { type: "application/toml" }));
  Object.assign(document.createElement("a"), { href, download: "problem.toml" }).click();
}

export default function ({ data: draft, setTriggerValue }) {
  const stored = JSON.parse(sessionStorage.getItem(STORED));
  if (stored && stored.tab !== draft.tab) return void setTriggerValue("restored", stored); // the tab was reloaded

  const store = (text) => sessionStorage.setItem(STORED, JSON.stringify({ ...draft, text }));
  const text = stored?.version === draft.version ? stored.text : draft.text;
  store(text);
  // The browser's Back button leaves the page without sending the edit.
  if (text !== draft.text && text !== document.querySelector(TEXT)?.value) setTriggerValue("restored", { ...draft, text });

  document.oninput = ({ target }) => void (target.matches(TEXT) && store(target.value));
  document.addEventListener("click", (document.pacvizDownload ??= download), { capture: true }); // added only once
}
