// The dialog that starts a run. A file dropped anywhere on the page opens it.

import { send } from "./dock.js";
import { $, h, show } from "./dom.js";
import { startRun, upload } from "./server.js";
import { bytes } from "./words.js";

const dialog = $("#start");
const form = $("form", dialog);
const { maxBytes, maxPapers } = document.documentElement.dataset;
const complain = (text) => show($("[role=alert]", form), text);
const progress = (text) => show($("[role=status]", form), text);
let papers = [];
/** Aborts the start that is under way, if one is. */
let starting = null;

export const openStart = () => dialog.showModal();

export function bindStart(onStarted) {
  $("#new").onclick = openStart;
  form.papers.onchange = () => {
    add([...form.papers.files]);
    form.papers.value = "";
  };
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    openStart();
    add([...event.dataTransfer.files]);
  });
  dialog.onclose = () => starting?.abort();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (starting) return;
    const { signal } = (starting = new AbortController());
    complain("");
    try {
      const key = await create(signal);
      if (dialog.open) begin(key, onStarted);
    } catch (error) {
      if (!signal.aborted) complain(error.message);
    }
    starting = null;
    progress("");
  };
}

function begin(key, onStarted) {
  form.reset();
  choose([]);
  dialog.close();
  onStarted(key);
  send({ key, name: key }, { do: "resume" });
}

function add(files) {
  const known = (file) => papers.some(({ name, size }) => name === file.name && size === file.size);
  const fitting = files.filter((file) => file.size <= maxBytes && !known(file));
  const large = files.filter((file) => file.size > maxBytes).map((file) => file.name);
  if (papers.length + fitting.length > maxPapers)
    return complain(`A run takes up to ${maxPapers} papers. Choose fewer.`);
  complain(
    large.length > 0 && `Over the limit of ${maxBytes / 2 ** 20} MB: ${large.join(", ")}. Compress or split it.`,
  );
  choose([...papers, ...fitting]);
}

function choose(files) {
  papers = files;
  const remove = (file) => {
    form.papers.focus();
    choose(papers.filter((other) => other !== file));
  };
  const chip = (file) =>
    h(
      "li",
      `${file.name} `,
      h("small", bytes(file.size)),
      h("button", { type: "button", "aria-label": `Remove ${file.name}`, onclick: () => remove(file) }, "×"),
    );
  show($("#chosen"), papers.map(chip));
}

/** Has the run made, and leaves it paused, so that it costs nothing while Cancel can still be pressed. */
async function create(signal) {
  const filled = [...new FormData(form)].filter(([name, value]) => name !== "papers" && value !== "");
  const uploads = [];
  for (const file of papers) {
    progress(`Sending ${file.name}…`);
    uploads.push(await upload(file, signal));
  }
  progress("Reading the papers and starting…");
  return startRun({ ...Object.fromEntries(filled), uploads, paused: true }, signal);
}
