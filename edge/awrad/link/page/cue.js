// Marks a target with a vibration and a soft tone.

import { on, state } from "./device.js";
import { prefs } from "./prefs.js";

const PITCH_HZ = 660, GAIN = 0.12, TONE_S = 0.6;
let audio;

// A browser lets a page sound only once it has been touched.
addEventListener("click", () => prefs.tone && (audio ??= new AudioContext()).resume());

on("event", (event) => {
  if (event.type !== "target" || state.health?.lag_s) return; // a late cue could fall in a prayer
  navigator.vibrate?.(event.complete ? [200, 100, 200] : 200);
  if (!prefs.tone || audio?.state !== "running") return;
  const tone = new OscillatorNode(audio, { frequency: PITCH_HZ }), volume = new GainNode(audio, { gain: 0 });
  volume.gain.setTargetAtTime(GAIN, audio.currentTime, 0.01).setTargetAtTime(0, audio.currentTime + 0.1, TONE_S / 6);
  tone.connect(volume).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + TONE_S);
});
