// Choosing a surah and verse.

import { $, element } from "./dom.js";
import { number, surahName } from "./strings.js";
import { SURAHS } from "./vendor/surahs.js";

const dialog = $("picker");
const { surah, ayah } = dialog.firstElementChild.elements;
const options = (length, name) => Array.from({ length }, (_, i) => element("option", { value: i + 1 }, name(i + 1)));

surah.append(...options(SURAHS.length, (n) => `${number(n)}. ${surahName(n)}`));
surah.onchange = () => ayah.replaceChildren(...options(SURAHS[surah.value - 1][2], number));

export function pick(place, onPicked) {
  surah.value = place?.surah ?? 1;
  surah.onchange();
  ayah.value = place?.ayah ?? 1;
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "go" && onPicked({ surah: +surah.value, ayah: +ayah.value });
  dialog.showModal();
}
