"use strict";
// The tables and verdicts read without this script. It draws the figures, and adds picking, sorting and saving.

const FILTER_FROM = 12;
const CHART_STYLE = JSON.parse(document.getElementById("chart-style").textContent);

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function tool(text, label, action) {
  const button = make("button", { type: "button", className: "tool", textContent: text });
  button.setAttribute("aria-label", `${text}: ${label}`);
  button.addEventListener("click", action);
  return button;
}

function download(element, title, extension, type, text) {
  const name = `${element.closest("section").querySelector("h2").firstChild.textContent} ${title}`;
  const stem = (name.match(/[\p{L}\p{N}]+/gu) ?? ["leaderboard"]).join("-").slice(0, 100);
  make("a", { href: URL.createObjectURL(new Blob([text], { type })), download: `${stem}.${extension}` }).click();
}

// Tables

function sortable(table) {
  const heads = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  heads.forEach((head, column) => {
    const numeric = head.classList.contains("n");
    head.replaceChildren(make("button", { type: "button", textContent: head.textContent }));
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const words = new Intl.Collator(undefined, { numeric: true });
      const compare = (a, b) => {
        if (!numeric) return sign * words.compare(a.textContent, b.textContent);
        // A cell without a number goes last in either direction.
        return !a.dataset.v - !b.dataset.v || sign * (a.dataset.v - b.dataset.v) || 0;
      };
      // Scores of different metrics cannot be compared, so each metric's rows stay together.
      const metric = numeric ? heads.findIndex((other) => other.textContent === "Metric") : -1;
      const kind = (row) => row.cells[metric]?.textContent;
      const kinds = [...new Set([...body.rows].map(kind))];
      const place = (row) => kinds.indexOf(kind(row));
      body.append(...[...body.rows].sort((a, b) => place(a) - place(b) || compare(a.cells[column], b.cells[column])));
    });
  });
}

function filter(table) {
  const rows = [...table.tBodies[0].rows];
  const input = make("input", { type: "search", placeholder: "Filter rows" });
  input.setAttribute("aria-label", `Filter rows: ${table.getAttribute("aria-label")}`);
  const count = make("output", { value: `${rows.length} rows` });
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const cells = rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim().toLowerCase()));
    // A word that is a whole cell somewhere must match a whole cell, or the metric "r" would match nearly every row.
    const whole = new Set(cells.flat());
    rows.forEach((row, index) => {
      const has = (word) => cells[index].some((cell) => (whole.has(word) ? cell === word : cell.includes(word)));
      row.hidden = !wanted.every(has);
    });
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  });
  return [input, count];
}

// The rows that are in view, with unrounded numbers, and a column for each end of an interval.
function asCsv(table) {
  const rows = [...table.tBodies[0].rows].filter((row) => !row.hidden);
  const heads = [...table.tHead.rows[0].cells].map((head) => head.textContent);
  const isInterval = heads.map((_, column) => rows.some((row) => row.cells[column].dataset.to));
  // A spreadsheet would run text that starts like a formula.
  const quoted = (text) => `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const fields = (cell, column) => {
    if (isInterval[column]) return [cell.dataset.v, cell.dataset.to ?? ""];
    const text = cell.firstChild?.textContent.trimEnd() ?? "";
    return cell.dataset.v || (text === "–" ? "" : quoted(text));
  };
  const names = (head, column) =>
    isInterval[column] ? [`${head}, low`, `${head}, high`] : head === "Time" ? "Time (s)" : head;
  const lines = [heads.flatMap(names).map(quoted), ...rows.map((row) => [...row.cells].flatMap(fields))];
  return `\ufeff${lines.map((line) => line.join(",")).join("\n")}\n`;
}

function equip(table) {
  if (table.closest(".table").querySelector(".tools")) return;
  const title = table.getAttribute("aria-label");
  const rows = table.tBodies[0].rows.length;
  const bar = make("div", { className: "tools" });
  if (rows > 1) sortable(table);
  if (rows >= FILTER_FROM) bar.append(...filter(table));
  bar.append(tool("Save CSV", title, () => download(table, title, "csv", "text/csv", asCsv(table))));
  table.closest(".scroll")[rows >= FILTER_FROM ? "before" : "after"](bar);
}

// Figures

// `ast` has Vega interpret its expressions, since the page's policy forbids making code from text.
async function chartOf(figure, place) {
  const spec = { ...JSON.parse(figure.querySelector("script").textContent), config: CHART_STYLE };
  const options = { renderer: "svg", actions: false, tooltip: false, hover: false, defaultStyle: false, ast: true };
  return { ...(await vegaEmbed(place, spec, { ...options, mode: "vega-lite" })), regions: spec.usermeta?.regions };
}

// A figure that cannot be drawn keeps its description in its place.
async function draw(figure) {
  if (figure.dataset.state || !window.vegaEmbed) return;
  figure.dataset.state = "drawing";
  try {
    await insertChart(figure);
    figure.dataset.state = "drawn";
  } catch (error) {
    figure.dataset.state = "failed";
    reportError(error);
  }
}

async function insertChart(figure) {
  const box = figure.querySelector(".chart");
  const place = make("div");
  const { view, regions } = await chartOf(figure, place);
  view.finalize();
  const svg = place.querySelector("svg");
  svg.setAttribute("aria-hidden", "true");
  svg.style = `--width:${svg.getAttribute("width")}`;
  box.replaceChildren(svg);
  if (figure.classList.contains("wide")) box.tabIndex = 0;
  if (regions) pointable(svg.querySelector("image"), regions, figure);
  const title = figure.querySelector(".title").textContent;
  const save = async () => {
    const { view } = await chartOf(figure, make("div"));
    download(figure, title, "svg", "image/svg+xml", await view.toSVG());
  };
  figure.querySelector("figcaption").append(" ", tool("Save SVG", title, save));
}

// A large matrix has room for only some of its regions' names.
function pointable(image, names, figure) {
  const readout = make("output");
  figure.querySelector(".chart").after(readout);
  figure.addEventListener("pointermove", (event) => {
    const box = image.getBoundingClientRect();
    const shares = [(event.clientY - box.top) / box.height, (event.clientX - box.left) / box.width];
    const pair = shares.map((share) => names[Math.floor(share * names.length)]);
    readout.value = pair.includes(undefined) ? "" : pair.join(" – ");
  });
  figure.addEventListener("pointerleave", () => (readout.value = ""));
}

// Figures in view are drawn first. The others follow one at a time, so that the page answers and prints whole.
async function drawAll() {
  const figures = [...document.querySelectorAll("figure")];
  const nearing = new IntersectionObserver((seen) => seen.forEach((one) => one.isIntersecting && draw(one.target)));
  figures.forEach((figure) => nearing.observe(figure));
  for (const figure of figures.filter((one) => !one.closest("details:not([open])"))) {
    await new Promise((resume) => setTimeout(resume));
    await draw(figure);
  }
}

// The picker shows one target and metric at a time.
function pickable(picker) {
  const panels = [...picker.children];
  const bar = make("div", { className: "choices" });
  const [target, metric] = ["Target", "Metric"].map((name) =>
    bar.appendChild(make("label", { textContent: `${name} ` })).appendChild(make("select")),
  );
  const offer = (select, names) => {
    const kept = select.value;
    select.replaceChildren(...[...new Set(names)].map((name) => new Option(name, name, false, name === kept)));
    select.parentElement.hidden = select.length < 2;
  };
  const show = () => {
    const own = panels.filter((panel) => panel.dataset.target === target.value);
    offer(metric, own.map((panel) => panel.dataset.metric));
    const chosen = own.find((panel) => panel.dataset.metric === metric.value);
    panels.forEach((panel) => (panel.hidden = !(panel.open = panel === chosen)));
    equip(chosen.querySelector("table"));
  };
  offer(target, panels.map((panel) => panel.dataset.target));
  bar.addEventListener("change", () => {
    show();
    picker.querySelectorAll("[open] figure").forEach(draw);
  });
  picker.prepend(bar);
  picker.classList.add("picks");
  show();
}

function copyable(note) {
  const section = note.closest("section");
  const text = () => [...section.querySelectorAll(".methods")].map((one) => one.textContent).join("\n\n");
  const name = section.querySelector("h2").firstChild.textContent;
  if (navigator.clipboard) note.append(" ", tool("Copy the methods", name, () => navigator.clipboard.writeText(text())));
}

document.documentElement.classList.toggle("draws", Boolean(window.vegaEmbed));
document.querySelectorAll("table:not(.picker table)").forEach(equip);
document.querySelectorAll(".picker").forEach(pickable);
document.querySelectorAll(".export").forEach(copyable);
drawAll();
