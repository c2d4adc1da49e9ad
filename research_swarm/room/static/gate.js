// What a gate decides on, and the parts of the objective.

import { h } from "./dom.js";
import { diff, fetched, prose, table, withFormulas } from "./parts.js";
import { link } from "./route.js";
import { address, get } from "./server.js";

export function gate(body, run, question) {
  fetched(body, get(run.key, `gates/${question}`), (sections) =>
    ordered(sections).map((section) => part(run, section)),
  );
}

/** Curves follow the first table, which has the verdicts, so that the other tables do not bury them. */
function ordered(sections) {
  const first = sections.find(({ purpose, rows }) => purpose === "content" && rows.length);
  const place = (section) => rank(section) - (section === first ? 0.6 : section.kind === "figures" ? 0.3 : 0);
  return sections.toSorted((one, other) => place(one) - place(other));
}

/** The parts of the objective, and what covers each. */
export function objective(body, run) {
  let shown;
  return {
    update({ stages, status }) {
      if (shown === (shown = JSON.stringify([stages, status]))) return;
      fetched(body, get(run.key, "parts"), (sections) => sections.map((section) => part(run, section)));
    },
  };
}

/** Failures and a revision come first, then what the engine laid out, and the agents' long documents last. */
function rank({ purpose, prose }) {
  return { failed: 0, revision: 1, summary: 2, files: 4 }[purpose] ?? (prose ? 4 : 3);
}

function part(run, section) {
  const { title, purpose, rows } = section;
  if (purpose === "summary") return h("blockquote.closing", { tabindex: 0 }, h("h2.unseen", title), text(section));
  if (section.kind === "figures") return h("section", h("h2", title), figures(run, section));
  if (purpose === "files" && section.columns[1] === "Bytes") return h("section", h("h2", title), fileList(run, rows));
  const listed = section.images.some(Boolean)
    ? besideCrops(run, section)
    : rows.length > 0 && table(section.columns, rows, section.formulas);
  return h("section", h("h2", title), section.text && text(section), listed);
}

function text(section) {
  if (section.kind === "diff") return diff(section.text);
  // A document's own title often repeats the section's.
  if (section.prose) return prose(section.prose.slice(section.text.startsWith(`# ${section.title}\n`) ? 1 : 0));
  if (section.purpose === "revision") return h("p.notice.live", section.text);
  const tone = { failed: "notice.bad", unchecked: "notice.unsure" }[section.purpose];
  if (!tone) return h("p.verbatim", section.text);
  const items = section.text.split(/^- /m).filter(Boolean);
  return h(
    `ul.${tone}`,
    items.map((item) => h("li", item.trimEnd())),
  );
}

function fileList(run, rows) {
  const entry = ([name, size]) =>
    h(
      "li",
      h("a", { href: link(run.key, "files", `workspace/${name}`) }, h("span", name), " ", h("small", `${size} B`)),
    );
  return h("ul.folder", rows.map(entry));
}

function figures(run, { rows, images }) {
  return rows.map(([caption], index) => {
    const path = `workspace/${images[index]}`;
    const image = !path.endsWith(".pdf") && h("img", { src: address(run.key, `files/${path}`), alt: caption });
    return h("figure.plot", image, h("figcaption", h("a", { href: link(run.key, "files", path) }, caption)));
  });
}

/** Rows that cite the same crop share it. */
function besideCrops(run, { columns, rows, images, quote_column, formulas }) {
  const groups = Map.groupBy(rows, (_, index) => images[index]);
  return [...groups].map(([image, cited]) => {
    const ids = cited.map(([id]) => id).join(", ");
    const crop =
      image &&
      h("img", { src: address(run.key, `files/workspace/${image}`), alt: `The part of the paper that ${ids} cites` });
    return h(
      "div.pair",
      h(
        "div",
        cited.map((row) => claim(columns, quote_column, row, formulas)),
      ),
      crop && h("a.crop", { href: link(run.key, "files", `workspace/${image}`) }, crop),
    );
  });
}

function claim(columns, quoteColumn, [id, words, ...rest], formulas) {
  const details = rest.map((value, index) => [columns[index + 2], value]).filter(([, value]) => value);
  const quote = details.find(([name]) => name === quoteColumn);
  const facts = details
    .filter((detail) => detail !== quote)
    .map(([name, value]) => h("span", `${name} `, h("b", value)));
  const said = h("p", h("b", id), " ", withFormulas(words, formulas));
  return h("div.claim", said, quote && h("blockquote", quote[1]), h("p.byline", facts));
}
