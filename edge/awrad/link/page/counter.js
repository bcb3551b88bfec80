// The counter: the phrase last said, and how far it has come today, in a routine or in the group.

import { command, on, state, wall } from "./device.js";
import { $, element, fill, write } from "./dom.js";
import { prefer, prefs } from "./prefs.js";
import { number, phraseName, routineName, say, transliteration } from "./strings.js";
import { toast } from "./toast.js";

const LONG_PHRASE = 45, LONG_COUNT = 5; // characters, from which smaller type is needed

const today = (id) => state.counts.today[id] ?? 0;
const counted = () => state.phrases.phrases.filter((phrase) => !phrase.off);
let shown;

/** Each way of looking at the counts has steps: a phrase, its count, and perhaps a target. */
function scopes() {
  const all = Object.entries(state.counts.routines).map(([id, { phrases }]) => ({
    id: `routine:${id}`,
    name: routineName(id),
    steps: Object.entries(phrases).map(([phrase, progress]) => ({ phrase, ...progress })),
  }));
  all.unshift({ id: "today", name: say("today"), steps: counted().map(({ id }) => ({ phrase: id, count: today(id) })) });
  if (state.group) {
    const { group, phrase, total, target, members } = state.group;
    all.push({ id: "group", name: group, steps: [{ phrase, count: total, target }], members });
  }
  return all;
}

function choose(name, value) {
  prefer(name, value);
  draw();
}

function draw() {
  if (!state.counts || !state.phrases) return;
  const all = scopes();
  const wanted = wall ? "group" : prefs.scope;
  const scope = all.find(({ id }) => id === wanted) ?? all[1] ?? all[0];
  // A phrase said outside the routine is shown too, with its count for the day.
  const steps = scope.members ? scope.steps : [...scope.steps, ...all[0].steps];
  const step = steps.find(({ phrase }) => phrase === prefs.phrase) ?? steps[0];
  const known = (id) => state.phrases.phrases.find((phrase) => phrase.id === id) ?? { id };

  const chip = ({ id, name }) =>
    element("button", { "data-scope": id, "aria-pressed": id === scope.id, onclick: () => choose("scope", id) }, name);
  fill($("routines"), all.map(chip));
  const row = ({ phrase, count, target }) =>
    element("li", { "aria-current": phrase === step.phrase },
      element("button", { "data-phrase": phrase, onclick: () => choose("phrase", phrase) }, phraseName(known(phrase))),
      element("span", {}, target ? say("outOf", count, target) : number(count)));
  const member = ([name, count]) => element("li", {}, element("bdi", {}, name), element("span", {}, number(count)));
  fill($("steps"), scope.members ? Object.entries(scope.members).map(member) : scope.steps.map(row));
  if (step) feature(known(step.phrase), step);
}

function feature({ id, text }, { count, target }) {
  shown = id;
  write($("phrase"), text ?? transliteration(id));
  $("phrase").classList.toggle("long", $("phrase").textContent.length > LONG_PHRASE);
  write($("transliteration"), text ? transliteration(id) : "");
  write($("count"), number(count));
  $("count").classList.toggle("long", $("count").textContent.length >= LONG_COUNT);
  write($("target"), target ? say("of", target) : say("today"));
  write($("today"), target ? say("todayCount", today(id)) : "");
  $("arc").style.setProperty("--share", target ? Math.min(1, count / target) : 0);
  $("ring").classList.toggle("reached", count >= target);
  $("minus").disabled = $("reset").disabled = !today(id);
}

/** The phrase whose count has just risen, if any has. */
export const risen = (counts, before) => before && Object.keys(counts.today).find((id) => counts.today[id] > before.today[id]);

on("counts", (counts, before) => choose("phrase", risen(counts, before) ?? prefs.phrase));
on("phrases group", draw);

$("plus").onclick = () => command("adjust", { phrase: shown, delta: 1 });
$("minus").onclick = () => command("adjust", { phrase: shown, delta: -1 });
$("reset").onclick = async () => {
  const phrase = shown;
  const { removed } = await command("reset", { phrase });
  toast(say("wasReset", removed), () => command("undo", { phrase }));
};
