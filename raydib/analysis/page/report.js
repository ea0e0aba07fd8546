// Whatever came from a run is set as text, never as markup.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE_ROWS = 20;

function element(tag, text, className) {
  const made = document.createElement(tag);
  made.textContent = text ?? "";
  if (className) made.className = className;
  return made;
}

function cell(column, row) {
  const value = column.values[row];
  if (value === null) return "";
  if (column.texts) return column.texts[row];
  return String(column.numeric && !Number.isInteger(value) ? Number(value.toPrecision(3)) : value);
}

function showDetails(article, table, row) {
  const [name, score, cost, standing, , , ...rest] = table.columns;
  const list = (pairs) => {
    const held = pairs.filter(([, value]) => value);
    const made = element("dl");
    for (const [term, value] of held) made.append(element("dt", term), element("dd", value));
    return made;
  };
  const pairs = (columns) => columns.map((column) => [column.name, cell(column, row)]);
  const words = { best: "the best", tied: "tied with the best", front: "on the front" };
  const settings = rest.filter((column) => column.setting).sort((a, b) => a.fixed - b.fixed);
  article.querySelector(".details > div").replaceChildren(
    element("h3", name.values[row]),
    element("p", `${table.kinds[row]} · ${words[standing.values[row]] ?? "beaten"}`, "muted"),
    list([...pairs([score]), ["95% interval", table.intervals[row]], ...pairs([cost])]),
    list(pairs(settings)),
    list(pairs(rest.filter((column) => !column.setting))),
  );
  article.querySelector(".details code").textContent = table.commands[row];
}

function candidates(article, table) {
  const find = (selector) => article.querySelector(`.listing ${selector}`);
  const columns = table.columns.filter((column) => !column.fixed);
  const names = columns[0].values;
  const all = names.map((_, row) => row);
  let rows = all, page = 0, chosen = null, sorted = null, direction = 1;

  function choose(row) {
    chosen = row;
    showDetails(article, table, row);
    draw();
  }

  function draw() {
    const start = page * PAGE_ROWS, end = Math.min(start + PAGE_ROWS, rows.length);
    find("tbody").replaceChildren(...rows.slice(start, end).map((row) => {
      const line = element("tr", "", row === chosen ? "chosen" : "");
      line.append(...columns.map((column) => element("td", cell(column, row), column.numeric && "n")));
      line.onclick = () => {
        choose(row);
        article.querySelector(".details").scrollIntoView({ block: "center" });
      };
      return line;
    }));
    find(".range").textContent =
      rows.length ? `${start + 1}–${end} of ${rows.length.toLocaleString("en")}` : "no match";
    find(".previous").disabled = start === 0;
    find(".next").disabled = end === rows.length;
  }

  // `name=value` must match that column; any other word may be part of any text.
  function matches(row, word) {
    const [name, value] = word.split("=");
    return columns.some((column) => value === undefined
      ? !column.numeric && cell(column, row).toLowerCase().includes(word)
      : column.name === name && cell(column, row).toLowerCase() === value);
  }

  function arrange() {
    const words = find("input").value.toLowerCase().split(/\s+/).filter(Boolean);
    rows = all.filter((row) => words.every((word) => matches(row, word)));
    if (sorted) {
      rows.sort((first, second) => {
        const a = sorted.values[first], b = sorted.values[second];
        return (a === null) - (b === null) || direction * ((a > b) - (a < b));
      });
    }
    page = 0;
    draw();
  }

  const head = find("thead").insertRow();
  for (const column of columns) {
    const title = head.appendChild(element("th", "", column.numeric && "n"));
    title.appendChild(element("button", column.name)).onclick = () => {
      direction = sorted === column ? -direction : 1;
      sorted = column;
      for (const other of head.cells) other.removeAttribute("aria-sort");
      title.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      arrange();
    };
  }
  find("input").oninput = arrange;
  find(".previous").onclick = () => { page -= 1; draw(); };
  find(".next").onclick = () => { page += 1; draw(); };
  article.addEventListener("point", (event) => choose(names.indexOf(event.detail)));
  choose(names.indexOf(table.best));
}

async function plot(holder) {
  const figure = data.figures[holder.dataset.figure];
  const modeBarButtons = [["resetScale2d", "toImage"]];
  // On a touch screen a drag should scroll the page.
  if (matchMedia("(pointer: coarse)").matches) figure.layout.dragmode = false;
  const layout = { ...figure.layout, width: holder.clientWidth };
  await Plotly.newPlot(holder, figure.data, layout, { displaylogo: false, modeBarButtons });
  new ResizeObserver(() => {
    const width = holder.clientWidth;
    if (width && width !== holder.layout.width) Plotly.relayout(holder, { width });
  }).observe(holder);
  if (holder.closest(".front")) {
    holder.on("plotly_click", ({ points }) => holder.dispatchEvent(
      new CustomEvent("point", { bubbles: true, detail: points[0].customdata })));
  }
}

// A figure is drawn when it comes near the window, so the answer is there at once.
const waiting = new Set(document.querySelectorAll(".plot"));
const reveal = (holder) => holder.clientWidth && waiting.delete(holder) && plot(holder);
const watcher = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && reveal(entry.target)),
  { rootMargin: "600px" });
waiting.forEach((holder) => watcher.observe(holder));
addEventListener("beforeprint", () => waiting.forEach(reveal));

const articles = document.querySelectorAll("article"), tabs = document.querySelectorAll("nav button");
articles.forEach((article, run) => data.tables[run].best && candidates(article, data.tables[run]));
tabs.forEach((tab, run) => tab.addEventListener("click", () => {
  tabs.forEach((other) => other.setAttribute("aria-pressed", other === tab));
  articles.forEach((article, other) => { article.hidden = other !== run; });
}));

for (const button of document.querySelectorAll(".copy")) {
  button.onclick = async () => {
    const code = button.previousElementSibling;
    // Where the browser withholds its clipboard, the command is at least selected.
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(code.textContent).then(() => {
      button.textContent = "Copied";
      setTimeout(() => { button.textContent = "Copy"; }, 1500);
    }, () => {});
  };
}
