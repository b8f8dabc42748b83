// Draws each <div data-figure="ID"> from the JSON in the script element with that id.

function draw() {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(name).trim();
  const axis = { gridcolor: colour("--line"), zerolinecolor: colour("--line"), fixedrange: true, automargin: true, ticklabelstandoff: 5 };

  for (const element of document.querySelectorAll("[data-figure]")) {
    const text = document.getElementById(element.dataset.figure).textContent;
    const { data, layout } = JSON.parse(text, (key, value) => (key === "color" ? colour(value) : value));
    Plotly.react(
      element,
      data,
      {
        barmode: "stack",
        bargap: 0.2,
        hovermode: "x unified",
        hoverlabel: { bgcolor: colour("--surface"), bordercolor: colour("--line"), namelength: -1 },
        font: { family: style.fontFamily, size: 12, color: colour("--muted") },
        paper_bgcolor: "rgba(0,0,0,0)",
        plot_bgcolor: "rgba(0,0,0,0)",
        margin: { l: 0, r: 8, t: 4, b: 0 },
        showlegend: true,
        legend: { orientation: "h", traceorder: "normal", x: 0, y: 1.02, yanchor: "bottom" },
        xaxis: { ...axis, showgrid: false, ...layout.xaxis },
        yaxis: { ...axis, rangemode: "tozero", ...layout.yaxis },
      },
      { displayModeBar: false, responsive: true, showTips: false },
    );
  }
}

draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
