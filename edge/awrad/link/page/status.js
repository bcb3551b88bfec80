// The strip that is always visible: what the device is doing, how loud the room is, and the pause.

import { command, on, state } from "./device.js";
import { $, write } from "./dom.js";
import { say } from "./strings.js";

const QUIET_DB = -70, LOUD_DB = -10; // the ends of the meter

const paused = () => state.health?.microphone === "paused";

on("link health level", () => {
  const online = state.link === "online";
  const health = (online && state.health) || {};
  const doing = online ? (health.microphone ?? "starting") : state.link;
  write($("status"), say(doing));
  $("status").dataset.state = doing;
  write($("pause"), say(paused() ? "resume" : "pause"));
  $("pause").disabled = !online;
  write($("warning"), health.store_problem ? say("unsaved") : health.lag_s > 1 ? say("behind", health.lag_s) : "");
  document.body.classList.toggle("stale", !online);

  const db = Math.min(LOUD_DB, Math.max(QUIET_DB, (doing === "listening" ? state.level?.db : null) ?? QUIET_DB));
  $("level").style.setProperty("--level", (db - QUIET_DB) / (LOUD_DB - QUIET_DB));
  $("level").setAttribute("aria-valuenow", db);
});

$("pause").onclick = () => command(paused() ? "resume" : "pause");
