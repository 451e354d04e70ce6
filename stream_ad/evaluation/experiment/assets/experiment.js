// Draws the charts. Names enter the page as text nodes only, and plotly only through `plain`.
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("data").textContent);
  const styles = getComputedStyle(document.body);
  const colour = (name) => styles.getPropertyValue(`--${name}`).trim();
  // Plotly reads tags and entities in its labels.
  const plain = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

  // A restricted method often covers its free twin, so the two share a colour and differ in dash.
  const LINES = {
    "ALBA": ["use", "solid", 3], "I-U": ["expected", "dot"],
    "I-RAND": ["arm-1"], "I-R-RAND": ["arm-1", "dash"],
    "I-UC": ["arm-2"], "I-R-UC": ["arm-2", "dash"],
    "C-RAND": ["arm-3"], "C-UC": ["arm-6"],
  };

  function draw(id, traces, { x, y, xaxis, ...layout }) {
    const axis = (text) => ({
      title: { text, standoff: 8 }, fixedrange: true, automargin: true, zeroline: false,
      gridcolor: colour("rule"), ticklabelstandoff: 6,
    });
    return Plotly.react(id, traces, {
      font: { family: styles.fontFamily, size: 12, color: colour("muted") },
      margin: { l: 64, r: 16, t: 14, b: 28 },
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      hoverlabel: { bgcolor: "#fff", bordercolor: colour("rule"), namelength: -1, font: { color: colour("ink") } },
      xaxis: { ...axis(x), showgrid: false, ...xaxis },
      yaxis: axis(y),
      ...layout,
    }, { displayModeBar: false, responsive: true });
  }

  function showSet({ curves, high, low }) {
    draw("curves", curves.map(([name, y]) => {
      const [shade, dash, width = 1.6] = LINES[name];
      const line = { color: colour(shade), dash, width };
      return { name, x: data.labels, y, mode: "lines", line, yhoverformat: ".4f" };
    }), { x: "Labels", y: "Mean AUROC", hovermode: "x unified" });
    const pools = Object.entries({ High: high, Low: low }).filter(([, names]) => names.length);
    byId("members").replaceChildren(...pools.map(([pool, names]) => Object.assign(
      document.createElement("p"),
      { className: "muted", textContent: `${pool} payoff: ${names.join(", ")}` },
    )));
  }

  function drawClusters(variants) {
    draw("clusters", [["random", "use"], ["uncertainty", "arm-2"]].map(([name, shade]) => {
      const own = variants.filter((variant) => variant.selection === name);
      return {
        type: "box", name, boxpoints: "all", pointpos: 0, jitter: 0.6, yhoverformat: ".4f",
        x: own.flatMap(({ clusters, aulc }) => aulc.map(() => clusters)),
        y: own.flatMap(({ aulc }) => aulc),
        marker: { color: colour(shade), size: 3.5 }, line: { width: 1.2 }, fillcolor: "#fff0",
      };
    }), {
      x: "Clusters per domain", y: `AULC after ${data.labels.at(-1)} labels`,
      xaxis: { type: "category" }, boxmode: "group",
    });
  }

  function drawPayoffs(domains) {
    const shades = { high: "use", low: "arm-1" };
    draw("payoffs", [{
      type: "bar", y: domains.map(({ payoff }) => payoff),
      customdata: domains.map(({ name }) => plain(name)),
      hovertemplate: "%{customdata}: %{y:+.4f}<extra></extra>",
      marker: { color: domains.map(({ pool }) => colour(shades[pool] ?? "arm-9")) },
    }], {
      x: "Domains, from high to low", y: "Labelling payoff",
      xaxis: { showticklabels: false }, hovermode: "x",
    });
  }

  data.sets.forEach(({ name }, index) => byId("set").add(new Option(name, index)));
  byId("set").onchange = (event) => showSet(data.sets[event.target.value]);
  showSet(data.sets[0]);
  if (byId("clusters")) drawClusters(data.clusters);
  drawPayoffs(data.payoffs);
})();
