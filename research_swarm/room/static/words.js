// How states and numbers are put.

import { h } from "./dom.js";

const STATES = {
  running: ["running", "live"],
  waiting: ["waiting for you", "unsure"],
  human_review: ["at a gate", "unsure"],
  starting: ["starting", "live"],
  paused: ["paused", ""],
  crashed: ["crashed", "bad"],
  edited: ["edited after approval", "unsure"],
  cancelled: ["interrupted", ""],
  completed: ["delivered", "good"],
  reservations: ["delivered with reservations", "unsure"],
  approved: ["approved", "good"],
  confirmed: ["confirmed", "good"],
  failed: ["failed", "bad"],
  unreadable: ["unreadable", "bad"],
  indeterminate: ["indeterminate", "bad"],
  stale: ["stale", ""],
};

export const stateWord = (state) => STATES[state]?.[0] ?? state;
export const tone = (state) => STATES[state]?.[1] ?? "";
export const badge = (state) => h(`span.badge.${tone(state)}`, stateWord(state));

export function runState(run) {
  if (run.status === "running" && run.attention.length) return "waiting";
  return run.reservations ? "reservations" : run.status;
}

export const dollars = (amount) => `$${amount.toFixed(2)}`;
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function score(value, digits = 6) {
  if (value === null) return "–";
  return value && Math.abs(value) < 1e-4 ? value.toExponential(2) : String(Number(value.toPrecision(digits)));
}

export const pairs = (params) =>
  Object.entries(params)
    .map(([name, value]) => `${name}=${typeof value === "number" ? Number(value.toPrecision(4)) : value}`)
    .join(", ");

export function bytes(size) {
  if (size < 1000) return `${size} B`;
  return size < 1e6 ? `${(size / 1e3).toFixed(1)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
export const clock = (seconds) => CLOCK.format(seconds * 1000);
export const day = (seconds) => DAY.format(seconds * 1000);

/** Shows characters that hide or reorder others, so that a command reads as it will run. */
export const exposed = (text) =>
  text.replace(/[^\P{C}\n\t]|[\u2028\u2029]/gu, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);

/** A stage's name without its number. */
export const stageWord = (name) => name.replace(/^\d+[_-]/, "").replaceAll("_", " ");
export const listed = (words) => new Intl.ListFormat("en-GB").format(words);
export const atWork = (run) => ["running", "starting"].includes(run.status);
