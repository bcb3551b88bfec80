// The one owner of the MQTT connection.

import mqtt from "./vendor/mqtt-5.17.0.js";
import { prefer, prefs } from "./prefs.js";
import { say } from "./strings.js";

const KEEPALIVE_S = 5; // so that a device that loses power shows as offline within eight
const REPLY_MS = 15000;
const NOT_AUTHORISED = 5;

const fragment = new URLSearchParams(location.hash.slice(1));
export const wall = fragment.has("wall");
const password = fragment.get("wall") ?? fragment.get("key") ?? prefs.key;

/** The last message of each topic; and `link`: connecting, online, offline or unpaired. */
export const state = {};

const listeners = new EventTarget();
const waiting = new Map();
let client, prefix;

/** Listeners get the message, and the one before it. */
export function on(topics, listener) {
  for (const topic of topics.split(" ")) listeners.addEventListener(topic, ({ detail }) => listener(...detail));
}

function note(topic, message) {
  const before = state[topic];
  state[topic] = message;
  listeners.dispatchEvent(new CustomEvent(topic, { detail: [message, before] }));
}

export function connect() {
  if (!password) return note("link", "unpaired");
  client?.removeAllListeners().on("error", () => {}).end(true);
  note("link", "connecting");
  client = mqtt.connect(`${location.origin.replace("http", "ws")}/mqtt`, {
    username: "awrad",
    password,
    keepalive: KEEPALIVE_S,
    connectTimeout: 5000,
    reconnectOnConnackError: true,
    resubscribe: false,
    queueQoSZero: false, // a tap must act now or never
    timerVariant: "native",
  });
  client.on("connect", () => {
    if (!wall) prefer("key", password);
    client.subscribe("awrad/+/+");
  });
  client.on("close", () => state.link !== "unpaired" && note("link", "offline"));
  client.on("error", (error) => {
    if (error.code !== NOT_AUTHORISED) return;
    note("link", "unpaired");
    client.end(true);
  });
  client.on("message", (path, payload) => {
    const topic = path.split("/")[2];
    prefix = path.slice(0, -topic.length);
    if (topic === "status") note("link", payload.toString());
    else note(topic, JSON.parse(payload.toString()));
  });
}

/** Its message is for the user. */
export class Refusal extends Error {}

/** Resolves to the result, or rejects with a `Refusal`. */
export function command(name, fields = {}) {
  return new Promise((resolve, reject) => {
    if (state.link !== "online") return reject(new Refusal(say("offline")));
    const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
    waiting.set(id, (reply) => {
      waiting.delete(id);
      if (reply.ok) resolve(reply.result);
      else reject(new Refusal(reply.error));
    });
    setTimeout(() => waiting.get(id)?.({ error: say("noReply") }), REPLY_MS);
    client.publish(`${prefix}command`, JSON.stringify({ id, command: name, ...fields }));
  });
}

on("reply", (reply) => waiting.get(reply.id)?.(reply));

// After a sleep, the old connection can look open for a while though it is dead.
document.addEventListener("visibilitychange", () => document.hidden || connect());
addEventListener("online", connect);
addEventListener("hashchange", () => location.reload());
