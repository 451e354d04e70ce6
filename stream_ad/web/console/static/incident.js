// The chart of one incident, with enough time before it to show what is usual.
import { api, newestOnly } from "./api.js";
import { DAY, HOUR, iso } from "./clock.js";
import { $ } from "./page.js";
import { drawUse } from "./use-chart.js";

const WIDEST_MARGIN = 28 * DAY, LONGEST = 730 * DAY;

const chart = $("#chart"), { store, meter } = chart.dataset;
const [start, end] = [chart.dataset.start, chart.dataset.end].map((seconds) => seconds * 1000);
const margin = Math.min(Math.max((end - start) * 0.7, 2 * DAY), WIDEST_MARGIN);
const until = Math.min(end + margin / 2, Math.max(Date.now(), end) + HOUR, start + LONGEST);
const query = { store, meter, since: iso(start - margin), until: iso(until) };
const load = newestOnly(() => api("GET", "/history", { query }));

async function show() {
  const history = await load();
  if (history) await drawUse(chart, history);
}

document.addEventListener("refreshed", show);
show();
