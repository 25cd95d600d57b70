"use strict";
const data = JSON.parse(document.getElementById("rows").textContent);
const map = document.getElementById("map");
const tip = document.getElementById("tip");

// Users' text only ever becomes text nodes.
function line(name, value) {
  const element = document.createElement("div");
  const bold = document.createElement("b");
  bold.textContent = name;
  element.append(bold, " ", value);
  return element;
}

map.addEventListener("pointermove", (event) => {
  const row = data.rows[event.target.dataset.at];
  tip.hidden = !row;
  if (!row) return;
  const [place, codes, confidence, source, cells] = row;
  const how = source === "given" ? source : `confidence ${confidence.toFixed(2)}, ${source}`;
  tip.replaceChildren(
    line(codes.map((code) => data.classes[code]).join(", ") || "withheld", `(${how}), ${place}`),
    ...cells.flatMap((cell, at) => (cell ? [line(data.columns[at], cell)] : [])),
  );
  const thumbnail = data.thumbnails?.[event.target.dataset.at];
  if (thumbnail) tip.prepend(Object.assign(new Image(), { src: thumbnail }));
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8))}px`;
});
map.addEventListener("pointerleave", () => (tip.hidden = true));

function press(kind, value) {
  for (const button of document.querySelectorAll(`button[data-${kind}]`)) {
    button.setAttribute("aria-pressed", button.dataset[kind] === value);
  }
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.color) {
    document.body.dataset.color = button.dataset.color;
    press("color", button.dataset.color);
  } else if (button) {
    const chosen = button.getAttribute("aria-pressed") === "true" ? null : button.dataset.class;
    press("class", chosen);
    for (const mark of map.children) {
      mark.classList.toggle("faded", chosen !== null && !data.rows[mark.dataset.at][1].includes(Number(chosen)));
    }
    map.scrollIntoView({ block: "nearest" });
  }
});
