// The server draws every page. This keeps it live, and sends its buttons to the API.
import { drawChart } from "./chart.js";
import { morph, morphChildren } from "./morph.js";

const REFRESH_MS = 2000;
const PATIENCE_MS = 8000;

const byId = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let latestRefresh = 0;
let lastLive = new Date();

async function refresh() {
  const number = ++latestRefresh;
  let page, problem;
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (reply.status === 401) return location.reload();
    page = parse(await reply.text());
    if (!reply.ok) problem = page.getElementById("failure")?.textContent ?? `the answer was ${reply.status}`;
  } catch {
    problem = "Tidemark does not answer";
  }
  if (number !== latestRefresh) return;
  if (document.querySelector("main > #failure")) return problem || location.reload();
  showLiveness(problem);
  if (!problem) {
    document.title = page.title;
    morph(byId("main"), page.getElementById("main"));
    decorate();
  }
}

// Old figures must never pass for live ones.
function showLiveness(problem) {
  if (!problem) lastLive = new Date();
  const text = problem ? `Not live since ${lastLive.toLocaleTimeString()}: ${problem}` : "";
  if (byId("stale").textContent !== text) byId("stale").textContent = text;
  byId("stale").hidden = !problem;
  byId("live").textContent = problem ? "not live" : "live";
  document.body.classList.toggle("stale", Boolean(problem));
}

function decorate() {
  const words = byId("filter")?.value.toLowerCase().split(/\s+/) ?? [];
  for (const row of document.querySelectorAll("[data-words]")) {
    row.hidden = !words.every((word) => row.dataset.words.toLowerCase().includes(word));
  }
  if (byId("chart")) drawChart(byId("chart"));
}

// A part that asks the stores comes on its own, so that a slow store holds up nothing else.
async function load(part) {
  do {
    const reply = document.hidden && part.loaded ? null : await fetch(part.dataset.source).catch(() => null);
    if (reply) {
      const page = parse(await reply.text());
      morphChildren(part, [...(reply.ok ? page.body.children : page.querySelectorAll("#failure"))]);
      part.loaded = true;
    }
    await sleep(2 * REFRESH_MS);
  } while (!part.loaded || "live" in part.dataset);
}

function confirmed({ label, job, warning }) {
  const dialog = byId("confirm");
  byId("question").textContent = `${label}: ${job}?`;
  byId("warning").textContent = warning;
  dialog.querySelector("[value=yes]").textContent = label;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function press(action) {
  if (action.warning && !(await confirmed(action))) return;
  const say = (tone, text) => {
    const line = Object.assign(document.createElement("p"), { className: `notice ${tone}` });
    line.textContent = `${action.label}, ${action.job}: ${text}`;
    byId("toast").replaceChildren(line);
  };
  say("busy", "asking…");
  try {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: action.body };
    const reply = await fetch(action.post, request);
    if (reply.ok) say("good", reply.status === 202 ? "started" : "done");
    else say("bad", (await reply.json()).error);
  } catch {
    say("bad", "no answer; it may or may not have happened");
  }
  await refresh();
}

function closeMenu() {
  const menu = document.querySelector(".menu[open]");
  if (menu?.contains(document.activeElement)) menu.querySelector("summary").focus();
  menu?.removeAttribute("open");
}

document.addEventListener("click", ({ target }) => {
  if (!target.closest(".menu summary")) closeMenu();
  if (target.closest("#toast")) byId("toast").replaceChildren();
  const button = target.closest("[data-post]:not([aria-disabled])");
  // A copy, since a refresh may give the button another job while its question is open.
  if (button) press({ ...button.dataset });
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    closeMenu();
    byId("toast").replaceChildren();
  } else if (event.key === "/" && byId("filter") && event.target !== byId("filter")) {
    event.preventDefault();
    byId("filter").focus();
  }
});

document.addEventListener("input", decorate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.querySelectorAll("[data-source]").forEach(load);
decorate();

(async () => {
  for (;;) {
    await sleep(REFRESH_MS);
    if (!document.hidden) await refresh();
  }
})();
