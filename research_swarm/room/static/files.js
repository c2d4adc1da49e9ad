// The files of a run, and its report. A page or an SVG that an agent made is shown where it cannot run script.

import { h, show } from "./dom.js";
import { fetched, prose } from "./parts.js";
import { link } from "./route.js";
import { address, get } from "./server.js";
import { bytes, count, exposed } from "./words.js";

const ROOT = "/";
const REPORT = /^report(\.[\w-]+)?\.html$/;

export function files(body, run, item) {
  const parts = (item || "workspace").split("/").filter(Boolean);
  const path = parts.join("/");
  const crumb = (name, depth) =>
    depth === parts.length
      ? h("b", spelled(name))
      : [h("a", { href: link(run.key, "files", parts.slice(0, depth).join("/") || ROOT) }, spelled(name)), " / "];
  const crumbs = h("nav.crumbs", { "aria-label": "Folders" }, ["run", ...parts].map(crumb));
  const content = h("div.content");
  body.append(crumbs, content);
  const load = (listed = []) =>
    fetched(content, get(run.key, `browse/${path}`, { skip: listed.length }), (found) =>
      found.kind === "folder"
        ? folder(run, path, [...listed, ...found.entries], found.more, load)
        : file(run, path, found),
    );
  // Once a stage, which is when files are handed in.
  let shown;
  return {
    update({ stages, report }) {
      if (shown !== (shown = JSON.stringify([stages, report]))) load();
    },
  };
}

const spelled = (name) => exposed(name).replaceAll("\n", "\\n");

function folder(run, path, entries, more, loadAfter) {
  const entry = ({ name, folder, size, withheld }) => {
    const href = link(run.key, "files", `${path}/${name}`);
    const words = [
      h("span", spelled(name)),
      " ",
      h("small", withheld ? `${spelled(withheld)}, not opened` : bytes(size)),
    ];
    return h(
      "li",
      { "data-key": name },
      withheld ? h("p", words) : h("a", { href }, folder ? h("b", `${spelled(name)}/`) : words),
    );
  };
  return [
    entries.length ? h("ul.folder", entries.map(entry)) : h("p.quiet", "This folder is empty."),
    more > 0 &&
      h("button", { type: "button", onclick: () => loadAfter(entries) }, `Show more: ${count(more, "file")} to go`),
  ];
}

function file(run, path, found) {
  const source = address(run.key, `files/${path}`);
  const save = h("a", { href: source, download: path.split("/").at(-1) }, "Download");
  const content = {
    image: () => h("img", { src: `${source}?${found.version}`, alt: path }),
    page: () => frame(source, path, found.version, REPORT.test(path)),
    binary: () => h("p.quiet", "This kind of file is not shown here."),
    text: () =>
      found.prose
        ? [prose(found.prose), h("details", h("summary", "As typed"), h("pre", found.text))]
        : h("pre", found.text),
  }[found.kind]();
  return [
    h("p.byline", h("span", bytes(found.size)), found.cut && h("span", "only the start is shown"), h("span", save)),
    content,
  ];
}

/** A frame is loaded again when its `version` changes. None runs script, and only a report has this page's origin. */
const frame = (src, title, version, isReport) =>
  h("iframe", { sandbox: isReport ? "allow-same-origin" : "", src, title, "data-key": version });

export function report(body, run) {
  return {
    update({ status, report, earlier_reports }) {
      const name = report ? "report.html" : earlier_reports.at(-1);
      const source = address(run.key, `files/${name}`);
      const alone = h("a", { href: source, target: "_blank", rel: "noopener" }, "Open it in a tab of its own");
      const earlier = earlier_reports.map((each) => h("span", h("a", { href: link(run.key, "files", each) }, each)));
      const outdated = !report
        ? `This report tells of work that was rolled back. It is kept in the run's folder as ${name}.`
        : status === "edited"
          ? "Files were edited after this report was written. Resume, and it is written again."
          : "This report is of an earlier round. The run has gone on since, and will write a new one.";
      show(
        body,
        status !== "completed" && h("p.notice.unsure", { "data-key": "outdated" }, outdated),
        h("p.byline", h("span", alone), earlier),
        frame(source, "The report", report ?? name, true),
      );
    },
  };
}
