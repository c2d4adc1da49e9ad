// Where a person decides: the open questions with their buttons, and one prompt whose meaning follows the run.

import { confirm } from "./confirm.js";
import { $, announce, h, settle, show } from "./dom.js";
import { link } from "./route.js";
import { command } from "./server.js";
import { exposed } from "./words.js";

const prompt = $("#prompt");
const drafts = new Map();
const sending = new Set();
let openKey = null;
/** The label that the prompt had when its text was begun, if that was a reply to a question. */
let writtenAs = null;

export function openDock(key) {
  drafts.set(openKey, [prompt.value, writtenAs]);
  [prompt.value, writtenAs] = drafts.get(key) ?? ["", null];
  openKey = key;
  show($("#trouble"));
  show($("#reply"));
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
  prompt.oninput = () => {
    writtenAs = prompt.value ? (writtenAs ?? (use.command?.question ? use.label : null)) : null;
  };
  $("#composer").onsubmit = async (event) => {
    event.preventDefault();
    if (!use.command) return show($("#trouble"), use.hint);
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
  drafts.delete(run.key);
  if (prompt.value === text) [prompt.value, writtenAs] = ["", null];
}

/** Answers by a button. Text in the prompt would otherwise be left behind for whatever asks next. */
function decide(run, question, choice, label) {
  const command = { do: "answer", question: question.id, choice };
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
  if (asked) {
    const hint = `Or say what should change in ${asked.stage}`;
    return { label: `Changes to ${asked.stage}`, verb: "Ask for changes", hint, command: answer("revise") };
  }
  if (run.search) {
    const parent = place.view === "search" && place.item ? Number(place.item) : null;
    const label = `An idea that builds on ${parent === null ? "the best trial" : `trial ${parent}`}`;
    return { label, verb: "Add idea", hint: `${label}: words, or name=value`, command: { do: "idea", parent } };
  }
  if (run.status === "completed" && run.thread) {
    return { label: "A follow-up", verb: "Follow up", hint: "Go on with this thread", command: { do: "follow_up" } };
  }
  if (run.status === "completed") {
    const hint = "Say what should change, and the run goes back to work";
    return { label: "Changes to the run", verb: "Ask for changes", hint, command: { do: "revise" } };
  }
  return {
    label: "Notes for the next gate",
    hint: "Nothing waits for a reply. What you write here keeps until something does.",
  };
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
