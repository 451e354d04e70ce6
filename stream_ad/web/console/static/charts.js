// What all charts share. Their colours come from the style sheet.
const styles = getComputedStyle(document.body);

export const colour = (name) => styles.getPropertyValue(`--${name}`).trim();

/** Plotly reads tags and entities in its labels, and users' text must stay text. */
export const plain = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

export const unitText = (unit) => unit.replace("3", "³");

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
export const number = (value) => (Math.abs(value) >= 10 ? WHOLE : SMALL).format(value);

export function draw(element, traces, { xaxis, yaxis, unit, ...layout }) {
  const axis = { fixedrange: true, automargin: true, gridcolor: colour("rule"), zeroline: false, ticklabelstandoff: 6 };
  return Plotly.react(element, traces, {
    font: { family: styles.fontFamily, size: 12, color: colour("muted") },
    margin: { l: 8, r: 8, t: 12, b: 28 },
    showlegend: false,
    dragmode: false,
    hovermode: "x",
    hoverlabel: { bgcolor: "#fff", bordercolor: colour("line"), font: { family: styles.fontFamily, color: colour("ink") }, align: "left" },
    xaxis: { ...axis, showgrid: false, tickangle: 0, ...xaxis },
    yaxis: {
      ...axis, rangemode: "tozero", separatethousands: true, exponentformat: "none", nticks: 6,
      title: { text: unit && unitText(unit), standoff: 8 }, ...yaxis,
    },
    ...layout,
  }, { displayModeBar: false, responsive: true, doubleClick: false, showTips: false });
}
