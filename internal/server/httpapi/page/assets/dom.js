// Builds the page from nodes, so that whatever the store holds stays text.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat().filter(Boolean);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

export const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (text) => el("span", { class: "note" }, text);

export const alert = (text) => el("p", { class: "alert" }, sentence(text));

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

// facts lists [name, value] pairs, but for those without a value.
export const facts = (...pairs) =>
  el("dl", {}, pairs.map(([name, value]) => value && el("div", {}, el("dt", {}, name), el("dd", {}, value))));

const keyOf = (node) => node.dataset?.key;

// show gives parent these children. It keeps the nodes that it can, so that a
// refresh disturbs neither the focus, a selection nor a scrolled list. A child
// with a data-key keeps its node wherever it moves; the others go by position.
export function show(parent, ...children) {
  const wanted = present(children);
  const keys = new Set(wanted.map(keyOf));
  for (const node of [...parent.childNodes]) if (!keys.has(keyOf(node))) node.remove();
  const keyed = new Map([...parent.childNodes].map((node) => [keyOf(node), node]));
  wanted.forEach((node, i) => {
    const here = parent.childNodes[i] ?? null;
    const old = keyOf(node) ? keyed.get(keyOf(node)) : here && !keyOf(here) && here;
    if (!old) return parent.insertBefore(node, here);
    if (old !== here) parent.insertBefore(old, here);
    update(old, node);
  });
  [...parent.childNodes].slice(wanted.length).forEach((node) => node.remove());
}

function update(old, node) {
  if (old.isEqualNode(node)) return;
  if (old.nodeName !== node.nodeName || !(node instanceof Element)) return old.replaceWith(node);
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) old.setAttribute(name, value);
  show(old, [...node.childNodes]);
}
