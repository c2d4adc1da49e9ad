// The top of a run: its objective, how it stands, its stages, and the commands that concern all of it.

import { confirm } from "./confirm.js";
import { send } from "./dock.js";
import { $, h, settle, show } from "./dom.js";
import { link } from "./route.js";
import { badge, dollars, runState, stateWord, tone } from "./words.js";

export function drawHead(run) {
  const objective = h("a", { href: link(run.key, "files", "goal.md"), title: "The objective in full" }, run.name);
  // Of a thread, the stages of its latest turn.
  const turn = run.thread ? (run.stages.at(-1)?.name.match(/^\d+-/)?.[0] ?? "") : "";
  const stages = run.stages.filter(({ name }) => name.startsWith(turn));
  const facts = [
    `${dollars(run.cost)} of ${dollars(run.budget)}`,
    run.scripted && "scripted model",
    objective,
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

const progress = ({ label, done, total }) =>
  [h("progress", { value: done, max: total, "aria-label": label }), `${label}: ${done} of ${total}`];

function stage({ name, status, attempts }) {
  const note = ["stale", "skipped", "failed"].includes(status) ? status : attempts > 1 && `${attempts} attempts`;
  return h(
    `li.${status}.${tone(status)}`,
    { "data-key": name, "aria-current": ["running", "human_review"].includes(status) && "step" },
    name.replace(/^\d+[_-]/, "").replaceAll("_", " "),
    note !== status && h("span.unseen", `: ${stateWord(status)}`),
    note && h("small", ` ${note}`),
  );
}

function notices(run) {
  const reservations = [
    ...run.open_findings.map((finding) => `Open finding: ${finding}`),
    ...run.overridden.map((name) => `${name} was approved although its checks failed.`),
  ];
  const error = !run.owned && run.status !== "cancelled" && !run.questions.length && run.error;
  return [
    error && h(`p.notice.${run.status === "failed" ? "bad" : "unsure"}`, { tabindex: 0 }, error),
    reservations.length > 0 && h("p.notice.unsure", { tabindex: 0 }, reservations.join("\n")),
  ];
}

function controls(run) {
  const button = (label, onclick, more) => h("button", { type: "button", "data-key": label, onclick, ...more }, label);
  if (run.owned) {
    const label = run.stopping ? "Stopping…" : run.search ? "Stop" : "Interrupt";
    return button(label, () => interrupt(run), { "data-key": "stop", "aria-keyshortcuts": "Control+." });
  }
  const resumable = run.status !== "completed" && (!run.questions.length || run.status === "cancelled");
  return [
    !run.search && run.stages.some(({ status }) => status === "approved") && button("Roll back…", () => rollBack(run)),
    resumable && button("Resume", () => resume(run), { id: "resume", class: "primary" }),
  ];
}

export const interrupt = (run) => send(run, { do: "stop" });

async function resume(run) {
  if (run.cost < run.budget && !/budget/i.test(run.error)) return send(run, { do: "resume" });
  const input = h("input", { name: "budget", type: "number", min: 0, step: "any", required: true, value: run.budget });
  const given = await confirm(
    "Resume",
    h("p", `The run has cost ${dollars(run.cost)}. The budget is for all of it, resumes included.`),
    h("label", "Budget, US dollars", input),
  );
  if (given) send(run, { do: "resume", budget: Number(given.budget) });
}

async function rollBack(run) {
  const approved = run.stages.filter(({ status }) => status === "approved").reverse();
  const given = await confirm(
    "Roll back",
    h(
      "p",
      "The workspace becomes what it was when this stage was approved, and later stages go stale. What is replaced stays in a snapshot.",
    ),
    h(
      "label",
      "Stage",
      h(
        "select",
        { name: "stage" },
        approved.map(({ name }) => h("option", name)),
      ),
    ),
  );
  if (given) send(run, { do: "rollback", stage: given.stage });
}
