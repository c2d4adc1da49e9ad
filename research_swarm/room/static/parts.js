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
  const filled = columns.map((_, index) => rows.some((row) => row[index]));
  const kept = (cells) => cells.filter((_, index) => filled[index]);
  const head = h(
    "tr",
    kept(columns).map((name) => h("th", { scope: "col" }, name)),
  );
  return h(
    "div.scroll",
    { tabindex: 0 },
    h(
      // On a phone, a table of sentences becomes a list of labelled records.
      rows.some((row) => row.some((text) => text.length > 28 && /^\p{L}/u.test(text))) ? "table.wordy" : "table",
      h("thead", head),
      h(
        "tbody",
        rows.map((row) => h("tr", kept(row).map((text, index) => cell(text, kept(columns)[index], formulas)))),
      ),
    ),
  );
}

function cell(text, column, formulas) {
  const tone = text.length < 30 && Object.keys(TONES).find((name) => TONES[name].test(text));
  return h(text.length < 32 ? "td.short" : "td", { "data-column": column }, tone ? h(`span.badge.${tone}`, text) : withFormulas(text, formulas));
}

/** Shows what `draw` makes of the answer, or the reason why there is none. */
export const fetched = (body, request, draw) =>
  request.then(
    (found) => show(body, draw(found)),
    (error) => show(body, h("p.notice.unsure", error.message)),
  );
