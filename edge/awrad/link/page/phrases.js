// Adding, teaching, switching off and removing phrases.

import { command, on } from "./device.js";
import { $, element, fill, write } from "./dom.js";
import { phraseName, say, transliteration } from "./strings.js";

function row(phrase) {
  const { id, own, off } = phrase, name = phraseName(phrase);
  const remove = () => confirm(say("confirmRemove", name)) && command("remove_phrase", { phrase: id });
  // The box shows what the device says, and not what was asked of it.
  const flip = (event) => {
    event.preventDefault();
    command("switch_phrase", { phrase: id, on: off });
  };
  return element("li", { "data-phrase": id },
    element("bdi", {}, name),
    own ? element("button", { onclick: remove }, say("remove")) : "",
    element("button", { onclick: () => command("teach", { phrase: id }) }, say("teach")),
    element("input", { type: "checkbox", role: "switch", "aria-label": say("counted", name), onclick: flip, ...(off ? {} : { checked: "" }) }));
}

on("phrases", ({ phrases }) => fill($("known"), phrases.map(row)));

on("lesson", ({ state, phrase, error }) => {
  write($("lesson"), say(`lesson.${state}`, transliteration(phrase), error));
  $("lesson").scrollIntoView({ block: "nearest" });
});

$("manage").onclick = () => $("phrases").showModal();

$("add").onsubmit = async (event) => {
  event.preventDefault();
  const fields = event.target.elements;
  const phrase = fields.phrase.value.trim().replace(/\s+/g, "_"), text = fields.text.value.trim();
  await (text ? command("add_phrase", { phrase, text }) : command("teach", { phrase }));
  event.target.reset();
};
