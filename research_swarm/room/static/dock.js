// Where a person decides: the open questions with their buttons, and one prompt whose meaning follows the run.

import { confirm } from "./confirm.js";
import { $, announce, h, settle, show } from "./dom.js";
import { link } from "./route.js";
import { command } from "./server.js";
import { atWork, exposed, stageWord } from "./words.js";

const prompt = $("#prompt");
const picker = $("#stage");
const sending = new Set();
let openKey = null;
/** Of the prompt's text: the label under which it was begun, if that named its addressee, and the stage chosen for it. */
let draft = {};

export function openDock(key) {
  openKey = key;
  draft = JSON.parse(localStorage.getItem(`draft ${key}`)) ?? {};
  prompt.value = draft.text ?? "";
  show($("#trouble"));
  show($("#reply"));
}

/** Keeps the draft in the browser, so that it outlasts a reload. */
function keep(changes) {
  draft = { ...draft, ...changes, text: prompt.value };
  if (draft.text) localStorage.setItem(`draft ${openKey}`, JSON.stringify(draft));
  else localStorage.removeItem(`draft ${openKey}`);
}

/** Sends a command, and shows the reason if it is refused. Resolves to whether it was taken. */
export async function send(run, what) {
  const same = JSON.stringify([run.key, what]);
  if (sending.has(same)) return false;
  sending.add(same);
  document.body.classList.add("sending");
  show($("#trouble"));
  show($("#reply"));
  try {
    const reply = await command(run.key, what);
    if (run.key === openKey) show($("#reply"), reply);
    return true;
  } catch (error) {
    show($("#trouble"), run.key === openKey ? error.message : `${run.name}: ${error.message}`);
    return false;
  } finally {
    sending.delete(same);
    document.body.classList.toggle("sending", sending.size > 0);
  }
}

export function drawDock(run, place) {
  settle($("#questions"), `${run.key} ${run.questions.map(({ id }) => id)}`);
  show(
    $("#questions"),
    run.questions.map((question) => card(run, question, place)),
  );
  const use = useOfPrompt(run, place);
  show($("#prompt-label"), use.label);
  show($("#send"), use.verb ?? "Send");
  $("#send").ariaDisabled = !use.command;
  prompt.placeholder = use.hint;
  $("#about").hidden = !(use.stages?.length > 1);
  show(
    picker,
    (use.stages ?? []).map((name) => h("option", { value: name, "data-key": name }, stageWord(name))),
  );
  picker.value = use.stage ?? "";
  picker.onchange = () => {
    keep({ stage: picker.value, writtenAs: prompt.value ? changesTo(picker.value) : null });
    drawDock(run, place);
  };
  prompt.oninput = () => {
    keep({
      writtenAs: prompt.value ? (draft.writtenAs ?? (use.command?.question || use.stage ? use.label : null)) : null,
    });
  };
  $("#composer").onsubmit = async (event) => {
    event.preventDefault();
    if (!use.command) return show($("#trouble"), use.hint);
    const { writtenAs } = draft;
    const moved = `You wrote this under “${writtenAs}”. It would now be sent under “${use.label}”.`;
    await sendTyped(run, use.command, use.verb, writtenAs && writtenAs !== use.label && moved);
  };
}

/** Sends a command with the prompt's text, and empties the prompt. A `warning` is first put to the person. */
async function sendTyped(run, command, verb, warning) {
  const text = prompt.value;
  if (warning && !(await confirm(verb, h("p", warning), h("p.verbatim.asked", { tabindex: 0 }, text)))) return;
  if (!(await send(run, { ...command, text }))) return;
  announce("Sent.");
  if (run.key !== openKey) return localStorage.removeItem(`draft ${run.key}`);
  if (prompt.value === text) prompt.value = "";
  keep({ writtenAs: null, stage: null });
}

/** Answers by a button. Text in the prompt would otherwise be left behind for whatever asks next. */
function decide(run, question, choice, label) {
  const command = { do: "answer", question: question.id, choice };
  if (!prompt.value) keep({ stage: null });
  if (!takesText(question) || !prompt.value.trim()) return send(run, command);
  const warning = "You have not sent this. It will go to the agents as a note, and no stage is done again for it.";
  return sendTyped(run, command, `${label}, with this note`, warning);
}

const takesText = ({ kind }) => kind === "gate" || kind === "question";

function useOfPrompt(run, place) {
  const open = run.questions.filter(takesText);
  const asked = open.find(({ id }) => String(id) === place.item) ?? open[0];
  const answer = (choice) => ({ do: "answer", question: asked.id, choice });
  if (asked?.kind === "question") {
    return { label: "Your answer", verb: "Answer", hint: "Your answer", command: answer("text") };
  }
  const changes = useForChanges(run, asked);
  if (changes) return changes;
  if (run.search) {
    const parent = place.view === "search" && place.item ? Number(place.item) : null;
    const label = `An idea that builds on ${parent === null ? "the best trial" : `trial ${parent}`}`;
    return { label, verb: "Add idea", hint: `${label}: words, or name=value`, command: { do: "idea", parent } };
  }
  if (run.status === "completed" && run.thread) {
    return { label: "A follow-up", verb: "Follow up", hint: "Go on with this thread", command: { do: "follow_up" } };
  }
  return {
    label: "Notes for the next gate",
    hint: "Nothing waits for a reply. What you write here keeps until something does.",
  };
}

const changesTo = (stage) => `Changes to ${stage}`;

/** Feedback goes to the stage at the gate or, while no process has the run, to any stage that is approved. */
function useForChanges(run, gate) {
  const free = !run.owned && !atWork(run) && !run.search && !run.thread;
  const stages = run.stages
    .filter(({ name, approved }) => name === gate?.stage || (free && approved))
    .map(({ name }) => name);
  const usual = gate?.stage ?? (["completed", "edited"].includes(run.status) && run.revise_from);
  const stage = [draft.stage, usual, stages.at(-1)].find((name) => stages.includes(name));
  if (!stage) return null;
  const use = { label: changesTo(stage), verb: "Ask for changes", stages, stage };
  if (stage === gate?.stage) {
    const command = { do: "answer", question: gate.id, choice: "revise" };
    return { ...use, hint: "Or say what should change", command };
  }
  const hint = `Say what should change. The run goes back to ${stageWord(stage)}, and on from there.`;
  return { ...use, hint, command: { do: "revise", stage } };
}

function choices(question) {
  const yes = question.merges ? "Merge" : "Approve";
  if (question.failed) return { approve: "Check again", override: `${yes} over the checks` };
  return {
    gate: { approve: yes },
    bash: { no: "Refuse", stage: "Allow for this stage", yes: "Allow once" },
    path: { no: "Refuse", yes: "Allow" },
    question: { unanswered: "Let the Director choose" },
  }[question.kind];
}

function card(run, question, place) {
  const { id, kind } = question;
  const button = ([choice, label]) =>
    h(
      ["approve", "yes"].includes(choice) && !question.failed ? "button.primary" : "button",
      { type: "button", "data-key": choice, onclick: () => decide(run, question, choice, label) },
      label,
    );
  const elsewhere = kind === "gate" && !(place.view === "gate" && place.item === String(id));
  const text =
    kind === "question"
      ? h("p.asked", { tabindex: 0 }, question.text)
      : h("pre.asked", { tabindex: 0 }, exposed(question.text));
  return h(
    `div.question.${question.failed ? "bad" : "unsure"}`,
    { id: `question-${id}`, "data-key": id, role: "group", "aria-labelledby": `headline-${id}`, tabindex: -1 },
    h(
      "h2",
      { id: `headline-${id}` },
      question.merges && !question.failed ? "Merge the change into your repository?" : question.headline,
    ),
    elsewhere && h("a", { href: link(run.key, "gate", id) }, "See what it decides on"),
    kind !== "gate" && text,
    h("div.buttons", Object.entries(choices(question)).map(button)),
  );
}
