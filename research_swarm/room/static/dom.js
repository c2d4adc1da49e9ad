// Builds elements and keeps them current. Text only ever becomes text nodes: nothing here parses HTML.

const SVG = "http://www.w3.org/2000/svg";

export const $ = (selector, within = document) => within.querySelector(selector);

/** An element, as in `h("a.quiet", {href}, "text")`. Attributes and children that are false or null are left out. */
export const h = (name, ...rest) => make(null, name, rest);
export const svg = (name, ...rest) => make(SVG, name, rest);

export function make(namespace, name, rest) {
  const [tag, ...classes] = name.split(".");
  const node = namespace ? document.createElementNS(namespace, tag) : document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "onclick") node.onclick = value;
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  node.classList.add(...classes.filter(Boolean));
  for (const child of nodes(rest)) node.append(child);
  return node;
}

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(child)));

/** Makes these the children of `parent`, changing only what differs, so that focus, selection and scrolling stay. */
export function show(parent, ...children) {
  const focused = document.activeElement;
  patch(parent, nodes(children));
  if (focused === document.activeElement) return;
  // A removed control hands its focus to the panel, never to the control that took its place.
  (focused.isConnected ? focused : $("#panel")).focus({ preventScroll: true });
}

function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const kept = wanted.map((node) => update(spare.get(identity(node))?.shift(), node));
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let place = parent.firstChild;
  for (const node of kept) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function update(old, fresh) {
  if (!old) return fresh;
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  // Whether a <details> is open is the reader's choice.
  for (const name of old.getAttributeNames())
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = fresh.onclick;
  patch(old, [...fresh.childNodes]);
  return old;
}

const SETTLING_MS = 1000;
const settling = new WeakMap();

/** Makes the buttons in `parent` ignore the pointer for a moment whenever `meaning` changes.
 *
 * A click that was aimed at what stood there before, such as the second of two, then decides nothing. The keyboard
 * needs no such pause, since focus never passes to a control that takes another's place.
 */
export function settle(parent, meaning) {
  const last = settling.get(parent);
  if (last?.meaning === meaning) return;
  clearTimeout(last?.timer);
  parent.classList.add("settling");
  settling.set(parent, { meaning, timer: setTimeout(() => parent.classList.remove("settling"), SETTLING_MS) });
}

/** Says something to a screen reader. */
export function announce(text) {
  const region = $("#said");
  region.append(h("span", `${text} `));
  if (region.childElementCount > 5) region.firstChild.remove();
}
