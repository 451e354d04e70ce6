// A meter's history. Each zoom fetches the span in view, in as much detail as it can show.
import { api, newestOnly } from "./api.js";
import { Clock, DAY, HOUR, iso } from "./clock.js";
import { $, $$, onSubmit, refresh, remarks, setRemarks, signature, toast } from "./page.js";
import { drawUse } from "./use-chart.js";

const SHORTEST = 3 * HOUR, FIRST_VIEW = 7 * DAY;

const chart = $("#chart"), form = $("#span"), { store, meter, timezone } = chart.dataset;
const clock = new Clock(timezone), longest = chart.dataset.mostDays * DAY;
const last = clock.hourStart(chart.dataset.newest * 1000) + HOUR;
const load = newestOnly(([since, until]) =>
  api("GET", "/history", { query: { store, meter, since: iso(since), until: iso(until) } }));
let view, loaded, span;

async function show([since, until]) {
  const length = Math.min(Math.max(until - since, SHORTEST), longest);
  const end = Math.max(Math.min((since + until + length) / 2, last), length);
  view = [end - length, end].map(Math.round);
  const found = await load(view);
  if (!found) return;
  loaded = found;
  const address = new URL(location);
  address.searchParams.set("since", iso(view[0]));
  address.searchParams.set("until", iso(view[1]));
  history.replaceState(null, "", address);
  await redraw();
  $("#shown").textContent = [...new Set([view[0], view[1] - 1].map(clock.fullDay))].join(" to ");
  for (const button of $$("[data-days]")) button.ariaPressed = button.dataset.days * DAY === length;
}

const redraw = () => loaded && drawUse(chart, loaded, { span, onSelect: select });

function select(chosen) {
  span = chosen;
  form.elements.start.value = span ? clock.toInput(span[0]) : "";
  form.elements.end.value = span ? clock.toInput(span[1]) : "";
  return redraw();
}

function widened([start, end], factor) {
  const middle = (start + end) / 2, reach = ((end - start) * factor) / 2;
  return [middle - reach, middle + reach];
}

async function label(verdict) {
  const [start, end] = span.map(iso), text = `Labelled ${clock.span(...span)} as ${verdict}.`;
  const { id } = await api("POST", "/labels", { body: { store, meter, start, end, verdict, ...remarks(), ...signature() } });
  setRemarks();
  select(null);
  toast(text, { undo: () => api("DELETE", `/labels/${id}`, { query: signature() }) });
  await refresh();
}

function offerNewNormal(since) {
  const dialog = $("#new-normal");
  $("b", dialog).textContent = `${clock.fullDay(since)}, ${clock.time(since)}`;
  onSubmit($("form", dialog), async () => {
    await api("POST", "/new-normals", { body: { store, meter, since: iso(since), ...signature() } });
    dialog.close();
    select(null);
    toast("The new normal is declared.");
    await Promise.all([refresh(), suggest()]);
  });
  dialog.showModal();
}

async function suggest() {
  const suggestion = await api("GET", "/new-normals/suggestion", { query: { store, meter } });
  const notice = $("#suggestion"), accept = $("button", notice);
  notice.hidden = !suggestion;
  $("span", notice).textContent = suggestion?.advice;
  if (accept) accept.onclick = () => offerNewNormal(Date.parse(suggestion.since));
}

function spanInAddress(...names) {
  const times = names.map((name) => Date.parse(new URL(location).searchParams.get(name)));
  return times[0] < times[1] ? times : null;
}

form.addEventListener("input", ({ target }) => {
  if (target.type !== "datetime-local") return;
  const typed = ["start", "end"].map((name) => form.elements[name].value);
  const times = typed.every(Boolean) ? typed.map(clock.fromInput) : [];
  span = times[0] < times[1] ? times : null;
  redraw();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const wish = event.submitter.value, { start } = form.elements;
  if (wish === "new-normal") return start.reportValidity() && offerNewNormal(span?.[0] ?? clock.fromInput(start.value));
  if (!span) return toast("The span must end later than it starts.", { isError: true });
  return wish === "zoom" ? show(widened(span, 1.2)) : label(wish);
});

document.addEventListener("click", ({ target }) => {
  const { days, zoom, pan } = target.dataset, length = view[1] - view[0];
  if (days) show(view[1] === last ? [last - days * DAY, last] : widened(view, (days * DAY) / length));
  if (zoom) show(widened(view, zoom));
  if (pan) show(view.map((time) => time + pan * length));
});
document.addEventListener("refreshed", () => show(view));

select(spanInAddress("start", "end"));
const around = span && [span[0] - 2 * DAY, span[1] + 2 * DAY];
show(spanInAddress("since", "until") ?? around ?? [last - FIRST_VIEW, last]).then(suggest);
