// Live, only each word's start is known. Its letters are coloured at the pace of the last few words.

import { letterEnds } from "./mushaf.js";

const RECENT = 6; // words
const FIRST_MS = 170; // a letter, until there is a pace to go by
const BELIEVABLE_MS = [50, 700]; // a letter: quicker is words arriving together, and slower holds a breath

export class Pacer {
  #paces = [];
  #last = null;
  #timer;

  constructor(mushaf) {
    this.mushaf = mushaf;
  }

  begin(index) {
    const ends = letterEnds(this.mushaf.words[index].text), began = performance.now(), last = this.#last;
    const pace = last?.index === index - 1 ? (began - last.began) / last.letters : 0;
    if (pace > BELIEVABLE_MS[0] && pace < BELIEVABLE_MS[1]) this.#paces = [...this.#paces, pace].slice(-RECENT);
    this.#last = { index, began, letters: ends.length };
    const median = [...this.#paces].sort((a, b) => a - b)[this.#paces.length >> 1] ?? FIRST_MS;
    const step = () => {
      this.mushaf.colour(ends.shift());
      if (ends.length) this.#timer = setTimeout(step, median);
    };
    clearTimeout(this.#timer);
    step();
  }
}
