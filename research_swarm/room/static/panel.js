// The tabs of a run, and the one view that is open under them.
//
// A view is a function of its element, the run and the item in the address. It may return `update(run, item)`,
// called at each change of the run, and `hear(entries)`, called with new entries of the timeline.

import { changes } from "./changes.js";
import { compare } from "./compare.js";
import { $, h, show } from "./dom.js";
import { feed } from "./feed.js";
import { files, report } from "./files.js";
import { gate, objective } from "./gate.js";
import { jobs } from "./jobs.js";
import { link } from "./route.js";
import { board, search } from "./search.js";

const VIEWS = { gate, objective, timeline: feed, agent: feed, files, report, changes, compare, search, board, jobs };
let open = {};

export const hear = (entries) => open.view?.hear?.(entries);

/** Returns the place that is shown, which follows the run while the address names none that exists. */
export function drawPanel(run, wanted) {
  if (!run) {
    open = {};
    return null;
  }
  const tabs = tabsOf(run, wanted);
  const named = tabs.find(({ view, item }) => view === wanted.view && (item === undefined || item === wanted.item));
  const tab = named ?? tabs[0];
  const place = { view: tab.view, item: tab.item ?? (named ? wanted.item : "") };
  const anchor = (each) =>
    h(
      `a.${each.view}`,
      {
        href: link(run.key, each.view, each.item ?? ""),
        "data-key": `${each.view}${each.item}`,
        "aria-current": each === tab && "page",
      },
      each.label,
    );
  show($("#tabs"), tabs.map(anchor));
  const name = JSON.stringify([run.key, place.view, ["search", "jobs"].includes(place.view) ? "" : place.item]);
  if (open.name !== name) {
    const panel = $("#panel");
    const body = h(`div.view.${place.view}`);
    const hadFocus = panel.contains(document.activeElement);
    panel.ariaLabel = tab.label;
    panel.replaceChildren(body);
    panel.scrollTop = 0;
    if (hadFocus) panel.focus();
    open = { name, view: VIEWS[place.view](body, run, place.item) };
  }
  open.view?.update?.(run, place.item);
  return place;
}

function tabsOf(run, wanted) {
  const gates = run.questions.filter(({ kind }) => kind === "gate");
  const agent = wanted.view === "agent" && run.agents.find(({ id }) => id === wanted.item);
  return [
    ...gates.map(({ id, stage }) => ({ view: "gate", item: String(id), label: `Gate: ${stage}` })),
    run.search && { view: "search", label: "Trials" },
    { view: "timeline", item: "", label: "Timeline" },
    run.parts && { view: "objective", item: "", label: "Objective" },
    run.search && { view: "board", item: "", label: "Board" },
    run.jobs && { view: "jobs", label: "Jobs" },
    run.worktree && { view: "changes", item: "", label: "Changes" },
    { view: "files", label: "Files" },
    (run.report || run.earlier_reports.length > 0) && { view: "report", item: "", label: "Report" },
    run.study && { view: "compare", label: "Compare" },
    agent && { view: "agent", item: agent.id, label: `Transcript: ${agent.role}` },
  ].filter(Boolean);
}
