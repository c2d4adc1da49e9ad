// Holds what the server last said, and draws the page from that and the address.

import { drawAgents } from "./agents.js";
import { drawDock, openDock } from "./dock.js";
import { $, announce, h, show } from "./dom.js";
import { drawHead } from "./head.js";
import { bindKeys } from "./keys.js";
import { drawPanel, hear } from "./panel.js";
import { go, link, route } from "./route.js";
import { drawRuns } from "./runs.js";
import { listen } from "./server.js";
import { bindStart, openStart } from "./start.js";
import { runState, stateWord } from "./words.js";

const state = { runs: null, key: null, run: null, lost: "", whenLoaded: null };
let stopListening = () => {};

function follow(key) {
  stopListening();
  Object.assign(state, { key, run: null, lost: "" });
  openDock(key);
  stopListening = listen(key, {
    runs(runs) {
      if (state.runs) announceNeeds(state.runs, runs);
      state.runs = runs;
      navigate();
    },
    run({ run, entries, seq, search }) {
      if (state.run && runState(state.run) !== runState(run)) announce(`The run is now ${stateWord(runState(run))}.`);
      state.run = { ...run, key, heard: seq, search: search && merged(state.run?.search, search) };
      hear(entries);
      draw();
    },
    lost(why) {
      Object.assign(state, { run: null, lost: why });
      draw();
    },
    trouble: (text) => show($("#offline"), text),
  });
}

/** The server sends only the trials that have changed, and the board only when it has. */
function merged(known, news) {
  const trials = known?.trials ?? new Map();
  for (const trial of news.trials) trials.set(trial.trial, trial);
  return { ...known, ...news, trials };
}

function announceNeeds(before, now) {
  const known = new Set(before.flatMap((run) => run.attention.map((need) => `${run.key} ${need.id}`)));
  for (const run of now) {
    for (const need of run.attention) {
      if (!known.has(`${run.key} ${need.id}`)) announce(`${need.text} In: ${run.title.slice(0, 80)}. Press F6.`);
    }
  }
}

function navigate() {
  const first = document.documentElement.dataset.first || state.runs?.[0]?.key;
  if (!route().run && first) history.replaceState(null, "", link(first));
  if (route().run !== state.key) follow(route().run);
  draw();
}

function draw() {
  const { run, runs } = state;
  const needs = (runs ?? []).filter((each) => each.attention.length).length;
  document.title = `${needs ? `(${needs}) ` : ""}${run ? `${run.title.slice(0, 60)} · ` : ""}Research Swarm`;
  if (runs) drawRuns(runs, run);
  $("#run").hidden = !run;
  $("#empty").hidden = Boolean(run);
  const place = drawPanel(run, route());
  if (!run) return show($("#empty"), nothing());
  drawHead(run);
  drawAgents(run, place);
  drawDock(run, place);
  state.whenLoaded?.();
  state.whenLoaded = null;
}

function nothing() {
  if (state.lost) return [h("h1", "This run cannot be shown"), h("p.quiet", state.lost)];
  if (state.key || !state.runs) return null;
  return [
    h("h1", "No runs yet"),
    h("p.quiet", "Give an objective and some papers. A run that you start in a terminal shows here too."),
    h("button.primary", { type: "button", onclick: () => openStart() }, "Start a run"),
  ];
}

/** Goes to a place, and calls `then` once its run is on the page. */
function visit(parts, then) {
  state.whenLoaded = then;
  go(...parts);
}

addEventListener("hashchange", navigate);
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
$("#skip").onclick = () => $("#panel").focus();
bindKeys(state, visit);
bindStart(state, (key) => visit([key], () => $("#panel").focus()));
navigate();
