// Draws each <div data-figure="ID"> from the JSON in the script element with that id.
// A figure with `bars` (see charts.py) gets a real link or button over each bar, for the mouse, touch and the keyboard.

function draw(element) {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(name).trim();
  const axis = { gridcolor: colour("--line"), zerolinecolor: colour("--line"), fixedrange: true, automargin: true, ticklabelstandoff: 5 };
  const text = document.getElementById(element.dataset.figure).textContent;
  const figure = JSON.parse(text, (key, value) => (key === "color" ? colour(value) : value));
  // Plotly would name every category, at a slant.
  const names = figure.layout.xaxis?.type === "category" ? { tickangle: 0, nticks: Math.ceil(element.clientWidth / 100) } : {};
  // In a narrow chart, Plotly's legend would take most of a line for each series from the chart's own height.
  const hasOwnLegend = element.clientWidth < 900 && figure.data.every((series) => series.meta);
  if (hasOwnLegend) showLegend(element, figure.data);
  const drawn = Plotly.react(
    element,
    figure.data,
    {
      barmode: "stack",
      bargap: 0.2,
      hovermode: "x unified",
      hoverlabel: { bgcolor: colour("--surface"), bordercolor: colour("--line"), namelength: -1 },
      font: { family: style.fontFamily, size: 12, color: colour("--muted") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 0, r: 8, t: 4, b: 0 },
      showlegend: !hasOwnLegend,
      legend: { orientation: "h", traceorder: "normal", x: 0, y: 1.02, yanchor: "bottom" },
      ...figure.layout,
      xaxis: { ...axis, showgrid: false, ...names, ...figure.layout.xaxis },
      yaxis: { ...axis, rangemode: "tozero", ...figure.layout.yaxis },
    },
    { displayModeBar: false, responsive: true, showTips: false },
  );
  return drawn.then(() => figure);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function swatchOf(series) {
  const swatch = make("span", { className: "key" }, series.meta.name);
  swatch.style.setProperty("--colour", series.marker.color);
  return swatch;
}

// Each name hides its series, or shows it again.
function showLegend(chart, everySeries) {
  if (!chart.previousElementSibling?.matches(".chart-legend")) chart.before(make("div", { className: "chart-legend" }));
  const switches = everySeries.map((series, position) => {
    const button = make("button", { type: "button", ariaPressed: "true" }, swatchOf(series));
    button.addEventListener("click", () => {
      const visible = button.ariaPressed === "false";
      button.ariaPressed = String(visible);
      Plotly.restyle(chart, { visible }, position);
    });
    return button;
  });
  chart.previousElementSibling.replaceChildren(...switches);
}

function linkBars(chart, figure) {
  const menu = make("div", { className: "bar-menu", popover: "auto" });
  const targets = figure.bars.map((bar, position) => {
    const urls = Object.values(figure.links).map((start) => start + bar.url_end);
    const target = urls.length === 1 ? make("a", { href: urls[0] }) : make("button", { type: "button", ariaHasPopup: "true" });
    Object.assign(target, { ariaLabel: bar.title, tabIndex: -1 });
    if (urls.length > 1) target.addEventListener("click", () => openMenu(menu, target, menuItems(chart, figure, position)));
    for (const event of ["pointerenter", "focus"]) target.addEventListener(event, () => showFigures(target));
    for (const event of ["pointerleave", "blur"]) target.addEventListener(event, () => Plotly.Fx.unhover(chart));
    return target;
  });
  const row = make("div", { className: "bar-links" }, ...targets);

  function showFigures(target) {
    if (menu.matches(":popover-open")) return;
    const middle = (row.clientWidth * (targets.indexOf(target) + 0.5)) / targets.length;
    Plotly.Fx.hover(chart, { xpx: middle, ypx: row.clientHeight / 2 }, "xy");
  }

  function coverPlot() {
    const plot = chart.querySelector(".nsewdrag");
    const pixels = (name) => `${plot.getAttribute(name)}px`;
    Object.assign(row.style, { left: pixels("x"), top: pixels("y"), width: pixels("width"), height: pixels("height") });
  }

  // The bars are one stop for Tab, and arrow keys move among them.
  targets.at(-1).tabIndex = 0;
  row.addEventListener("keydown", (event) => {
    const at = targets.indexOf(event.target);
    const next = targets[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: targets.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  });

  menu.addEventListener("keydown", (event) => {
    const links = [...menu.querySelectorAll("a")];
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    links.at((links.indexOf(event.target) + step) % links.length).focus();
  });
  menu.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget && !chart.contains(relatedTarget)) menu.hidePopover();
  });

  chart.role = "group";
  chart.append(row, menu);
  chart.on("plotly_afterplot", coverPlot);
  coverPlot();
  addEventListener("pagehide", () => menu.hidePopover());
}

// A series with `meta` is listed with its figure. Its `query`, added to the bar's first link, leads to its part of the bar.
function menuItems(chart, figure, position) {
  const bar = figure.bars[position];
  const links = Object.entries(figure.links).map(([text, start]) => make("a", { href: start + bar.url_end }, text));
  const parts = chart.data
    .filter((series) => series.meta && (series.type === "bar" ? series.y[position] : series.y[position] !== null))
    .map((series) => {
      const swatch = swatchOf(series);
      const amount = make("span", { className: "num" }, series.customdata[position]);
      if (!series.meta.query) return make("div", { className: "part" }, swatch, amount);
      return make("a", { className: "part", href: withQuery(links[0].href, series.meta.query) }, swatch, amount);
    });
  return [make("strong", {}, bar.title), ...links, ...parts];
}

function withQuery(href, query) {
  const url = new URL(href);
  const changes = new URLSearchParams(query);
  for (const name of changes.keys()) url.searchParams.delete(name);
  for (const [name, value] of changes) url.searchParams.append(name, value);
  return url;
}

function openMenu(menu, target, items) {
  Plotly.Fx.unhover(target.closest("[data-figure]"));
  menu.replaceChildren(...items);
  menu.showPopover();
  const bar = target.getBoundingClientRect();
  const fitsRight = bar.right + menu.offsetWidth < document.documentElement.clientWidth;
  const left = Math.max(fitsRight ? bar.right : bar.left - menu.offsetWidth, 8);
  const top = Math.max(Math.min(bar.top, innerHeight - menu.offsetHeight - 8), 8);
  Object.assign(menu.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
  menu.querySelector("a").focus();
}

for (const chart of document.querySelectorAll("[data-figure]")) {
  draw(chart).then((figure) => figure.bars?.length && linkBars(chart, figure));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(chart));
}
