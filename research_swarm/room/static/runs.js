// The list of runs.

import { $, h, show } from "./dom.js";
import { link, route } from "./route.js";
import { atWork, day, dollars, runState, stateWord, tone } from "./words.js";

/** `open` is the run on the page, whose own stream is fresher than the list. */
export function drawRuns(listed, open) {
  const runs = listed.map((run) => (run.key === open?.key ? open : run));
  const groups = Map.groupBy(runs, groupOf);
  // One list, so that a run keeps its element, and with it the focus, as it moves between groups.
  const items = ["Needs you", "At work", "Earlier"].flatMap((title) =>
    groups.has(title) ? [h("h2", { "data-key": title }, title), groups.get(title).map(item)] : [],
  );
  show($("#runs"), items);
}

function groupOf(run) {
  if (run.attention.length) return "Needs you";
  return atWork(run) ? "At work" : "Earlier";
}

function item(run) {
  const state = runState(run);
  const reason = run.attention[0]?.text.replace(/^/, state === "crashed" ? "Crashed. " : "");
  const doing = reason ?? (state === "running" && run.stage ? run.stage : stateWord(state));
  return h(
    `a.run.${run.attention.length && tone(state) !== "bad" ? "unsure" : tone(state)}`,
    { href: link(run.key), "data-key": run.key, "aria-current": run.key === route().run && "true" },
    h("span.title", run.title),
    h("span.doing", h("span.dot"), h("span", { title: reason }, doing)),
    !run.why && h("span.facts", `${day(run.started_at)} · ${run.workflow} · ${dollars(run.cost)}`),
  );
}
