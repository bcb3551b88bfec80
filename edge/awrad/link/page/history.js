// The history: days, the khatma, bookmarks, stumbles and sittings.

import { command, state } from "./device.js";
import { $, element } from "./dom.js";
import { place, setPlace } from "./follow.js";
import { moment, number, phraseName, say, verseName } from "./strings.js";
import { toast } from "./toast.js";
import { show } from "./views.js";

const sum = (values) => values.reduce((a, b) => a + b, 0);

const SITTINGS = 30; // in one reply
let skipped = 0;

export async function refresh(skip = 0) {
  const { days, khatma, bookmarks, stumbles, sittings } = await command("history", { skip });
  skipped = skip;
  $("earlier").hidden = sittings.length < SITTINGS;
  chart(days);
  $("khatma").textContent = say("khatmaProgress", sum(khatma.map(({ read }) => read)), sum(khatma.map(({ of }) => of)));
  $("ajza").replaceChildren(...khatma.map(({ juz, read, of }) => {
    const label = `${say("juz", juz)}: ${say("outOf", read, of)}`;
    return element("span", { role: "listitem", "aria-label": label, "--share": read / of }, number(juz));
  }));
  list("bookmarks", bookmarks, (mark) => [
    link(mark, element("bdi", {}, mark.name), element("small", {}, say("placeInJuz", verseName(mark), mark.juz))),
    element("button", { onclick: () => change("remove_bookmark", { name: mark.name }, say("confirmRemove", mark.name)) }, say("remove")),
  ]);
  list("stumbles", stumbles, (verse) => [link(verse, verseName(verse)), element("span", {}, `× ${number(verse.times)}`)]);
  list("sittings", sittings, ({ id, started, counts, verses }) => [
    element("span", {},
      moment(new Date(1000 * started), { dateStyle: "medium", timeStyle: "short" }),
      element("small", {}, say("sitting", counts, verses))),
    element("button", { onclick: () => change("discard", { sitting: id }, say("confirmDiscard")) }, say("discard")),
  ]);
}

function chart(days) {
  const series = new Map([
    ["all", [say("allDhikr"), (day) => sum(Object.values(day.counts))]],
    ["verses", [say("versesRead"), (day) => day.verses]],
    ...state.phrases.phrases.map((phrase) => [`phrase:${phrase.id}`, [phraseName(phrase), (day) => +day.counts[phrase.id] || 0]]),
  ]);
  const select = $("series"), chosen = select.value;
  select.replaceChildren(...[...series].map(([value, [name]]) => element("option", { value }, name)));
  select.value = series.has(chosen) ? chosen : "all";
  select.onchange = () => {
    const values = days.map(series.get(select.value)[1]), most = Math.max(1, ...values);
    $("chart").replaceChildren(...values.map((value, index) => {
      const date = new Date(`${days[index].day}T12:00`);
      const label = `${moment(date, { dateStyle: "long" })}: ${number(value)}`;
      const bar = element("i", { "--share": value / most });
      return element("div", { role: "listitem", "aria-label": label }, value ? number(value) : "", bar, number(date.getDate()));
    }));
  };
  select.onchange();
}

function list(id, items, cells) {
  const rows = items.length ? items.map(cells) : [[element("small", {}, say("none"))]];
  $(id).replaceChildren(...rows.map((row) => element("li", {}, ...row)));
}

function link(verse, ...label) {
  return element("button", { onclick: () => setPlace(verse).then(() => show("follow")) }, ...label);
}

async function change(name, fields, question) {
  if (question && !confirm(question)) return;
  await command(name, fields);
  await refresh(skipped);
}

$("earlier").onclick = () => refresh(skipped + SITTINGS);
$("new-khatma").onclick = () => change("new_khatma", {}, say("confirmKhatma"));

$("bookmark").onsubmit = async (event) => {
  event.preventDefault();
  if (!place) return toast(say("noPlace"));
  await change("bookmark", { name: event.target.elements.name.value.trim(), surah: place.surah, ayah: place.ayah });
  event.target.reset();
};
