// Keeps the draft of draft.py in the browser's tab. Streamlit sends a text area's value only once it loses the focus,
// so the last edit is known to the browser alone.

const STORAGE_KEY = "pacviz-work";
const EDITOR = ".st-key-source textarea";
const DOWNLOAD_BUTTON = ".st-key-download-source button";

// Streamlit's own download would give the text as the server last saw it.
function downloadText(event) {
  if (!event.target.closest(DOWNLOAD_BUTTON)) return;
  event.stopPropagation();
  const file = new Blob([document.querySelector(EDITOR).value], { type: "application/toml" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "problem.toml" }).click();
}

export default function ({ data: draft, setTriggerValue }) {
  const stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  const isNewSession = stored && stored.tab !== draft.tab;
  if (isNewSession) {
    setTriggerValue("restored", stored);
    return;
  }

  const withText = (text) => ({ ...draft, work: { ...draft.work, text } });
  const store = (text) => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(withText(text)));
  const text = stored?.version === draft.version ? stored.work.text : draft.work.text;
  store(text);
  // The browser's Back button leaves the page without sending the edit.
  const editWasNotSent = text !== draft.work.text && text !== document.querySelector(EDITOR)?.value;
  if (editWasNotSent) setTriggerValue("restored", withText(text));

  document.oninput = ({ target }) => {
    if (target.matches(EDITOR)) store(target.value);
  };
  document.pacvizDownload ??= downloadText; // This runs for each rerun, and the same listener is added only once.
  document.addEventListener("click", document.pacvizDownload, { capture: true });
}
