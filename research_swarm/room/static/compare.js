// What differs between another run and this one.

import { h } from "./dom.js";
import { diff, fetched, table } from "./parts.js";
import { link } from "./route.js";
import { get, listRuns } from "./server.js";
import { day } from "./words.js";

export function compare(body, run, other) {
  const another = h("p", h("a", { href: link(run.key, "compare", "") }, "Choose another run"));
  if (other) fetched(body, get(run.key, `compare/${other}`), (sections) => [another, sections.map(part)]);
  else fetched(body, listRuns(), (runs) => choices(run, runs));
}

function choices(run, runs) {
  const others = runs.filter(({ key, study }) => study && key !== run.key);
  if (!others.length) return h("p.quiet", "There is no other study to compare this one with.");
  const item = ({ key, name, title, started_at }) =>
    h("li", h("a", { href: link(run.key, "compare", key) }, name), " ", h("span.quiet", `${day(started_at)} · ${title}`));
  return h("section", h("h2", "Compare this run with"), h("ul", others.map(item)));
}

const part = ({ title, kind, text, columns, rows }) =>
  h("section", h("h2", title), kind === "diff" ? diff(text) : h("p", text), rows.length > 0 && table(columns, rows));
