"use strict";
// The page reads whole without this script, which adds sorting, filtering, saving and copying.

const FILTER_FROM = 12;
const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray"];
const TYPE = ["font-family", "font-size", "font-weight", "text-anchor"];

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function sortable(table) {
  const heads = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  const words = new Intl.Collator(undefined, { numeric: true });
  heads.forEach((head, column) => {
    const numeric = head.classList.contains("n");
    head.replaceChildren(make("button", { type: "button", textContent: head.textContent }));
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const compare = (a, b) => {
        if (!numeric) return sign * words.compare(a.textContent, b.textContent);
        // A cell without a number goes last in either direction.
        return !a.dataset.v - !b.dataset.v || sign * (a.dataset.v - b.dataset.v) || 0;
      };
      body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
    });
  });
}

function filterable(table) {
  const rows = [...table.tBodies[0].rows];
  const input = make("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  const count = make("output", { value: `${rows.length} rows` });
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const cells = rows.map((row) => [...row.cells].map((cell) => cell.textContent.toLowerCase()));
    // A word that is a whole cell somewhere must match a whole cell, or the metric "r" would match nearly every row.
    const whole = new Set(cells.flat());
    rows.forEach((row, index) => {
      const has = (word) => cells[index].some((cell) => (whole.has(word) ? cell === word : cell.includes(word)));
      row.hidden = !wanted.every(has);
    });
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  });
  const bar = make("div", { className: "filter" });
  bar.append(input, count);
  table.closest(".table").prepend(bar);
}

// The light styles are written into each element, since drawing programs ignore CSS variables.
function standalone(svg) {
  const copy = svg.cloneNode(true);
  copy.classList.add("paper");
  document.body.append(copy);
  const marks = [...copy.querySelectorAll("text, path, line, circle, rect")];
  const styles = marks.map((mark) => {
    const style = getComputedStyle(mark);
    return (mark.tagName === "text" ? ["fill", ...TYPE] : PAINT).map((name) => [name, style.getPropertyValue(name)]);
  });
  copy.remove();
  marks.forEach((mark, index) => styles[index].forEach(([name, value]) => mark.setAttribute(name, value)));
  for (const image of copy.querySelectorAll("image")) {
    image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", image.getAttribute("href"));
    image.removeAttribute("href");
    image.removeAttribute("data-regions");
  }
  copy.setAttribute("height", svg.viewBox.baseVal.height);
  return new XMLSerializer().serializeToString(copy);
}

function savable(figure) {
  const svg = figure.querySelector("svg");
  const label = svg.getAttribute("aria-label");
  const button = make("button", { type: "button", className: "tool", textContent: "SVG", title: "Save as SVG" });
  button.setAttribute("aria-label", `Save as SVG: ${label}`);
  button.addEventListener("click", () => {
    const name = `${figure.closest("section").querySelector("h2").firstChild.textContent} ${label}`;
    const href = URL.createObjectURL(new Blob([standalone(svg)], { type: "image/svg+xml" }));
    make("a", { href, download: `${name.match(/[\p{L}\p{N}]+/gu).join("-").slice(0, 100)}.svg` }).click();
  });
  figure.append(button);
}

// A large matrix has room for only some of its regions' names.
function pointable(image) {
  const names = JSON.parse(image.dataset.regions);
  const readout = image.closest("figure").appendChild(make("output"));
  image.addEventListener("pointermove", (event) => {
    const box = image.getBoundingClientRect();
    const name = (share) => names[Math.max(0, Math.min(names.length - 1, Math.floor(share * names.length)))];
    readout.value = `${name((event.clientY - box.top) / box.height)} – ${name((event.clientX - box.left) / box.width)}`;
  });
  image.addEventListener("pointerleave", () => (readout.value = ""));
}

function copyable(paragraph) {
  const button = make("button", { type: "button", className: "tool", textContent: "Copy the paragraph" });
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(paragraph);
    await navigator.clipboard?.writeText(paragraph.textContent);
  });
  paragraph.after(button);
}

for (const table of document.querySelectorAll("table")) {
  if (table.tBodies[0].rows.length > 1) sortable(table);
  if (table.closest(".levels")) continue;
  if (table.tBodies[0].rows.length >= FILTER_FROM || table.closest(".scores")) filterable(table);
}
document.querySelectorAll("figure").forEach(savable);
document.querySelectorAll("image[data-regions]").forEach(pointable);
document.querySelectorAll(".methods").forEach(copyable);
