// The charts of the budget and of the arms.
import { api, newestOnly } from "./api.js";
import { colour, draw, plain } from "./charts.js";
import { DAY } from "./clock.js";
import { $ } from "./page.js";

const FEWEST_DAYS = 7;

const load = newestOnly(() => api("GET", "/learning"));

function dayAxis(first, last) {
  const end = Date.parse(last), start = Math.min(Date.parse(first), end - FEWEST_DAYS * DAY);
  const range = [start - DAY / 2, end + DAY / 2].map((time) => new Date(time).toISOString());
  return { type: "date", range, tickformat: "%-d %b", hoverformat: "%a %-d %b %Y", nticks: 5 };
}

function drawBudget({ days, per_day: budget }, xaxis) {
  const bars = (name, tone, count) =>
    ({ type: "bar", name, x: days.map(({ day }) => day), y: days.map(count), marker: { color: colour(tone) } });
  const line = { color: colour("muted"), width: 1, dash: "dot" };
  return draw($("#budget"), [
    bars("Answered", "use", ({ answered }) => answered),
    bars("Not answered", "other", ({ asked, answered }) => asked - answered),
  ], {
    barmode: "stack", hovermode: "x unified", xaxis,
    shapes: [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: budget, y1: budget, line }],
  });
}

function drawArms(element, arms, field, xaxis, yhoverformat) {
  const lines = arms.map((arm, i) => ({
    name: plain(arm.arm), x: arm.day, y: arm[field], yhoverformat,
    mode: arm.day.length > 30 ? "lines" : "lines+markers",
    line: { color: colour(`arm-${i}`), width: 2 }, marker: { size: 5 },
  }));
  return draw(element, lines, { hovermode: "x unified", xaxis });
}

async function show() {
  const learning = await load();
  if (!learning) return;
  const { arms, days } = learning, today = days.at(-1).day, [first] = arms.map((arm) => arm.day[0]).sort();
  await drawBudget(learning, dayAxis(first > days[0].day ? first : days[0].day, today));
  await drawArms($("#pulls"), arms, "pulls_so_far", dayAxis(first, today), ",d");
  await drawArms($("#rewards"), arms, "recent_reward", dayAxis(first, today), ".2f");
}

if ($("#budget")) {
  document.addEventListener("refreshed", show);
  show();
}
