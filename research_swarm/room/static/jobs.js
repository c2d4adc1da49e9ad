// A run's jobs: their curves as they grow, each one's state and latest row, and the log of the one that is chosen.

import { ticks } from "./chart.js";
import { h, show, svg } from "./dom.js";
import { link } from "./route.js";
import { get } from "./server.js";
import { pairs, score } from "./words.js";

const EVERY_MS = 1000;
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [380, 210, 52, 14, 10, 36];
const COLOURS = 8;
const TONES = { running: "live", done: "good", failed: "bad" };

export function jobs(body) {
  let run, chosen, timer;
  let asked = 0;

  // A job writes its rows without an event in the journal, so the page asks.
  async function look() {
    clearTimeout(timer);
    if (!body.isConnected) return;
    const number = ++asked;
    const found = document.hidden ? null : await get(run.key, "jobs", { job: chosen }).catch(() => null);
    if (number !== asked) return;
    if (found) show(body, draw(run, found, chosen));
    if (!found || run.status !== "completed") timer = setTimeout(look, EVERY_MS);
  }

  return {
    update(now, item) {
      const changed = item !== chosen || now.status !== run.status;
      [run, chosen] = [now, item];
      if (changed) look();
    },
  };
}

function draw(run, { counts, seconds_left: left, jobs, charts, logs }, chosen) {
  const states = Object.entries(counts).map(([state, number]) => `${number.toLocaleString("en")} ${state}`);
  const forecast = left === null ? counts.running && "The time left is known once one has ended." : `About ${span(left)} left.`;
  const unlisted = Object.values(counts).reduce((sum, number) => sum + number, 0) - jobs.length;
  const row = (job) => [
    h(
      "tr",
      { "data-key": job.key },
      h("td", h("a", { href: link(run.key, "jobs", job.key === chosen ? "" : job.key) }, job.label)),
      h(
        "td",
        h(`span.badge.${TONES[job.state] ?? ""}`, job.state),
        h("span.quiet", job.starts > 1 && ` start ${job.starts}`, job.detail && ` ${job.detail}`),
      ),
      h("td", job.seconds !== null && span(job.seconds)),
      h("td", pairs(job.row).replaceAll("=null", "=diverged")),
    ),
    job.key === chosen && h("tr", { "data-key": "log" }, h("td", { colspan: 4 }, log(logs))),
  ];
  const heads = ["Job", "State", "Time", "Latest row"].map((name) => h("th", { scope: "col" }, name));
  return [
    h("p", `${states.join(", ") || "No job is left"}. `, forecast && h("span.quiet", forecast)),
    h(
      "div.curves",
      charts.map((chart) => figure(chart, chosen)),
    ),
    h("table", h("thead", h("tr", heads)), h("tbody", jobs.map(row))),
    unlisted > 0 && h("p.quiet", `and ${unlisted.toLocaleString("en")} more`),
  ];
}

function log(logs) {
  const streams = Object.entries(logs).filter(([, text]) => text.trim());
  const stream = ([name, text]) => h("div.stream", { tabindex: 0, role: "group", "aria-label": name }, h("pre", text));
  return streams.length ? streams.map(stream) : h("p.quiet", "It has printed nothing.");
}

function figure({ experiment, metric, x: along, lines }, chosen) {
  const groups = [...new Set(lines.map(({ group }) => group))];
  const finite = lines.flatMap(({ points }) => points).filter(([, value]) => value !== null);
  const [[x0, x1], [y0, y1]] = [0, 1].map((axis) => extent(finite.map((point) => point[axis])));
  const x = (value) => (LEFT + ((value - x0) / (x1 - x0)) * (WIDTH - LEFT - RIGHT)).toFixed(1);
  const y = (value) => (HEIGHT - BOTTOM - ((value - y0) / (y1 - y0)) * (HEIGHT - TOP - BOTTOM)).toFixed(1);
  const colour = (group) => `c${groups.indexOf(group) % COLOURS}`;
  const text = (words, left, top, anchor) => svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  // A value that diverged leaves a gap. `h0` draws a point that stands alone.
  const step = ([at, value], index, points) =>
    value === null ? "" : `${index && points[index - 1][1] !== null ? "L" : "M"}${x(at)},${y(value)}h0`;
  const title = `${experiment}: ${metric}`;
  return h(
    "figure",
    { "data-key": title },
    h("figcaption", title),
    svg(
      "svg.chart",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title} along ${along}, a line for each job` },
      ticks(y0, y1).map((tick) => [
        svg("line.grid", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick), y2: y(tick) }),
        text(score(tick, 4), LEFT - 6, Number(y(tick)) + 4, "end"),
      ]),
      ticks(x0, x1).map((tick) => text(score(tick), x(tick), HEIGHT - 20, "middle")),
      text(along, (WIDTH + LEFT) / 2, HEIGHT - 4, "middle"),
      lines.map(({ group, job, points }) =>
        svg(`path.curve.${colour(group)}.${job === chosen ? "chosen" : ""}`, { d: points.map(step).join("") }),
      ),
    ),
    h(
      "p.groups",
      groups.filter(Boolean).map((group) => h(`span.${colour(group)}`, group)),
    ),
  );
}

function extent(values) {
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  return high - low > Math.abs(high) * 1e-9 ? [low, high] : [low - (Math.abs(low) || 1), high + (Math.abs(high) || 1)];
}

function span(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
