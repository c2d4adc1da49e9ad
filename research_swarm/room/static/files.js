// The files of a run, and its report. A page or an SVG that an agent made is shown where it cannot run script.

import { h, show } from "./dom.js";
import { fetched, prose } from "./parts.js";
import { link } from "./route.js";
import { address, get } from "./server.js";
import { bytes, count } from "./words.js";

const ROOT = "/";

export function files(body, run, item) {
  const parts = (item || "workspace").split("/").filter(Boolean);
  const path = parts.join("/");
  const crumb = (name, depth) =>
    depth === parts.length
      ? h("b", name)
      : [h("a", { href: link(run.key, "files", parts.slice(0, depth).join("/") || ROOT) }, name), " / "];
  const crumbs = h("nav.crumbs", { "aria-label": "Folders" }, ["run", ...parts].map(crumb));
  const content = h("div.content");
  body.append(crumbs, content);
  const load = () =>
    fetched(content, get(run.key, `browse/${path}`), (found) =>
      found.kind === "folder" ? folder(run, path, found) : file(run, path, found),
    );
  // Once a stage, which is when files are handed in.
  let shown;
  return {
    update({ stages, report }) {
      if (shown !== (shown = JSON.stringify([stages, report]))) load();
    },
  };
}

function folder(run, path, { entries, more }) {
  const entry = ({ name, folder, size }) =>
    h(
      "li",
      { "data-key": name },
      h(
        "a",
        { href: link(run.key, "files", `${path}/${name}`) },
        folder ? h("b", `${name}/`) : [h("span", name), " ", h("small", bytes(size))],
      ),
    );
  return [
    entries.length ? h("ul.folder", entries.map(entry)) : h("p.quiet", "This folder is empty."),
    more > 0 && h("p.quiet", `${count(more, "more file")} not listed.`),
  ];
}

function file(run, path, found) {
  const source = address(run.key, `files/${path}`);
  const save = h("a", { href: source, download: path.split("/").at(-1) }, "Download");
  const content = {
    image: () => h("img", { src: `${source}?${found.version}`, alt: path }),
    page: () => frame(source, path, found.version),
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

/** A frame is loaded again when its `version` changes. */
const frame = (src, title, version) => h("iframe", { sandbox: "", src, title, "data-key": version });

export function report(body, run) {
  const source = address(run.key, "files/report.html");
  const alone = h("a", { href: source, target: "_blank", rel: "noopener" }, "Open it in a tab of its own");
  const outdated = "This report is of an earlier round. The run has gone on since, and will write a new one.";
  return {
    update({ status, report, earlier_reports }) {
      const earlier = earlier_reports.map((name) => h("span", h("a", { href: link(run.key, "files", name) }, name)));
      show(
        body,
        status !== "completed" && h("p.notice.unsure", { "data-key": "outdated" }, outdated),
        h("p.byline", h("span", alone), earlier),
        frame(source, "The report", report),
      );
    },
  };
}
