// The top of a run: its objective, how it stands, its stages, and the commands that concern all of it.

import { confirm } from "./confirm.js";
import { send } from "./dock.js";
import { $, h, settle, show } from "./dom.js";
import { link } from "./route.js";
import { address } from "./server.js";
import { openStart } from "./start.js";
import { atWork, badge, dollars, listed, runState, stageWord, stateWord, tone } from "./words.js";

export function drawHead(run) {
  const objective = h("a", { href: link(run.key, "files", "goal.md"), title: "The objective in full" }, run.name);
  // Of a thread, the stages of its latest turn.
  const turn = run.thread ? (run.stages.at(-1)?.name.match(/^\d+-/)?.[0] ?? "") : "";
  const stages = run.stages.filter(({ name }) => name.startsWith(turn));
  const facts = [
    `${dollars(run.cost)} of ${dollars(run.budget)}`,
    run.scripted && "scripted model",
    objective,
    ...run.origin,
    run.paper && h("a", { href: address(run.key, `files/${run.paper}`), download: "paper.pdf" }, "The paper, as PDF"),
    run.progress && h("a", { href: link(run.key, "jobs", "") }, progress(run.progress)),
  ];
  settle($("#head"), `${run.key} ${run.owned}`);
  show(
    $("#head"),
    h("h1", { title: run.objective }, run.title),
    h("div.buttons", controls(run)),
    h(
      "p.byline",
      badge(runState(run)),
      facts.filter(Boolean).map((fact) => h("span", fact)),
    ),
    stages.length > 1 && h("ol.stages", { "aria-label": "Stages" }, stages.map(stage)),
    notices(run),
  );
}

const progress = ({ label, done, total }) => [
  h("progress", { value: done, max: total, "aria-label": label }),
  `${label}: ${done} of ${total}`,
];

function stage({ name, status, attempts }) {
  const note = ["stale", "skipped", "failed", "stopped"].includes(status)
    ? status
    : attempts > 1 && `${attempts} attempts`;
  return h(
    `li.${status}.${tone(status)}`,
    { "data-key": name, "aria-current": ["running", "human_review"].includes(status) && "step" },
    stageWord(name),
    note !== status && h("span.unseen", `: ${stateWord(status)}`),
    note && h("small", ` ${note}`),
  );
}

function notices(run) {
  const reservations = [
    ...Object.entries(run.unanswered).map(([part, why]) => `${part} is unanswered: ${why}`),
    ...run.open_findings.map((finding) => `Open finding: ${finding}`),
    ...run.overridden.map((name) => `${name} was approved although its checks failed.`),
  ];
  const error = !run.owned && run.status !== "cancelled" && !run.questions.length && run.error;
  return [
    error && h(`p.notice.${tone(run.status) || "unsure"}`, { tabindex: 0 }, error),
    reservations.length > 0 && h("p.notice.unsure", { tabindex: 0 }, reservations.join("\n")),
  ];
}

function controls(run) {
  const button = (label, onclick, more) => h("button", { type: "button", "data-key": label, onclick, ...more }, label);
  if (run.owned) {
    const label = run.stopping ? "Stopping…" : run.search ? "Stop" : "Interrupt";
    return button(label, () => interrupt(run), { "data-key": "stop", "aria-keyshortcuts": "Control+." });
  }
  if (atWork(run)) return null;
  const resumable = run.status !== "completed" && (!run.questions.length || run.status === "cancelled");
  return [
    run.study && run.status === "completed" && button("Build on it…", () => openStart(run)),
    !run.search && wayBack(run).length > 0 && button("Roll back…", () => rollBack(run)),
    resumable && button("Resume", () => resume(run), { id: "resume", class: "primary" }),
  ];
}

export const interrupt = (run) => send(run, { do: "stop" });

async function resume(run) {
  if (run.cost < run.budget && !/budget/i.test(run.error)) return send(run, { do: "resume" });
  const least = (Math.floor(run.cost * 100) + 1) / 100;
  const value = Math.max(1, Math.ceil(2 * Math.max(run.cost, run.budget)));
  const input = h("input", { name: "budget", type: "number", min: least, step: "any", required: true, value });
  const given = await confirm(
    "Resume",
    h("p", `The run has cost ${dollars(run.cost)} of ${dollars(run.budget)}. The new budget includes that.`),
    h("label", "Budget for the whole run, US dollars", input),
  );
  if (given) send(run, { do: "resume", budget: Number(given.budget) });
}

/** The stages to which a rollback would undo something, the nearest first. */
const wayBack = (run) => run.stages.filter(({ approved, undoes }) => approved && undoes.length).reverse();

async function rollBack(run) {
  const option = ({ name, undoes }) =>
    h(
      "option",
      { value: name },
      `${stageWord(name)}: undoes ${listed(undoes.map((other) => (other === name ? "your edits" : stageWord(other))))}`,
    );
  const given = await confirm(
    "Roll back",
    h("p", "The workspace becomes what it was when this stage was approved. What is replaced stays in a snapshot."),
    run.report && h("p", "The report is set aside under a new name, and stays in the Report tab."),
    h("label", "Stage to keep", h("select", { name: "stage" }, wayBack(run).map(option))),
  );
  if (given) send(run, { do: "rollback", stage: given.stage });
}
