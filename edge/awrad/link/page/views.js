// Which view is on the screen.

import { wall } from "./device.js";
import { prefer, prefs } from "./prefs.js";

const listeners = new Map();
export let current = wall ? "follow" : prefs.view;

export const whenShown = (view, listener) => listeners.set(view, listener);

/** Covers the current view with another, or with no argument uncovers it. */
export function display(view = current) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view;
  for (const tab of document.querySelectorAll("nav button")) tab.setAttribute("aria-current", tab.dataset.view === view);
  listeners.get(view)?.();
}

export function show(view) {
  if (view === current) return;
  current = view;
  if (!wall) prefer("view", view);
  display();
}

for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => show(tab.dataset.view);
