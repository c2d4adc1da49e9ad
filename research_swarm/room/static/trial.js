// One trial of a search: its parameters, diff, executions, images and logs.

import { confirm } from "./confirm.js";
import { send } from "./dock.js";
import { h, show } from "./dom.js";
import { diff, table } from "./parts.js";
import { link } from "./route.js";
import { address, get } from "./server.js";
import { badge, score } from "./words.js";

/** Returns the function that draws a trial into `card`. It fetches only what it does not have. */
export function trialCard(card) {
  let wanted;
  return async (run, trial) => {
    const mine = JSON.stringify(trial);
    if (mine === wanted) return;
    wanted = mine;
    const drawn =
      trial &&
      (await get(run.key, `trials/${trial.trial}`).then(
        (found) => parts(run, found),
        (error) => h("p.notice.unsure", error.message),
      ));
    if (mine === wanted) show(card, drawn && h("div.content", { "data-key": trial.trial }, drawn));
  };
}

function parts(run, trial) {
  const halt = h("button", { type: "button", onclick: () => haltBranch(run, trial.trial) }, "Halt this branch…");
  const parent =
    trial.parent !== null &&
    h("span", "from ", h("a", { href: link(run.key, "search", trial.parent) }, `trial ${trial.parent}`));
  const fresh = trial.fresh_score !== null && h("span", `${trial.basis} `, h("b", score(trial.fresh_score)));
  const [first] = trial.runs;
  const source =
    (trial.images.length > 0 || Object.keys(trial.logs).length > 0) &&
    h(
      "p.quiet",
      `From its first execution, on seed ${first.seed}${first.error ? "" : `, which scored ${score(first.score)}`}:`,
    );
  const parameters = Object.entries(trial.params).map(([name, value]) => [name, JSON.stringify(value)]);
  const executions = trial.runs.map((each) => [each.purpose, String(each.seed), each.error ?? score(each.score)]);
  return [
    h(
      "header",
      h("h2", trial.trial ? `Trial ${trial.trial}` : "The baseline"),
      trial.trial > 0 && trial.status !== "halted" && halt,
    ),
    h(
      "p.byline",
      badge(trial.status),
      h("span", trial.trial ? "in the search " : `${trial.basis} `, h("b", score(trial.score))),
      fresh,
      parent,
      h("span", `by ${trial.author}`),
    ),
    trial.title && h("p.verbatim", trial.title),
    trial.error && h("p.notice.bad", trial.error),
    trial.verdict && h("p.quiet", trial.verdict),
    parameters.length > 0 && table(["Parameter", "Value"], parameters),
    trial.diff && diff(trial.diff),
    source,
    trial.images.map((path) =>
      h("img", { src: address(run.key, `files/${path}`), alt: `${path.split("/").at(-1)}, saved by this trial` }),
    ),
    Object.entries(trial.logs).map(([path, text]) => h("details", h("summary", logName(path)), h("pre", text))),
    executions.length > 0 &&
      h("details", h("summary", `Executions: ${executions.length}`), table(["Purpose", "Seed", "Score"], executions)),
  ];
}

const logName = (path) => `${path.includes("/verifier-") ? "Verifier's log" : "Log"}: ${path.split("/").at(-1)}`;

async function haltBranch(run, trial) {
  const effect = `Nothing more will be built on trial ${trial} or on any that descends from it. Their scores stand. It cannot be undone.`;
  if (await confirm("Halt", h("p", effect))) send(run, { do: "halt", trial });
}
