// Searches while the analyst types.
import { $, refresh } from "./page.js";

const PAUSE_MS = 150;

const form = $("#search");
let timer;

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(() => {
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
    refresh();
  }, PAUSE_MS);
});
if (matchMedia("(pointer: fine)").matches) form.elements.q.focus();
