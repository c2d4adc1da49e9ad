// The tree of trials: time runs to the right, a line joins each trial to its parent, and better is always higher.

import { svg } from "./dom.js";
import { score } from "./words.js";

const HEIGHT = 260;
const MARGIN = { left: 64, right: 14, top: 14, bottom: 48 };
const FLOOR = HEIGHT - MARGIN.bottom;
const UNSCORED = FLOOR + 16;

export function chart(summary, trials, chosen, width, choose) {
  const sign = summary.direction === "maximize" ? 1 : -1;
  const [from, to] = summary.band ?? [summary.baseline, summary.baseline];
  const spread = (to - from) / 2;
  const [low, high] = range(
    trials.filter(scored).map((trial) => sign * trial.score),
    (sign * (from + to)) / 2,
    spread,
  );
  const last = Math.max(8, trials.at(-1)?.trial ?? 0);
  const x = (number) => round(MARGIN.left + 10 + (number / last) * (width - MARGIN.left - MARGIN.right - 10));
  const y = (value) => round(Math.min(FLOOR, FLOOR - ((sign * value - low) / (high - low)) * (FLOOR - MARGIN.top)));
  const at = (trial) => [x(trial.trial), scored(trial) ? y(trial.score) : UNSCORED];
  const numbered = new Map(trials.map((trial) => [trial.trial, trial]));

  const edges = (children) =>
    children
      .filter(({ parent }) => numbered.has(parent))
      .map((trial) => curve(at(numbered.get(trial.parent)), at(trial)))
      .join("");
  const lineage = [];
  for (let trial = numbered.get(chosen); trial; trial = numbered.get(trial.parent)) lineage.push(trial);

  const steps = staircase(trials, sign, last);
  const along = (shift) => steps.map(([number, value]) => `${x(number)},${y(value + shift)}`);
  const across = (name, height) =>
    svg(`line.${name}`, { x1: MARGIN.left, x2: width - MARGIN.right, y1: height, y2: height });
  const label = (text, left, top, anchor) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);

  const dot = (trial) => {
    const [cx, cy] = at(trial);
    const marks = [
      trial.status,
      trial.trial === chosen && "chosen",
      scored(trial) && sign * trial.score < low && "below",
    ];
    const attributes = {
      "data-key": trial.trial,
      cx,
      cy,
      r: trials.length > 300 ? 2.5 : 4,
      onclick: () => choose(trial.trial),
    };
    const title = svg("title", `Trial ${trial.trial}: ${scored(trial) ? score(trial.score) : trial.status}`);
    return svg(["circle", ...marks.filter(Boolean)].join("."), attributes, title);
  };

  return svg(
    "svg.chart",
    {
      viewBox: `0 0 ${width} ${HEIGHT}`,
      role: "img",
      "aria-label": "The tree of trials, with better scores higher. The list below has the same trials.",
    },
    ticks(low, high).map((tick) => [
      across("grid", y(sign * tick)),
      label(score(sign * tick), MARGIN.left - 8, y(sign * tick) + 4, "end"),
    ]),
    ticks(0, last).map((tick) => label(tick, x(tick), HEIGHT - 8, "middle")),
    label("trial", MARGIN.left - 8, HEIGHT - 8, "end"),
    !trials.every(scored) && label("no score", MARGIN.left - 8, UNSCORED + 4, "end"),
    spread > 0 && svg("polygon.band", { points: [...along(spread), ...along(-spread).reverse()].join(" ") }),
    summary.baseline !== null && across("baseline", y(summary.baseline)),
    svg("path.edges", { d: edges(trials) }),
    svg("path.lineage", { d: edges(lineage) }),
    svg("polyline.best", { points: along(0).join(" ") }),
    svg("g", trials.map(dot)),
  );
}

const scored = (trial) => trial.score !== null;
const round = (value) => Math.round(value * 10) / 10;

/** A few terrible trials must not flatten the rest, so they lie on the floor, drawn hollow. */
function range(merits, baseline, spread) {
  const sorted = merits.toSorted((one, other) => other - one);
  const high = (sorted[0] ?? 0) + spread;
  const typical = Math.min(sorted[sorted.length >> 1] ?? 0, baseline - spread);
  const low = Math.min(typical, Math.max(sorted.at(-1) ?? 0, high > typical ? typical - (high - typical) : -Infinity));
  const room = (high - low || Math.abs(high) || 1) * 0.05;
  return [low - room, high + room];
}

function staircase(trials, sign, last) {
  const steps = [];
  for (const { trial, score: value } of trials.filter((each) => scored(each) && each.status !== "failed")) {
    const bestSoFar = steps.at(-1)?.[1];
    if (bestSoFar === undefined) steps.push([trial, value]);
    else if (sign * value > sign * bestSoFar) steps.push([trial, bestSoFar], [trial, value]);
  }
  return steps.length ? [...steps, [last, steps.at(-1)[1]]] : [];
}

function curve([x1, y1], [x2, y2]) {
  const middle = round((x1 + x2) / 2);
  return `M${x1},${y1}C${middle},${y1} ${middle},${y2} ${x2},${y2}`;
}

export function ticks(low, high) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = unit * [1, 2, 5, 10].find((times) => (high - low) / (unit * times) <= 6);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step + 0);
}
