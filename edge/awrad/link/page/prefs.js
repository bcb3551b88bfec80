// This browser's own choices.

const DEFAULTS = {
  language: navigator.language.startsWith("ar") ? "ar" : "en",
  theme: "auto",
  size: 1,
  tone: true,
  mode: "fade",
  view: "counter",
};

function stored() {
  try {
    return JSON.parse(localStorage.getItem("awrad"));
  } catch {
    return {};
  }
}

export const prefs = { ...DEFAULTS, ...stored() };

export function prefer(name, value) {
  prefs[name] = value;
  try {
    localStorage.setItem("awrad", JSON.stringify({ ...stored(), [name]: value }));
  } catch {
    // Storage is forbidden: the choice lasts as long as the page.
  }
}

const dark = matchMedia("(prefers-color-scheme: dark)");

export function dress() {
  const root = document.documentElement;
  root.dataset.theme = prefs.theme === "auto" ? (dark.matches ? "dark" : "light") : prefs.theme;
  root.style.setProperty("--size", prefs.size);
}

dark.addEventListener("change", dress);
