// The page's words, in English and Arabic.

import { prefs } from "./prefs.js";
import { SURAHS } from "./vendor/surahs.js";

const STRINGS = {
  counter: ["Dhikr", "الذكر"],
  follow: ["Quran", "القرآن"],
  history: ["History", "السجل"],
  settings: ["Settings", "الإعدادات"],
  close: ["Close", "إغلاق"],
  none: ["None yet", "لا شيء بعد"],
  remove: ["Remove", "حذف"],
  confirmRemove: ["Remove {0}?", "حذف {0}؟"],

  connecting: ["Connecting", "جارٍ الاتصال"],
  starting: ["Starting", "جارٍ التشغيل"],
  listening: ["Listening", "يستمع"],
  paused: ["Paused", "متوقف مؤقتًا"],
  missing: ["Microphone missing", "الميكروفون غير موصول"],
  silent: ["Microphone muted", "الميكروفون مكتوم"],
  offline: ["Device offline", "الجهاز غير متصل"],
  unpaired: ["Not paired", "غير مقترن"],
  pairHelp: ["Run “awrad pair” on the device, and scan its code.", "شغّل الأمر awrad pair على الجهاز، ثم امسح الرمز."],
  level: ["Input level", "مستوى الصوت"],
  pause: ["Pause", "إيقاف"],
  resume: ["Resume", "استئناف"],
  unsaved: ["Counts are not being saved. Check the device's card.", "العدّ لا يُحفظ الآن. افحص بطاقة الجهاز."],
  behind: ["The device is {0} s behind.", "الجهاز متأخر {0} ث."],
  noReply: ["The device did not answer.", "لم يُجب الجهاز."],

  routine: ["Routine", "الوِرد"],
  "routine.after_prayer": ["After prayer", "بعد الصلاة"],
  "routine.after_prayer_tahlil": ["After prayer, with tahlil", "بعد الصلاة مع التهليل"],
  "routine.after_prayer_ten": ["After prayer, ten each", "بعد الصلاة عشرًا"],
  "routine.istighfar": ["Istighfar", "الاستغفار"],
  today: ["Today", "اليوم"],
  todayCount: ["{0} today", "اليوم: {0}"],
  of: ["of {0}", "من {0}"],
  outOf: ["{0} of {1}", "{0} من {1}"],
  plus: ["Add one", "زِد واحدة"],
  minus: ["Take one away", "أنقص واحدة"],
  reset: ["Reset", "تصفير"],
  wasReset: ["Today's {0} set to zero", "صُفِّر عدّ اليوم ({0})"],
  undo: ["Undo", "تراجع"],

  phrases: ["Phrases", "الأذكار"],
  phraseName: ["A short name", "اسم قصير"],
  phraseText: ["Vowelled Arabic, or empty to teach", "النص مشكولًا، أو اتركه لتنطقه"],
  add: ["Add", "إضافة"],
  teach: ["Teach", "تعليم"],
  counted: ["Count {0}", "عُدّ {0}"],
  "lesson.listening": ["Say {0} three times, with a pause after each.", "قل {0} ثلاث مرات، واسكت بعد كل مرة."],
  "lesson.learned": ["Learned {0}.", "تم تعلّم {0}."],
  "lesson.failed": ["Not learned: {1}", "لم يتم التعلّم: {1}"],

  mode: ["Display", "طريقة العرض"],
  segment: ["One segment", "مقطع واحد"],
  reveal: ["Reveal", "تسميع"],
  fade: ["Fade", "تدرّج"],
  spotlight: ["Spotlight", "تسليط"],
  isolate: ["Isolate", "عزل"],
  consume: ["Consume", "طيّ"],
  surah: ["Surah", "السورة"],
  verse: ["Verse", "الآية"],
  juz: ["Juz {0}", "الجزء {0}"],
  placeInJuz: ["{0} · Juz {1}", "{0}، الجزء {1}"], // in Arabic, a dot would be read as a zero
  setPlace: ["Set the place", "حدّد الموضع"],
  begin: ["Recite from anywhere, or set the place.", "اقرأ من أي موضع، أو حدّده."],
  lost: ["Listening for the place…", "يبحث عن الموضع…"],
  hintHelp: ["Tap the page for a hint.", "المس الصفحة لتظهر الكلمة التالية."],
  skipped_word: ["A word may have been skipped in {0}", "ربما سقطت كلمة في {0}"],
  skipped_verse: ["{0} may have been skipped", "ربما سقطت الآية: {0}"],
  slip: ["{0} may have slipped into {1}", "ربما انتقلت من {0} إلى {1}"],
  chooseRecording: ["Choose the recording", "اختر التسجيل"],

  days: ["The last two weeks", "آخر أسبوعين"],
  series: ["What to chart", "ما يُعرض"],
  allDhikr: ["All dhikr", "كل الأذكار"],
  versesRead: ["Verses read", "الآيات المقروءة"],
  khatma: ["Khatma", "الختمة"],
  khatmaProgress: ["{0} of {1} verses", "الآيات: {0} من {1}"],
  newKhatma: ["Begin a new khatma", "ابدأ ختمة جديدة"],
  confirmKhatma: ["Begin again from nothing? The history is kept.", "تبدأ ختمة جديدة؟ يبقى السجل محفوظًا."],
  bookmarks: ["Bookmarks", "العلامات"],
  bookmarkName: ["Name, such as revision", "الاسم، مثل المراجعة"],
  markHere: ["Mark here", "ضع علامة"],
  noPlace: ["Recite, or set the place, first.", "اقرأ أو حدّد الموضع أولًا."],
  stumbles: ["Worth revising", "تحتاج إلى مراجعة"],
  sittings: ["Sittings", "الجلسات"],
  sitting: ["Dhikr: {0} · Verses: {1}", "الذكر: {0}، الآيات: {1}"],
  earlier: ["Earlier", "الأقدم"],
  discard: ["Discard", "حذف"],
  confirmDiscard: ["Discard this sitting for good?", "تحذف هذه الجلسة نهائيًا؟"],

  language: ["Language", "اللغة"],
  theme: ["Theme", "المظهر"],
  auto: ["As the phone", "حسب الهاتف"],
  light: ["Light", "فاتح"],
  dark: ["Dark", "داكن"],
  size: ["Text size", "حجم الخط"],
  tone: ["A soft tone at each target", "نغمة خفيفة عند بلوغ العدد"],
  wall: ["Wall screen", "شاشة الحائط"],
  wallHelp: ["Large type, with no marks or colours. Its link can change nothing.", "خط كبير بلا علامات ولا ألوان. رابطها للعرض فقط."],
  wallOpen: ["Open the wall view", "افتح شاشة الحائط"],
  colours: ["The dot under a verse number", "النقطة تحت رقم الآية"],
  coloursHelp: [
    "Green, yellow or red says how clearly the verse was heard, not how well it was recited. Awrad follows the reading of Hafs only.",
    "الأخضر والأصفر والأحمر تدل على وضوح السماع، لا على جودة التلاوة. يتابع «أوراد» رواية حفص فقط.",
  ],
};

const TRANSLITERATIONS = new Map(Object.entries({
  subhanallah: "Subḥān Allāh",
  alhamdulillah: "Al-ḥamdu lillāh",
  allahuakbar: "Allāhu akbar",
  la_ilaha_illa_allah: "Lā ilāha illā Allāh",
  astaghfirullah: "Astaghfirullāh",
  la_hawla_wala_quwwata: "Lā ḥawla wa lā quwwata illā billāh",
  la_ilaha_illa_allah_wahdahu: "Lā ilāha illā Allāhu waḥdahu lā sharīka lah…",
  la_ilaha_illa_anta: "Lā ilāha illā anta subḥānaka innī kuntu mina ẓ-ẓālimīn",
  subhanallah_wa_bihamdihi: "Subḥān Allāhi wa bi-ḥamdih",
  salawat: "Allāhumma ṣalli ʿalā Muḥammad",
}));

const arabic = prefs.language === "ar";
const numbers = new Intl.NumberFormat(arabic ? "ar-u-nu-arab" : "en");

export const number = (value) => numbers.format(value);
export const moment = (date, parts) => date.toLocaleString(numbers.resolvedOptions().locale, parts);

export function say(key, ...values) {
  const shown = values.map((value) => (typeof value === "number" ? number(value) : value));
  return STRINGS[key][+arabic].replace(/\{(\d)\}/g, (_, index) => shown[index]);
}

export const surahName = (surah) => SURAHS[surah - 1][+!arabic];
export const verseName = ({ surah, ayah }) => `${surahName(surah)} ${number(ayah)}`;
export const routineName = (id) => (`routine.${id}` in STRINGS ? say(`routine.${id}`) : id);
export const transliteration = (id) => TRANSLITERATIONS.get(id) ?? id.replaceAll("_", " ");
export const phraseName = ({ id, text }) => (arabic && text) || transliteration(id);

export function translate() {
  Object.assign(document.documentElement, { lang: prefs.language, dir: arabic ? "rtl" : "ltr" });
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = say(node.dataset.text);
  for (const node of document.querySelectorAll("[data-label]")) {
    node.setAttribute("aria-label", say(node.dataset.label));
    if (node.tagName === "INPUT") node.placeholder = say(node.dataset.label);
  }
}
