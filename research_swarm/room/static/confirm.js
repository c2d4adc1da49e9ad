// A dialog for a command that needs one more word.

import { $, h } from "./dom.js";

/** Opens the dialog. Resolves to the values of its fields, or to null if it is dismissed. */
export function confirm(verb, ...parts) {
  const dialog = $("#confirm");
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const buttons = h("div.buttons", cancel, h("button.primary", verb));
  const form = h("form", { method: "dialog" }, h("h2", { id: "confirm-title" }, verb), parts, buttons);
  dialog.replaceChildren(form);
  dialog.showModal();
  return new Promise((resolve) => {
    form.onsubmit = () => resolve(Object.fromEntries(new FormData(form)));
    dialog.onclose = () => resolve(null);
  });
}
