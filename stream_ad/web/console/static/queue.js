// One question at a time. A claim keeps other analysts off it.
import { api } from "./api.js";
import { Clock, HOUR, iso, MINUTE } from "./clock.js";
import { $, $$, refresh, remarks, setRemarks, signature, toast } from "./page.js";
import { drawSameHour } from "./same-hour-chart.js";
import { drawUse } from "./use-chart.js";

const RENEW_MS = MINUTE;
const LOOK_MS = 5_000; // For new questions, while there is none.

// Not kept between visits: a copied tab would share it, and so get the same question.
const holder = crypto.getRandomValues(new Uint32Array(4)).join("-");
const card = $("#question");
const given = []; // The labels of this visit, oldest first.
let current = null; // The question on show: its evidence, and the span of the answer.
let claimedAt = 0;
let isBusy = false;

/** A key pressed meanwhile is dropped, or it would answer a question that nobody has seen. */
async function exclusively(work) {
  if (isBusy) return;
  isBusy = true;
  card.setAttribute("aria-busy", "true");
  try {
    await work();
  } finally {
    isBusy = false;
    card.setAttribute("aria-busy", "false");
  }
}

async function claim(wanted) {
  const reply = await api("POST", "/claims", { body: { holder, question_id: wanted } });
  claimedAt = Date.now();
  return reply;
}

/** Shows the wanted question if it is free, and otherwise the next. */
async function advance(wanted) {
  current = null;
  try {
    const { question_id: id, open } = await claim(wanted);
    if (id) current = prepare(await api("GET", `/questions/${id}/evidence`));
    showProgress(open);
  } finally {
    card.hidden = !current;
  }
  if (current) await showQuestion();
}

function prepare(evidence) {
  const { question, around } = evidence, start = Date.parse(question.hour), hour = [start, start + HOUR];
  const clock = new Clock(around.timezone), shown = [around.since, around.until].map(Date.parse);
  const incident = around.incidents
    .map((each) => [clock.hourStart(Date.parse(each.start)), each.end ? Date.parse(each.end) : shown[1]])
    .find(([since, until]) => since < hour[1] && until > start);
  return { id: question.id, evidence, clock, hour, shown, incident, span: hour };
}

function showProgress(open) {
  $("#progress").textContent = given.length + open ? `${given.length} answered, ${open} to go` : "";
  Object.assign($("progress"), { hidden: !(given.length + open), max: given.length + open || 1, value: given.length });
  $("#waiting").textContent = open || "";
  $("[data-key=z]").disabled = given.length === 0;
  $("#finished").hidden = Boolean(current) || open > 0;
  $("#taken").hidden = Boolean(current) || open === 0;
}

async function showQuestion() {
  const { evidence, clock, hour, incident } = current, { store, meter } = evidence.question;
  $("#where bdi").textContent = meter === "main" ? store : `${store} · ${meter}`;
  $("#where").href = `/store?${new URLSearchParams({ store, meter, start: iso(hour[0]), end: iso(hour[1]) })}`;
  $("#when").textContent = `${clock.fullDay(hour[0])}, ${hour.map(clock.time).join(" to ")}`;
  $("#zone").textContent = evidence.around.timezone;
  $("#finding").textContent = evidence.finding;
  $("#why").textContent = evidence.why;
  $("[data-key=w]").disabled = !incident;
  setRemarks();
  if (card.getBoundingClientRect().top < 0) scrollTo(0, 0);
  await Promise.all([cover(hour), drawSameHour($("#same-hour"), evidence)]);
  card.dataset.id = current.id;
}

/** The span always keeps the hour that was asked about. */
function cover([start, end]) {
  const { hour, clock, evidence } = current;
  const span = (current.span = [Math.min(start, hour[0]), Math.max(end, hour[1])]);
  const hours = Math.ceil((span[1] - span[0]) / HOUR);
  $("#span").textContent = hours === 1 ? "this hour" : `${hours} hours: ${clock.span(...span)}`;
  $("[data-key=h]").disabled = hours === 1;
  return drawUse($("#around"), evidence.around, { span, onSelect: cover, withIncidents: false });
}

/** Moves one end by an hour, but not out of the chart. */
function nudge(side, hours) {
  const span = [...current.span], [first, last] = current.shown, to = span[side] + hours * HOUR;
  span[side] = Math.min(Math.max(to, Math.min(first, span[0])), Math.max(last, span[1]));
  return cover(span);
}

async function answer(verdict) {
  const [start, end] = current.span.map(iso);
  const body = { verdict, start, end, ...remarks(), ...signature() };
  try {
    given.push(await api("POST", `/questions/${current.id}/answer`, { body }));
  } catch (error) {
    if (error.status !== 409) throw error;
    toast("Someone else answered that question first, and their answer stands.");
  }
  await advance();
  showAnswers();
}

async function undo() {
  const label = given.at(-1);
  await api("DELETE", `/labels/${label.id}`, { query: signature() });
  given.pop();
  await advance(label.question_id);
  if (current?.id === label.question_id) {
    setRemarks(label);
    await cover([label.start, label.end].map(Date.parse));
  }
  showAnswers();
}

function showAnswers() {
  const ids = given.slice(-$("#answers").dataset.most).map((label) => ["label", label.id]);
  refresh(`/queue?${new URLSearchParams(ids)}`);
}

const KEYS = {
  n: () => exclusively(() => answer("normal")),
  a: () => exclusively(() => answer("anomalous")),
  u: () => exclusively(() => answer("unsure")),
  z: () => given.length && exclusively(undo),
  ArrowLeft: ({ shiftKey }) => nudge(shiftKey ? 1 : 0, -1),
  ArrowRight: ({ shiftKey }) => nudge(shiftKey ? 0 : 1, 1),
  w: () => current.incident && cover(current.incident),
  h: () => cover(current.hour),
  c: () => $("[name=cause]").focus(),
  t: () => $("[name=note]").focus(),
};

const press = (key, event) => !isBusy && (current || key === "z") && KEYS[key](event);

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.target.matches("input")) {
    if (key === "Enter" || key === "Escape") event.target.blur();
    return;
  }
  const isShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  if (!Object.hasOwn(KEYS, key) || isShortcut) return;
  event.preventDefault();
  // A key that is held down may widen the span, but must not answer one question after another.
  if (!event.repeat || key.startsWith("Arrow")) press(key, event);
}

async function keepUp() {
  if (isBusy || document.hidden) return;
  if (!current) return exclusively(advance);
  if (Date.now() - claimedAt < RENEW_MS) return;
  const { id } = current, { question_id: held } = await claim(id);
  if (held !== id && current?.id === id && !isBusy) {
    toast("That question has gone to someone else, or is closed.");
    await exclusively(() => advance(held));
  }
}

if (card) {
  document.addEventListener("keydown", onKey);
  for (const button of $$("[data-key]")) {
    const isVerdict = button.parentElement.matches(".answers");
    // Nor must a double click answer two.
    button.addEventListener("click", (event) => (isVerdict && event.detail > 1) || press(button.dataset.key, event));
  }
  addEventListener("pagehide", () => {
    claimedAt = 0;
    api("DELETE", "/claims", { query: { holder }, keepalive: true });
  });
  document.addEventListener("visibilitychange", keepUp);
  setInterval(keepUp, LOOK_MS);
  exclusively(advance);
}
