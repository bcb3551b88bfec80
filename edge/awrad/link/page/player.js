// Plays an aligned recording in the same mushaf as the live view. `awrad align --html` writes its page.

import { $ } from "./dom.js";
import { heading, Mushaf } from "./mushaf.js";
import { dress } from "./prefs.js";
import { translate } from "./strings.js";

const SEEK_S = 0.005; // into a word, so that a rounded time is not read as the word before
const HOLD_S = 0.3; // a word stays lit over a gap this short

const { source, passages } = JSON.parse($("alignment").textContent);
const words = passages.flatMap(({ times }) => times);
const audio = $("audio");
const mushaf = new Mushaf($("text"), (index) => {
  if (index < 0) return;
  audio.currentTime = words[index].start + SEEK_S;
  audio.play();
});
let shown, frame;

function draw() {
  const time = audio.currentTime, index = words.findLastIndex(({ start }) => start <= time);
  const saying = index >= 0 && time < words[index].end + HOLD_S;
  if (shown !== (shown = `${index} ${saying}`)) mushaf.moveTo(saying ? index : index + 1, saying);
  if (saying) mushaf.colour(words[index].letters.findLast(([start]) => start <= time)?.[1] ?? 0);
  cancelAnimationFrame(frame);
  if (!audio.paused) frame = requestAnimationFrame(draw);
}

dress();
translate();
mushaf.offerModes($("mode"), "fade");
mushaf.show(passages.map((passage) => ({ ...passage, before: passage.opens ? [heading(passage.opens)] : [] })));
passages.forEach(({ band }, index) => (mushaf.passages[index].marker.dataset.band = band));
if (words.length) {
  audio.onplay = audio.onseeked = draw;
  draw();
}

// The page holds no audio. If the recording has moved, its reader can point to it.
audio.onerror = () => ($("missing").hidden = false);
$("file").onchange = ({ target }) => (audio.src = URL.createObjectURL(target.files[0]));
audio.src = source;
