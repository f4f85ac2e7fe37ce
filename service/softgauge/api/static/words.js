// The page's language. Its words are written in English where they are used, and zh.json has their Chinese.

const KEY = "softgauge language";
const asked = new URLSearchParams(location.search).get("lang") ?? localStorage.getItem(KEY) ?? navigator.language;
export const language = asked.startsWith("zh") ? "zh" : "en";

const table = language === "zh" ? await (await fetch("static/zh.json")).json() : { page: {}, service: {} };
const known = new Map(Object.entries({ ...table.page, ...table.service }));
const FIELD = /\{(\w+)\}/g;
const patterns = Object.keys(table.service).map((text) => (
  [text, new RegExp(`^${text.replace(/[.*+?^$()[\]|\\]/g, "\\$&").replace(FIELD, "(?<$1>.+?)")}$`)]));

/** Give words in the page's language, with each `{field}` filled in. */
export const t = (text, fields = {}) => (known.get(text) ?? text).replace(FIELD, (whole, name) => fields[name] ?? whole);

/** Translate a sentence that the service has filled in already, if the table has it. */
export function retold(sentence) {
  for (const [text, pattern] of patterns) {
    const match = pattern.exec(sentence);
    if (match) return t(text, match.groups);
  }
  return sentence;
}

export function translateMarkup(root) {
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replace(/\S.*\S/, (text) => t(text));
  for (const name of ["placeholder", "aria-label"]) {
    for (const node of root.querySelectorAll(`[${name}]`)) node.setAttribute(name, t(node.getAttribute(name)));
  }
  for (const template of root.querySelectorAll("template")) translateMarkup(template.content);
}

export function switchLanguage() {
  localStorage.setItem(KEY, language === "zh" ? "en" : "zh");
  const address = new URL(location);
  address.searchParams.delete("lang");
  history.replaceState(null, "", address);
  location.reload();
}
