// The grid's rows, each with a tick.

import { byId, cellsOf, element } from "./elements.js";

const SLACK_PIXELS = 12;

export class Tiles {
  #list = byId("tiles");
  #boxes = [];
  #reached = 0; // how many of the tiles have been in view

  constructor(changed) {
    this.changed = this.#list.onchange = this.#list.onscroll = changed;
    new ResizeObserver(changed).observe(this.#list);
  }

  // Rows that were on show already keep their ticks.
  show(tiles, words) {
    const unticked = new Set(this.rows(false));
    this.#boxes = tiles.map((tile) =>
      element("input", { type: "checkbox", value: tile.row, checked: !unticked.has(tile.row) }));
    this.#list.classList.toggle("of-pictures", tiles.some((tile) => tile.cells.some((cell) => cell.picture)));
    this.#list.replaceChildren(...tiles.map((tile, at) =>
      element("label", { className: "tile", title: tile.place }, this.#boxes[at], ...cellsOf(tile, words))));
    this.#list.scrollTop = this.#reached = 0;
  }

  // No row may be labeled unseen, so the page scrolls to these before it confirms.
  countUnseen() {
    const bottom = this.#list.getBoundingClientRect().bottom + SLACK_PIXELS;
    const isReached = (box) => box.parentNode.getBoundingClientRect().bottom <= bottom;
    if (this.#list.offsetHeight) this.#reached = Math.max(this.#reached, this.#boxes.filter(isReached).length);
    return this.#boxes.length - this.#reached;
  }

  scrollOn() {
    const next = this.#boxes[this.#reached].parentNode;
    const top = next.getBoundingClientRect().top - this.#list.getBoundingClientRect().top;
    this.#list.scrollTop += top > SLACK_PIXELS ? top - 4 : this.#list.clientHeight;
    this.changed();
  }

  clear() {
    this.show([], []);
  }

  rows(isTicked) {
    return this.#boxes.filter((box) => box.checked === isTicked).map((box) => Number(box.value));
  }

  toggleAll() {
    const checked = !this.rows(true).length;
    for (const box of this.#boxes) box.checked = checked;
    this.changed();
  }

  // The arrow keys go from tile to tile, and the space bar ticks.
  move(key) {
    const across = getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key];
    const at = this.#boxes.indexOf(document.activeElement);
    const next = this.#boxes[at < 0 ? 0 : at + step];
    next?.focus({ preventScroll: true });
    next?.parentNode.scrollIntoView({ block: "nearest" });
  }
}
