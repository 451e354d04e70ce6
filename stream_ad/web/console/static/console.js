// The buttons that any page may have. Each names its work in `data-action`.
import { api, Refusal } from "./api.js";
import { Clock, DAY, iso } from "./clock.js";
import { $, awaitPending, onSubmit, refresh, remarks, setRemarks, signature, toast } from "./page.js";

const acknowledgement = (method, id) =>
  api(method, `/incidents/${encodeURIComponent(id)}/acknowledgement`, { query: signature() });
const revoke = (id) => api("DELETE", `/labels/${id}`, { query: signature() });
const lift = (id) => api("DELETE", `/mutes/${id}`, { query: signature() });

async function done(text, undo) {
  toast(text, { undo });
  await refresh();
}

async function judge(id, verb, text) {
  const body = { ...remarks(), ...signature() };
  const label = await api("POST", `/incidents/${encodeURIComponent(id)}/${verb}`, { body });
  setRemarks();
  await done(text, () => revoke(label.id));
}

function mute({ store, timezone }) {
  const dialog = $("#mute"), form = $("form", dialog), clock = new Clock(timezone);
  const { start, end, note } = form.elements;
  $("bdi", dialog).textContent = store;
  start.value = clock.toInput(Date.now());
  end.value = clock.toInput(Date.now() + DAY);
  note.value = "";
  onSubmit(form, async () => {
    const [since, until] = [start, end].map((input) => clock.fromInput(input.value));
    if (until <= Math.max(since, Date.now())) throw new Refusal("It must end later than it starts, and in the future.");
    const body = { store, start: iso(since), end: iso(until), note: note.value, ...signature() };
    const { id } = await api("POST", "/mutes", { body });
    dialog.close();
    await done(`Muted ${store} until ${clock.moment(until)}.`, () => lift(id));
  });
  dialog.showModal();
}

const ACTIONS = {
  async acknowledge({ id, store }) {
    await acknowledgement("PUT", id);
    await done(`Acknowledged the incident at ${store}.`, () => acknowledgement("DELETE", id));
  },
  async unacknowledge({ id }) {
    await acknowledgement("DELETE", id);
    await done("It is no longer acknowledged.");
  },
  confirm: ({ id, store }) => judge(id, "confirm", `Confirmed the incident at ${store}.`),
  dismiss: ({ id, store }) => judge(id, "dismiss", `Dismissed the incident at ${store}.`),
  async revoke({ label }) {
    await revoke(label);
    await done("Revoked. The monitor forgets this label.");
  },
  mute,
  async lift({ mute: id }) {
    await lift(id);
    await done("The mute is lifted.");
  },
  close: () => $("dialog[open]").close(),
  async signOut() {
    await api("DELETE", "/session");
    location.assign("/sign-in");
  },
};

document.addEventListener("click", async ({ target, detail: clicks }) => {
  const button = target.closest("[data-action]");
  // The second half of a double click could land on the row that has moved up.
  if (!button || clicks > 1) return;
  await ACTIONS[button.dataset.action]({ ...button.parentElement.dataset, ...button.dataset });
});

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message, { isError: true });
});

const analyst = $("#analyst");
if (analyst) {
  analyst.value = localStorage.getItem("analyst") ?? "";
  analyst.addEventListener("input", () => localStorage.setItem("analyst", analyst.value));
}
awaitPending();
