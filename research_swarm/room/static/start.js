// The dialog that starts a run. A file dropped anywhere on the page opens it.

import { send } from "./dock.js";
import { $, h, show } from "./dom.js";
import { startRun, upload } from "./server.js";
import { bytes, day } from "./words.js";

const dialog = $("#start");
const form = $("form", dialog);
const { maxBytes, maxPapers } = document.documentElement.dataset;
const complain = (text) => show($("[role=alert]", form), text);
const progress = (text) => show($("[role=status]", form), text);
let papers = [];
/** Aborts the start that is under way, if one is. */
let starting = null;
let state;

/** Opens the form. `earlier` is a run to start from. */
export function openStart(earlier) {
  const studies = (state.runs ?? []).filter((run) => run.study && !run.owned);
  const chosen = earlier?.key ?? form.from_run.value;
  const option = ({ key, title, started_at }) =>
    h("option", { value: key, "data-key": key }, `${day(started_at)} · ${title.slice(0, 80)}`);
  show(form.from_run, h("option", { value: "" }, "None"), studies.map(option));
  form.from_run.value = studies.some(({ key }) => key === chosen) ? chosen : "";
  if (earlier) takeWorkflow();
  adapt();
  dialog.showModal();
}

function takeWorkflow() {
  const { workflow } = state.runs.find(({ key }) => key === form.from_run.value) ?? {};
  if ([...form.workflow.options].some(({ value }) => value === workflow)) form.workflow.value = workflow;
}

/** Only a study starts from code or from a run. */
function adapt() {
  form.code.disabled = form.from_run.disabled = form.workflow.selectedOptions[0].dataset.study !== "1";
}

export function bindStart(pageState, onStarted) {
  state = pageState;
  $("#new").onclick = () => openStart();
  form.workflow.onchange = adapt;
  form.from_run.onchange = takeWorkflow;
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
  progress(form.code.value ? "Fetching the code, reading the papers…" : "Reading the papers and starting…");
  return startRun({ ...Object.fromEntries(filled), uploads, paused: true }, signal);
}
