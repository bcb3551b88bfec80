// Puts the views together, and connects.

import "./cue.js";
import "./phrases.js";
import "./settings.js";
import "./status.js";
import { risen } from "./counter.js";
import { connect, on, state, wall } from "./device.js";
import { mushaf } from "./follow.js";
import { refresh } from "./history.js";
import { dress } from "./prefs.js";
import { translate } from "./strings.js";
import { display, show, whenShown } from "./views.js";

whenShown("follow", () => mushaf.keepInView());
whenShown("history", () => state.link === "online" && refresh());
on("link", (link) => {
  document.querySelector("nav").hidden = link === "unpaired";
  display(link === "unpaired" ? link : undefined);
});

// Nobody is there to touch a wall screen, so it turns to whatever is being said.
if (wall) {
  document.body.classList.add("wall");
  on("position", (position) => position.state === "following" && show("follow"));
  on("counts", (counts, before) => risen(counts, before) && state.position.state !== "following" && show("counter"));
  on("group", (group, before) => group.total > before?.total && state.position.state !== "following" && show("counter"));
}

// The browser drops the lock whenever the page is hidden, and offers one only over HTTPS or on localhost.
const stayAwake = () => document.hidden || navigator.wakeLock?.request("screen").catch(() => {});
document.addEventListener("visibilitychange", stayAwake);
addEventListener("click", stayAwake, { once: true });

dress();
translate();
stayAwake();
connect();
