// What every page can do: tell the analyst something, and bring itself up to date.
import { newestOnly, Refusal, request } from "./api.js";

const TOAST_MS = 12_000;
const POLL_MS = 1_000;
const MOST_POLLS = 30; // The learner may not be running.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

// Text pasted from a spreadsheet may hold tabs, which a name may not.
const typed = (input) => input?.value.replace(/\s+/g, " ").trim() || undefined;

/** Without tokens, analysts may type their name. With one, the service knows it. */
export const signature = () => ({ analyst: typed($("#analyst")) });

export const remarks = () =>
  Object.fromEntries($$("#remarks input").map((input) => [input.name, typed(input)]));

export function setRemarks(values = {}) {
  for (const input of $$("#remarks input")) input.value = values[input.name] ?? "";
}

let toastTimer;

export function toast(text, { undo, isError = false } = {}) {
  const box = $("#toast"), clear = () => box.replaceChildren();
  box.classList.toggle("failed", isError);
  box.replaceChildren(Object.assign(document.createElement("span"), { textContent: text }));
  if (undo) {
    const onclick = async () => {
      clear();
      await undo();
      await refresh();
      toast("Undone.");
    };
    box.append(Object.assign(document.createElement("button"), { textContent: "Undo", onclick }));
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(clear, TOAST_MS);
}

const fetchPage = newestOnly(async (url) =>
  new DOMParser().parseFromString(await (await request(url)).text(), "text/html"));
let pollTimer;

/** Replaces the parts marked `data-live` by the server's, again while one is `data-pending`. */
export async function refresh(url = location.href, polls = MOST_POLLS) {
  clearTimeout(pollTimer);
  const page = await fetchPage(url);
  if (!page) return;
  const focused = document.activeElement.closest("[id][tabindex]")?.id;
  let hasChanged = false;
  for (const part of $$("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part)) {
      part.replaceWith(fresh);
      hasChanged = true;
    }
  }
  if (hasChanged) {
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    document.dispatchEvent(new Event("refreshed"));
  }
  awaitPending(url, polls);
}

export function awaitPending(url = location.href, polls = MOST_POLLS) {
  if (polls && $("[data-pending]")) pollTimer = setTimeout(() => refresh(url, polls - 1), POLL_MS);
}

/** Runs `submit` for a form, and shows a refusal in the form itself. */
export function onSubmit(form, submit) {
  const error = $(".error", form), button = $(".primary", form);
  error.textContent = "";
  form.onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      await submit();
    } catch (failure) {
      if (!(failure instanceof Refusal)) throw failure;
      error.textContent = failure.message;
    } finally {
      button.disabled = false;
    }
  };
}
