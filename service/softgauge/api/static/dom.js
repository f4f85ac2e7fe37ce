// Elements are built, never parsed, so a name or unit from outside can only ever be text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export function button(text, act, attributes = {}) {
  return Object.assign(html("button", { type: "button", ...attributes }, text), { onclick: act });
}

/** Replace the rows of the table inside `parent`, unless they read the same: that would lose the focus. */
export function fillTable(parent, rows) {
  const titles = [...parent.querySelectorAll("th")].map((title) => title.textContent), old = parent.querySelector("tbody");
  const row = (cells) => html("tr", {}, ...cells.map((cell, at) => html("td", { "data-title": titles[at] ?? "" }, ...[cell].flat().filter((part) => part !== false))));
  const built = html("tbody", {}, ...rows.map(row));
  if (!built.isEqualNode(old)) old.replaceWith(built);
  parent.querySelector("table").hidden = !rows.length;
}
