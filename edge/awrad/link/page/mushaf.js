// The Quran's text with a moving highlight, for the live view and the player. It shows the text exactly as given.

import { element } from "./dom.js";
import { say } from "./strings.js";
import { SURAHS } from "./vendor/surahs.js";

const MODES = ["fade", "reveal", "spotlight", "isolate", "consume", "segment"];
const PAGE_WORDS = 120; // about a page of a mushaf: the unit that the browser lays out
const HANDS_OFF_MS = 4000; // after the reader scrolls, before the text follows again
const EASY = [0.12, 0.62]; // the share of the view's height in which a word is left where it is

const digits = new Intl.NumberFormat("ar-u-nu-arab");

// Colouring a range leaves the word in one piece, where a span for each letter would break its joins in some browsers.
const letters = window.Highlight && new Highlight();
if (letters) CSS.highlights.set("letters", letters);

export const heading = (surah) => element("h2", {}, `سورة ${SURAHS[surah - 1][0]}`);

/** Where each letter ends, with its marks. */
export const letterEnds = (text) => [...text.matchAll(/\p{Lo}\P{Lo}*/gu)].map((match) => match.index + match[0].length);

export class Mushaf {
  /** Each has `node`, `passage`, `number` (from 1, in its passage), `text`, and its `offset` in the node. */
  words = [];
  /** Each has `node`, `marker` and `words`, which are indices into `this.words`. */
  passages = [];
  #said = 0;
  #now = null;
  #here = [];
  #scrolledAt = -Infinity;

  constructor(root, onTap) {
    this.root = root;
    Object.assign(root, { className: "mushaf", lang: "ar", dir: "rtl", translate: false, tabIndex: 0 });
    root.onclick = ({ target }) => {
      this.#scrolledAt = -Infinity;
      onTap(this.words.findIndex(({ node }) => node === target));
    };
    for (const type of ["wheel", "touchmove"]) {
      root.addEventListener(type, () => (this.#scrolledAt = performance.now()), { passive: true });
    }
  }

  get mode() {
    return this.root.dataset.mode;
  }

  /** Lets a `<select>` choose the mode. */
  offerModes(select, mode, onChange = () => {}) {
    select.append(...MODES.map((value) => element("option", { value }, say(value))));
    select.value = this.root.dataset.mode = mode;
    select.onchange = () => {
      this.root.dataset.mode = select.value;
      this.keepInView();
      onChange(select.value);
    };
  }

  /** A passage has `text`, its words' `spans`, and perhaps the `ayah` that it ends and headings to go `before` it. */
  show(passages) {
    [this.words, this.passages, this.#said, this.#now, this.#here] = [[], [], 0, null, []];
    const parts = [];
    let page, opened;
    for (const passage of passages) {
      if (!page || passage.before?.length || this.words.length - opened >= PAGE_WORDS) {
        [page, opened] = [element("p", { class: "page" }), this.words.length];
        parts.push(...(passage.before ?? []), page);
      }
      page.append(this.#add(passage));
    }
    this.root.replaceChildren(...parts);
  }

  #add({ text, spans, ayah }) {
    const node = element("span", { class: "passage" });
    const words = spans.map(([start, end], index) => {
      // A word takes the signs that follow it, and the first word also those before.
      const from = index ? start : 0, to = (spans[index + 1]?.[0] ?? text.length + 1) - 1;
      const word = element("span", { class: "word" }, text.slice(from, to));
      node.append(index ? " " : "", word);
      const facts = { passage: this.passages.length, number: index + 1, text: text.slice(start, end), offset: start - from };
      return this.words.push({ node: word, ...facts }) - 1;
    });
    const marker = element("span", { class: "marker" }, `\u00a0${ayah ? `\u06dd${digits.format(ayah)}` : ""}`);
    node.append(marker, " ");
    this.passages.push({ node, marker, words });
    return node;
  }

  /** The words before `index` have been said; with `saying`, that one is being said now. */
  moveTo(index, saying) {
    for (let i = Math.min(index, this.#said); i < Math.max(index, this.#said); i++) {
      this.words[i].node.classList.toggle("said", i < index);
    }
    this.#said = index;
    this.#now?.node.classList.remove("now");
    this.#now = saying ? this.words[index] : null;
    this.#now?.node.classList.add("now");
    letters?.clear();
    const { node } = this.passages[this.#focus.passage];
    if (node !== this.#here[0]) {
      for (const old of this.#here) old.classList.remove("here");
      this.#here = [node, node.parentNode];
      for (const part of this.#here) part.classList.add("here");
    }
    this.keepInView();
  }

  get #focus() {
    return this.words[Math.min(this.#said, this.words.length - 1)];
  }

  /** Colours the present word as far as that character. */
  colour(end) {
    if (!letters || !this.#now) return;
    const { node, offset } = this.#now;
    if ([...letters][0]?.endOffset === offset + end) return;
    const text = node.firstChild;
    letters.clear();
    letters.add(new StaticRange({ startContainer: text, startOffset: offset, endContainer: text, endOffset: offset + end }));
  }

  /** Shows the next hidden word. */
  hint() {
    const next = this.words.slice(this.#said + !!this.#now).find(({ node }) => !node.classList.contains("hinted"));
    next?.node.classList.add("hinted");
  }

  keepInView() {
    requestAnimationFrame(() => {
      if (!this.#focus || performance.now() - this.#scrolledAt < HANDS_OFF_MS) return;
      const view = this.root.getBoundingClientRect(), word = this.#focus.node.getBoundingClientRect();
      const height = (word.top + word.height / 2 - view.top) / view.height;
      if (!view.height || (height > EASY[0] && height < EASY[1])) return;
      // The pages between here and a far place have only guessed heights, which a glide would miss by.
      if (height < -1 || height > 2) return this.#focus.node.scrollIntoView({ block: "center" });
      const behavior = matchMedia("(prefers-reduced-motion)").matches ? "auto" : "smooth";
      this.root.scrollBy({ top: (height - (EASY[0] + EASY[1]) / 2) * view.height, behavior });
    });
  }
}
