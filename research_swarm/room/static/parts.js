// Pieces that several views show: prose, diffs, tables, and something that is still being fetched.

import { h, make, show } from "./dom.js";
import { count, exposed } from "./words.js";

const DIFF_LINES = 10_000;
const MATHML = "http://www.w3.org/1998/Math/MathML";
const TONES = {
  good: /^(supported|passed|PASS)\b/,
  bad: /^(contradicted|failed|critical|major)\b/,
  unsure: /^(inconclusive|not checked|unanswered)\b/,
};

/** From the server's tree of Markdown. */
export const prose = (tree) =>
  h(
    "div.prose",
    tree.map((part) => grow(part, null)),
  );

function grow(part, namespace) {
  if (typeof part === "string") return part;
  const [tag, attributes, children] = part;
  const inner = tag === "math" ? MATHML : namespace;
  const node = make(inner, tag, [attributes, children.map((child) => grow(child, inner))]);
  return tag === "table" || attributes.display === "block" ? h("div.scroll", { tabindex: 0 }, node) : node;
}

export function diff(text) {
  let part = "list";
  const kind = (line) => {
    if (/^(diff |@@)/.test(line)) {
      part = line.startsWith("@@") ? "hunk" : "file";
      return part;
    }
    return { list: "list", file: "meta", hunk: { "+": "good", "-": "bad" }[line[0]] ?? "" }[part];
  };
  const lines = text.trimEnd().split(/\r?\n/);
  const shown = lines.slice(0, DIFF_LINES).map((line) => h(`span.${kind(line)}`, `${exposed(line)}\n`));
  const left = lines.length - shown.length;
  return [h("pre.diff", shown), left > 0 && h("p.notice.unsure", `${count(left, "more line")} not shown.`)];
}

/** A text, or its tree if it is among those that hold a formula. */
export const withFormulas = (text, formulas) =>
  Object.hasOwn(formulas, text) ? formulas[text].map((part) => grow(part, null)) : text;

export function table(columns, rows, formulas = {}) {
  // Notes are long and rare, so they stand under their row and take no room from the others.
  const notes = columns.indexOf("Notes");
  const kept = [...columns.keys()].filter((index) => index !== notes && rows.some((row) => row[index]));
  const head = kept.map((index) => h("th", { scope: "col" }, columns[index]));
  const line = (row) => [
    h(
      "tr",
      kept.map((index) => cell(row[index] ?? "", columns[index], formulas)),
    ),
    row[notes] && h("tr.note", h("td", { colspan: kept.length }, withFormulas(row[notes], formulas))),
  ];
  // On a phone, a table of sentences becomes a list of labelled records.
  const wordy = rows.some((row) => kept.some((index) => /^\p{L}.{28}/u.test(row[index])));
  const made = h(wordy ? "table.wordy" : "table", h("thead", h("tr", head)), h("tbody", rows.map(line)));
  return h("div.scroll", { tabindex: 0 }, made);
}

function cell(text, column, formulas) {
  const tone = (text.length < 30 || column === "Verdict") && Object.keys(TONES).find((name) => TONES[name].test(text));
  const mark = { "✗": "bad", "?": "unsure" }[text.match(/^(?:[-+]?\d|diverged|–).*? ([✗?])(?: |$)/)?.[1]] ?? "";
  const content = tone ? h(`span.badge.${tone}`, text) : withFormulas(text, formulas);
  return h(`td.${text.length < 24 ? "short" : ""}.${mark}`, { "data-column": column }, content);
}

/** Shows what `draw` makes of the answer, or the reason why there is none. */
export const fetched = (body, request, draw) =>
  request.then(
    (found) => show(body, draw(found)),
    (error) => show(body, h("p.notice.unsure", error.message)),
  );
