// The keyboard.

import { $, announce } from "./dom.js";
import { interrupt } from "./head.js";
import { openStart } from "./start.js";

const TYPING = "input, textarea, select";
const PRESSABLE = "a, button, summary";

export function bindKeys(state, visit) {
  const letters = $("#letters");
  letters.checked = localStorage.getItem("letters") !== "off";
  letters.onchange = () => localStorage.setItem("letters", letters.checked ? "on" : "off");
  $("#help").onclick = () => $("#keys").showModal();

  let lastNeed = "";
  function nextNeed(step) {
    const runs = (state.runs ?? []).map((run) => (run.key === state.key && state.run) || run);
    const needs = runs.flatMap(({ key, attention }) => attention.map(({ id }) => ({ key, id, name: `${key} ${id}` })));
    if (!needs.length) return announce("Nothing needs you.");
    const here = needs.findIndex(({ key, name }) => key === state.key && name === lastNeed);
    const start = Math.max(
      0,
      needs.findIndex(({ key }) => key === state.key),
    );
    const { key, id, name } = needs.at(here < 0 ? start : (here + step) % needs.length);
    lastNeed = name;
    visit(id ? [key, "gate", id] : [key], () => {
      const target = $(`#question-${id}`) ?? $("#resume") ?? $("#panel");
      target.focus();
      target.scrollIntoView({ block: "nearest" });
    });
  }

  function actionOf({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
    const { run } = state;
    const dialog = $("dialog[open]");
    if ((ctrlKey || metaKey) && key === "Enter")
      return () => (dialog ? $("form", dialog) : run && $("#composer"))?.requestSubmit();
    if (dialog || altKey) return null;
    if (ctrlKey || metaKey) return key === "." && run && (() => interrupt(run));
    if (key === "F6") return () => nextNeed(shiftKey ? -1 : 1);
    if (key === "Escape" && target.id === "prompt") return () => $("#panel").focus();
    if (target.closest(TYPING)) return null;
    if (key === "Enter") return run && !target.closest(PRESSABLE) && (() => $("#prompt").focus());
    if (!letters.checked) return null;
    if (key === "?") return () => $("#keys").showModal();
    if (key === "n") return openStart;
    const agent = /^[1-9]$/.test(key) && run?.agents[key - 1];
    const place = key === "0" ? ["timeline"] : agent && ["agent", agent.id];
    return run && place && (() => visit([run.key, ...place], () => $("#panel").focus()));
  }

  function onKey(event) {
    const action = !event.isComposing && actionOf(event);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) action();
  }

  addEventListener("keydown", onKey);
  // The report's frame has this page's origin and no script. Any other frame is closed to us.
  document.addEventListener("load", ({ target }) => target.contentDocument?.addEventListener("keydown", onKey), true);
}
