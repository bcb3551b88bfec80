// Language, theme, text size, tone, and the wall's link.

import { on } from "./device.js";
import { $ } from "./dom.js";
import { dress, prefer, prefs } from "./prefs.js";

for (const name of ["language", "theme", "size", "tone"]) {
  const field = name === "tone" ? "checked" : "value";
  $(name)[field] = prefs[name];
  $(name).onchange = () => {
    prefer(name, $(name)[field]);
    if (name === "language") location.reload();
    else dress();
  };
}

on("wall", ({ key }) => ($("wall-link").href = `#wall=${key}`));
