// A search: how it stands, its tree, the list of its trials, and its message board.

import { chart } from "./chart.js";
import { h, show } from "./dom.js";
import { go, link } from "./route.js";
import { trialCard } from "./trial.js";
import { clock, count, pairs, score, tone } from "./words.js";

const LISTED = 50;
const REDRAW_MS = 200;

export function search(body) {
  const [top, list, card] = [h("div"), h("section.trials"), h("section.trial")];
  body.append(top, h("div.split", list, card));
  const drawCard = trialCard(card);
  let run, item, timer;
  let newest = false;
  let listed = LISTED;

  function button(name, label, change) {
    const onclick = () => {
      change();
      draw();
    };
    return h(name, { type: "button", onclick }, label);
  }

  function draw() {
    timer = null;
    if (!body.isConnected) return;
    const { summary } = run.search;
    const trials = [...run.search.trials.values()];
    const chosen = run.search.trials.get(item === "" ? summary.best.trial : Number(item));
    const choose = (number) => go(run.key, "search", number);
    show(
      top,
      figures(summary, run.search.trials.get(summary.best.trial)),
      chart(summary, trials, chosen?.trial, Math.max(320, top.clientWidth), choose),
      legend(summary),
    );
    const ordered = newest ? trials.toReversed() : trials.toSorted(byMerit(summary));
    const order = button("button", newest ? "Sort by score" : "Sort by newest", () => (newest = !newest));
    const more = button("button.earlier", "Show more", () => (listed += 4 * LISTED));
    const rows = ordered.slice(0, listed).map((trial) => row(run, trial, trial === chosen));
    show(list, h("header", h("h2", "Trials"), order), h("div.rows", h("ol", rows), ordered.length > listed && more));
    drawCard(run, chosen);
  }

  // Thousands of dots are not drawn again for every event.
  function redraw() {
    timer ??= setTimeout(draw, run.search.trials.size > 300 ? REDRAW_MS : 0);
  }
  const resized = new ResizeObserver(() => (body.isConnected ? redraw() : resized.disconnect()));
  resized.observe(top);
  return {
    update(...now) {
      [run, item] = now;
      redraw();
    },
  };
}

function byMerit({ direction }) {
  const merit = (trial) => (trial.score === null ? -Infinity : direction === "maximize" ? trial.score : -trial.score);
  return (one, other) => merit(other) - merit(one) || one.trial - other.trial;
}

function figures({ best, baseline, noise, metric, direction, trials, failed, ended, caution }, winner) {
  const figure = (name, value, note) => h("div", h("dt", name), h("dd", h("b", value), " ", h("small", note)));
  const spread = noise !== null && (noise ? `± ${score(2 * noise, 2)} noise` : "no noise");
  const confirmation = best.confirmed
    ? h("span.badge.good", "confirmed on fresh seeds")
    : best.trial > 0 && h("span.badge", "not confirmed");
  return h(
    "dl.figures",
    figure(`Best ${metric}, ${direction === "maximize" ? "higher" : "lower"} is better`, score(best.score), [
      winner && `${winner.trial ? `trial ${winner.trial}` : "the baseline"}, ${winner.basis} `,
      confirmation,
    ]),
    figure("Baseline", score(baseline), caution || spread),
    figure("Trials", trials.toLocaleString("en"), [failed && `${failed} failed`, ended].filter(Boolean).join(" · ")),
  );
}

function legend({ noise }) {
  const best = `best so far in the search${noise ? ", with two standard deviations of the baseline's noise" : ""}`;
  return h(
    "p.byline.legend",
    h("span.best", best),
    h("span.baseline", "baseline"),
    h("span.below", "running, or worse than the scale"),
  );
}

function row(run, trial, chosen) {
  return h(
    "li",
    { "data-key": trial.trial },
    h(
      `a.${tone(trial.status)}`,
      { href: link(run.key, "search", trial.trial), "aria-current": chosen && "true" },
      h("small", trial.trial),
      h("b", score(trial.score)),
      h("span.what", trial.trial === 0 ? "baseline" : trial.title || pairs(trial.params)),
      trial.status !== "ok" && h("span.doing", trial.status),
    ),
  );
}

export function board(body) {
  return {
    update(run) {
      const { board: posts } = run.search;
      const empty = h("p.quiet", "Nothing has been posted. Add an idea below.");
      show(
        body,
        posts.length
          ? [
              h("p.quiet", `${count(posts.length, "message")}, newest first`),
              posts.toReversed().map((each) => post(run, each)),
            ]
          : empty,
      );
    },
  };
}

function post(run, { id, at, author, kind, text, params, fate }) {
  const tried = fate?.match(/^trial (\d+)$/);
  const outcome = tried ? h("a", { href: link(run.key, "search", tried[1]) }, fate) : fate && h("span", fate);
  return h(
    "article.post",
    { "data-key": id },
    h(
      "p.byline",
      h(`span.badge.${{ idea: "live", insight: "good" }[kind] ?? ""}`, kind === "idea" ? `idea ${id}` : kind),
      h("b", author === "user" ? "you" : author),
      h("time", clock(at)),
      outcome,
    ),
    text && h("p.verbatim", text),
    params && h("code", pairs(params)),
  );
}
