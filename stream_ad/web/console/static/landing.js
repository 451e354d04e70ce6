// Keeps the landing page current, but never moves a row that is about to be clicked.
import { MINUTE } from "./clock.js";
import { $, refresh } from "./page.js";

setInterval(() => document.hidden || $(".incidents:hover, dialog[open]") || refresh(), MINUTE);
