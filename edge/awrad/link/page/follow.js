// The live view of a recitation.

import { command, on, state, wall } from "./device.js";
import { $, element, write } from "./dom.js";
import { heading, Mushaf } from "./mushaf.js";
import { Pacer } from "./pacer.js";
import { pick } from "./picker.js";
import { prefer, prefs } from "./prefs.js";
import { say, verseName } from "./strings.js";

export const mushaf = new Mushaf($("text"), tapped);
const pacer = new Pacer(mushaf);
const flags = new Map(); // those that stand, by place
let open = {}; // the surah on the page
let loading, lit;

/** The last place known, which outlasts losing it. */
export let place;

export const setPlace = ({ surah, ayah }, word = 1) => command("expect", { surah, ayah, word });

function tapped(index) {
  if (wall) return;
  if (mushaf.mode === "reveal") mushaf.hint();
  else if (index >= 0) setPlace({ surah: open.surah, ayah: mushaf.words[index].passage + 1 }, mushaf.words[index].number);
}

async function load(surah) {
  if (loading === surah) return;
  loading = surah;
  const found = await fetch(`quran/${surah}.json`).then((response) => response.json()).catch(() => null);
  if (loading !== surah) return;
  loading = null; // after a failure, the next word or connection tries again
  if (!found) return;
  const { basmala, verses } = found;
  const before = [heading(surah)];
  if (basmala) before.push(element("p", { class: "basmala" }, basmala));
  mushaf.show(verses.map((verse, index) => ({ ...verse, ayah: index + 1, before: index ? [] : before })));
  [open, lit] = [{ surah, verses }, null];
  for (const flag of flags.values()) mark(flag);
  draw();
}

function draw() {
  const doing = state.position?.state;
  guide(doing);
  if (!place) return write($("place"), wall ? "" : say("setPlace"));
  if (place.surah !== open.surah) return load(place.surah);
  write($("place"), say("placeInJuz", verseName(place), open.verses[place.ayah - 1].juz));
  const verse = mushaf.passages[place.ayah - 1], index = verse.words[place.word - 1];
  const saying = doing === "following";
  if (place.band && !wall) verse.marker.dataset.band = place.band;
  if (saying && index === lit) return;
  lit = saying ? index : null;
  mushaf.moveTo(saying || place.state === "ready" ? index : index + 1, saying);
  mushaf.words[index].node.classList.remove("hinted");
  if (saying) pacer.begin(index);
}

function guide(doing) {
  const flag = [...flags.values()].findLast(({ surah }) => surah === place?.surah);
  const [surah, ayah] = flag?.to?.split(":").map(Number) ?? [];
  let text = mushaf.mode === "reveal" ? say("hintHelp") : "";
  if (flag) text = say(flag.kind, verseName(flag), surah && verseName({ surah, ayah }));
  if (doing === "lost") text = say("lost");
  write($("guide"), place ? text : say("begin"));
}

function mark({ kind, surah, ayah, word, cleared }) {
  if (surah !== open.surah) return;
  const { words } = mushaf.passages[ayah - 1];
  for (const index of kind === "skipped_verse" ? words : [words[word - 1]]) {
    if (cleared) delete mushaf.words[index].node.dataset.flag;
    else mushaf.words[index].node.dataset.flag = kind;
  }
}

const keyOf = ({ surah, ayah, word }) => [surah, ayah, word].join();

function unflag(key) {
  if (flags.has(key)) mark({ ...flags.get(key), cleared: true });
  flags.delete(key);
}

on("position", (position) => {
  if (position.surah) place = position;
  if (position.state === "following") unflag(keyOf(position)); // it is being said after all
  if (position.state === "ready") {
    // A place set by hand begins a new attempt.
    for (const key of flags.keys()) unflag(key);
    for (const node of mushaf.root.querySelectorAll(".hinted")) node.classList.remove("hinted");
  }
  draw();
});

on("event", (event) => {
  if (event.type === "verse" && event.surah === open.surah) mushaf.passages[event.ayah - 1].marker.dataset.band = event.band;
  if (event.type !== "flag" || event.kind === "repeat") return;
  unflag(keyOf(event));
  if (!event.cleared) {
    flags.set(keyOf(event), event);
    mark(event);
  }
  draw();
});

mushaf.offerModes($("mode"), wall ? "fade" : prefs.mode, (mode) => {
  prefer("mode", mode);
  draw();
});
$("place").onclick = () => wall || pick(place, setPlace);
