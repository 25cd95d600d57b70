// Builds the page's parts. Users' text only ever becomes a text node, never markup.

const PROSE_LENGTH = 40; // from here, a cell is shown as a paragraph and not beside its name

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const number = (count) => count.toLocaleString("en-US");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// Text of any script, which keeps its direction to itself.
export const isolated = (text) => element("bdi", {}, text);

// Steps of the golden angle keep neighboring classes' colors apart.
export function colored(made, code) {
  made.style.setProperty("--hue", (250 + 137.5 * code) % 360);
  return made;
}

function marked(text, words) {
  if (!words.length) return [text];
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(${escaped.join("|")})`, "iu"));
  return parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part));
}

// A row's pictures, then its texts, then its short cells.
export function cellsOf(row, words = []) {
  const pictures = row.cells.filter((cell) => cell.picture);
  const texts = row.cells.filter((cell) => !cell.picture);
  const isProse = (cell) => cell.text.length >= PROSE_LENGTH || cell.isText || texts.length + pictures.length === 1;
  const entry = (cell) =>
    element("div", {}, element("dt", {}, isolated(cell.name)),
      element("dd", { dir: "auto" }, ...marked(cell.text, words)));
  const list = (className, cells) => cells.length && element("dl", { className }, ...cells.map(entry));
  return [
    pictures.length && element("div", { className: "pictures" }, ...pictures.map((cell) => figure(cell, words))),
    list("prose", texts.filter(isProse)),
    list("facts", texts.filter((cell) => !isProse(cell))),
  ].filter(Boolean);
}

function figure(cell, words) {
  const picture = element("img", { src: cell.picture, alt: cell.name, draggable: false });
  picture.onerror = () => picture.replaceWith(element("p", { className: "broken" }, "This picture cannot be shown."));
  return element("figure", {}, picture, element("figcaption", { dir: "auto" }, ...marked(cell.text, words)));
}
