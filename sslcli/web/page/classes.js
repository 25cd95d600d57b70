// The list of classes or tags, with the box that searches it and names new ones.

import { byId, colored, element, isolated, number } from "./elements.js";

// Case and accents play no part in a search.
const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export class ClassList {
  #box = byId("name");
  #buttons = new Map(); // kept from row to row, so that the focus and a click under way are not lost
  #adder = element("button", { className: "class new" });
  #shown = [];
  #active = 0;
  #order = [];
  #last;

  constructor(pick, create) {
    this.pick = pick;
    this.#adder.onclick = () => create(this.#box.value.trim());
    this.#box.oninput = this.#box.onfocus = this.#box.onblur = () => this.#again(0);
    this.#box.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing) return;
      if (event.key === "Escape") this.close();
      if (!step || !this.#shown.length) return;
      event.preventDefault();
      this.#again((this.#active + step + this.#shown.length) % this.#shown.length);
      this.#shown[this.#active].scrollIntoView({ block: "nearest" });
    };
    byId("finder").onsubmit = (event) => {
      event.preventDefault();
      this.#shown[this.#active]?.click();
    };
  }

  open({ isNew = false } = {}) {
    this.isNaming = isNew;
    this.#box.focus();
  }

  close() {
    this.#box.value = "";
    this.isNaming = false;
    this.#box.blur();
    this.#again(0);
  }

  #again(active) {
    this.#active = active;
    if (this.#last) this.show(...this.#last);
  }

  show(state, suggested, ticked) {
    this.#last = [state, suggested, ticked];
    const noun = state.takesSeveral ? "tag" : "class";
    const typed = this.#box.value.trim();
    const isTyping = document.activeElement === this.#box;
    const most = Math.max(1, ...state.classes.map((each) => each.count));
    const found = this.#matching(state.classes, typed, suggested);
    this.#box.placeholder = this.#box.ariaLabel = state.classes.length
      ? `Find or add a ${noun}`
      : `Name the first ${noun}`;
    this.#shown = found.map((each) => this.#button(each, most, suggested, ticked));
    if (typed && !found.some((each) => each.name === typed)) {
      this.#adder.replaceChildren(`Add the ${noun} `, element("b", {}, isolated(typed)));
      this.#shown[this.isNaming ? "unshift" : "push"](this.#adder);
    }
    // With nothing typed, Enter takes the suggestion, as in the terminal.
    if (!typed && isTyping && !this.#active) {
      this.#active = Math.max(0, found.findIndex((each) => suggested.includes(each.code)));
    }
    this.#shown.forEach((button, at) => button.classList.toggle("active", isTyping && at === this.#active));
    const list = byId("classes");
    if (list.children.length !== this.#shown.length || this.#shown.some((each, at) => each !== list.children[at])) {
      list.replaceChildren(...this.#shown);
    }
  }

  #matching(classes, typed, suggested) {
    if (this.#order.length !== classes.length) {
      const keys = "1234567890abcdefghijklmnopqrstuvwxyz";
      const place = (each) => (each.key ? keys.indexOf(each.key) : keys.length);
      this.#order = classes.toSorted((a, b) => place(a) - place(b) || byName(a.name, b.name)).map((each) => each.code);
    }
    const ordered = this.#order.map((code) => classes[code]);
    if (!typed) return ordered;
    const wanted = folded(typed);
    const rank = (each) =>
      8 * (each.name !== typed) + 4 * (folded(each.name) !== wanted) +
      2 * !folded(each.name).startsWith(wanted) + !suggested.includes(each.code);
    const holds = (each) => wanted.split(/\s+/).every((word) => folded(each.name).includes(word));
    return ordered.filter(holds).sort((a, b) => rank(a) - rank(b));
  }

  #button({ code, name, key, count }, most, suggested, ticked) {
    if (!this.#buttons.has(code)) {
      const parts = [element("kbd"), element("span", { className: "name" }, isolated(name)), element("small")];
      const made = element("button", { className: "class", onclick: () => this.pick(code) }, ...parts);
      this.#buttons.set(code, colored(made, code));
    }
    const button = this.#buttons.get(code);
    button.firstChild.textContent = key ?? "";
    button.lastChild.textContent = number(count);
    button.style.setProperty("--share", count / most);
    button.classList.toggle("suggested", suggested.includes(code));
    button.ariaPressed = ticked && String(ticked.includes(code));
    return button;
  }
}
