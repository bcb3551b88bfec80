// A line at the foot of the screen: an error, or something that can be undone.

import { Refusal } from "./device.js";
import { $ } from "./dom.js";

const ERROR_MS = 8000;
const UNDO_MS = 30000;
let timer;

export function toast(text, undo) {
  const box = $("toast");
  (document.querySelector("dialog[open]") ?? document.body).append(box); // an open dialog covers all else
  box.firstElementChild.textContent = text;
  box.hidden = false;
  $("undo").hidden = !undo;
  $("undo").onclick = () => {
    box.hidden = true;
    undo();
  };
  clearTimeout(timer);
  timer = setTimeout(() => (box.hidden = true), undo ? UNDO_MS : ERROR_MS);
}

// So a command that fails is always seen, and what would have followed it does not happen.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message);
});
