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

/** Replace the body of the table inside `parent`. A row is a list of cells. */
export function fillTable(parent, rows) {
  const built = rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  parent.querySelector("tbody").replaceChildren(...built);
  parent.querySelector("table").hidden = !rows.length;
}
