// The API's reference, drawn from its OpenAPI document.

import { fillTable, html } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

const resolve = (schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").at(-1)] : schema);
const choices = (schema) => (schema.anyOf ?? [schema]).filter((each) => each.type !== "null").map(resolve);
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

function kind(schema) {
  const spell = (each) => each.enum?.join(", ") ?? (each.items ? `list of ${kind(each.items)}` : each.format ?? each.type);
  return choices(schema).map(spell).join(" or ");
}

const row = (name, place, required, schema, meaning = schema.description) =>
  [html("code", {}, name), `${place}${required ? "" : ", optional"}`, kind(schema), html("span", {}, ...prose(meaning))];

function fields(schema, prefix = "") {
  const [whole] = choices(schema);
  if (whole.items) return fields(whole.items, `${prefix.slice(0, -1)}[].`);
  return Object.entries(whole.properties ?? {}).flatMap(([name, field]) => [
    row(prefix + name, "body", whole.required?.includes(name), field),
    ...fields(field, `${prefix}${name}.`),
  ]);
}

function describe(method, path, { description = "", parameters = [], requestBody, responses }) {
  const answers = Object.entries(responses).filter(([status]) => !["200", "422"].includes(status));
  const heads = ["Name", "Where", "Type", "Meaning"].map((head) => html("th", {}, head));
  const panel = html(
    "section",
    { class: "panel" },
    html("h3", {}, html("code", {}, `${method.toUpperCase()} ${path}`)),
    ...description.split("\n\n").map((paragraph) => html("p", {}, ...prose(paragraph))),
    ...answers.map(([status, answer]) => html("p", { class: "note" }, `${status}: ${answer.description}`)),
    html("table", {}, html("thead", {}, html("tr", {}, ...heads)), html("tbody")),
  );
  fillTable(panel, [
    ...parameters.map((each) => row(each.name, each.in, each.required, each.schema, each.description)),
    ...fields(requestBody?.content["application/json"]?.schema ?? {}),
  ]);
  return panel;
}

const groups = {};
for (const [path, calls] of Object.entries(api.paths)) {
  for (const [method, call] of Object.entries(calls)) (groups[call.tags?.[0] ?? "other"] ??= []).push(describe(method, path, call));
}
document.querySelector("main").append(...Object.entries(groups).flatMap(([name, panels]) => [html("h2", {}, name), ...panels]));
