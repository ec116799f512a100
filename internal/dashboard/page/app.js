// The page's state: what it fetches, what the reader chooses, and when it draws.
/* global h, byId, update, nextJob, poolList, expiryList, breakerList, chosenCourse, burndownChart, runsPanel, isLive, tabsOf */
"use strict";

/** Milliseconds between two looks at the server, and the longest that one may take. */
const pollEvery = 2000, pollPatience = 15000;
/** The most lines of a log, and the most characters of a patch or an answer, that are kept. */
const logLines = 1000, textLength = 1 << 20;

const state = {
  token: "",
  /** Whether the server refused the last token. */
  refused: false,
  /** Why the last poll failed, or empty. */
  trouble: "",
  tier: "heavy",
  chart: "",
  tab: "log",
  /** @type {Overview | null} */
  overview: null,
  /** @type {Run[] | null} */
  runs: null,
  /** @type {Opened | null} */
  opened: null,
  /** Counts the polls, so that a slow one cannot undo a later one. */
  polls: 0,
  timer: 0,
};

/** @param {string} token It is kept for this tab alone. */
function useToken(token) {
  state.token = token;
  try {
    sessionStorage.setItem("token", token);
  } catch {
    // Where storage is blocked, the token lasts until a reload.
  }
}

/** Moves the token out of the address, so that it is not bookmarked, shared or shown. */
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token") ?? new URLSearchParams(location.search).get("token");
  if (given !== null) {
    useToken(given);
    history.replaceState(null, "", location.pathname);
    return;
  }
  try {
    state.token ||= sessionStorage.getItem("token") ?? "";
  } catch {
    // Then none was kept.
  }
}

/**
 * Throws the server's own words for a reply that is not a success.
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const { token } = state;
  const response = await fetch(path, { ...options, cache: "no-store", headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (response.ok) return response;
  if (response.status === 401 && token && token === state.token) refuseToken();
  const problem = await response.json().catch(() => null);
  throw new Error(problem?.detail ?? `the server answered ${response.status}`);
}

function refuseToken() {
  useToken("");
  openRun(null);
  Object.assign(state, { refused: true, runs: null });
}

/** @param {unknown} error */
const explain = (error) => (error instanceof TypeError || error instanceof DOMException || !(error instanceof Error) ? "the server does not answer" : error.message);

/**
 * Passes on a reply's text as it comes, until it ends or take returns false.
 * @param {Response} response
 * @param {(text: string) => boolean} take
 */
async function readText(response, take) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let chunk = await reader?.read();
  while (chunk?.value !== undefined && take(chunk.value)) chunk = await reader?.read();
  await reader?.cancel();
}

async function poll() {
  clearTimeout(state.timer);
  const mine = ++state.polls;
  /** @param {string} path */
  const get = async (path) => (await request(path, { signal: AbortSignal.timeout(pollPatience) })).json();
  const [overview, runs] = await Promise.allSettled([get(`overview?tier=${state.tier}`), state.token ? get("jobs?limit=30") : null]);
  if (mine !== state.polls) return;
  if (!document.hidden) state.timer = window.setTimeout(poll, pollEvery);
  if (overview.status === "fulfilled") state.overview = overview.value;
  if (runs.status === "fulfilled" && runs.value) listRuns(runs.value);
  state.trouble = overview.status === "rejected" ? explain(overview.reason) : runs.status === "rejected" && state.token ? explain(runs.reason) : "";
  draw();
}

/** @param {Run[]} runs */
function listRuns(runs) {
  state.runs = [...runs.filter(isLive), ...runs.filter((run) => !isLive(run))];
  state.refused = false;
  if (!shownRun()) openRun(state.runs[0]?.id ?? null);
}

const shownRun = () => state.runs?.find((run) => run.id === state.opened?.id);

/** @param {string | null} id */
function openRun(id) {
  state.opened?.closed.abort();
  state.opened = id === null ? null
    : { id, events: [], seq: 0, followedTo: null, following: false, texts: {}, stopping: false, problem: "", closed: new AbortController() };
}

/**
 * Reads a run's events from where it left off. EventSource cannot send the token.
 * @param {Run} run
 * @param {Opened} opened
 */
async function follow(run, opened) {
  if (opened.following || opened.followedTo === run.resumes) return;
  opened.following = true;
  let rest = "";
  try {
    await readText(await request(`jobs/${run.id}/events?after=${opened.seq}`, { signal: opened.closed.signal }), (text) => {
      const messages = (rest + text).split("\n\n");
      rest = messages.pop() ?? "";
      for (const [field, data] of messages.map((message) => message.split("\ndata: "))) {
        if (field === "event: result") opened.followedTo = run.resumes;
        if (!field.startsWith("id: ")) continue;
        const event = /** @type {RunEvent} */ (JSON.parse(data));
        opened.seq = event.seq;
        if (event.label) opened.events.push(event);
      }
      opened.events.splice(0, opened.events.length - logLines);
      drawSoon();
      return true;
    });
  } catch {
    // The next poll says what is wrong, and follows again.
  }
  setTimeout(() => { opened.following = false; }, pollEvery);
}

/**
 * Fetches the patch or the answer, if the run has moved on since it was last fetched.
 * @param {Run} run
 * @param {Opened} opened
 * @param {string} name
 */
async function fetchText(run, opened, name) {
  const kept = (opened.texts[name] ??= { text: null, stamp: "", busy: false });
  const stamp = [run.state, run.phase, isLive(run) && opened.seq].join();
  if (kept.busy || kept.stamp === stamp) return;
  kept.busy = true;
  let text = "";
  try {
    await readText(await request(`jobs/${run.id}/${name}`, { signal: opened.closed.signal }), (more) => (text += more).length < textLength);
    Object.assign(kept, { stamp, text: text.length < textLength ? text : `${text}\n… the rest is in the run’s folder` });
    opened.problem = "";
  } catch (error) {
    opened.problem = `The ${name} could not be fetched: ${explain(error)}.`;
  }
  // A live run's patch costs the server a look at the whole tree.
  setTimeout(() => { kept.busy = false; }, pollEvery);
  drawSoon();
}

/** @param {Opened} opened */
async function stopRun(opened) {
  if (opened.stopping) return;
  Object.assign(opened, { stopping: true, problem: "" });
  try {
    const { interrupt, problem } = await (await request(`jobs/${opened.id}/stop`, { method: "POST" })).json();
    if (problem) opened.problem = `${interrupt}: ${problem}`;
  } catch (error) {
    opened.problem = `It was not stopped: ${explain(error)}.`;
  }
  opened.stopping = false;
  await poll();
  // The button has gone, and the focus with it.
  if (document.activeElement === document.body) document.getElementById("panel")?.focus({ preventScroll: true });
}

let frame = 0;

function drawSoon() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function draw() {
  const { overview, trouble } = state;
  const stale = overview?.recommendation.stale;
  document.body.classList.toggle("offline", trouble !== "");
  byId("link").className = trouble ? "tone-bad" : stale ? "tone-warn" : "";
  update("link", trouble ? `Not live: ${trouble}` : stale ? "The store is down: this is the last state seen" : "Live");
  update("tiers", ["heavy", "light"].map((tier) => h("button", { type: "button", "data-tier": tier, "aria-pressed": tier === state.tier }, tier)));
  if (overview) drawQuota(overview);
  drawRuns(overview?.now ?? Date.now() / 1000);
}

/** @param {Overview} overview */
function drawQuota(overview) {
  const course = chosenCourse(overview, state.chart);
  update("notice", overview.notice);
  update("version", `route ${overview.version}`);
  update("next-body", nextJob(overview.recommendation));
  update("pools-body", poolList(overview, course));
  update("expiry-body", expiryList(overview));
  update("breakers-body", breakerList(overview));
  update("chart-body", burndownChart(overview, course, byId("chart-body").clientWidth));
}

/** @param {number} now */
function drawRuns(now) {
  const run = shownRun();
  if (run && state.opened) {
    if (!tabsOf(run).includes(state.tab)) state.tab = "log";
    void follow(run, state.opened);
    if (state.tab === "patch" || state.tab === "answer") void fetchText(run, state.opened, state.tab);
  }
  byId("unlock").hidden = state.runs !== null || (state.token !== "" && !state.refused);
  update("refused", state.refused && !state.token && "That is not this server’s token.");

  // A log keeps to its end, unless the reader has scrolled away from it.
  const before = document.getElementById("panel");
  const atEnd = !before || before.scrollHeight - before.scrollTop - before.clientHeight < 4;
  update("runs-body", state.runs && runsPanel(state.runs, state.opened, state.tab, now));
  const panel = document.getElementById("panel");
  if (panel && state.tab === "log" && (atEnd || panel !== before)) panel.scrollTop = panel.scrollHeight;
}

document.addEventListener("click", ({ target }) => {
  const { tier, chart, tab, run, stop } = (target instanceof Element && target.closest("button")?.dataset) || {};
  Object.assign(state, { tier: tier ?? state.tier, chart: chart ?? state.chart, tab: tab ?? state.tab });
  if (tier) void poll();
  if (run && run !== state.opened?.id) openRun(run);
  if (stop && state.opened) void stopRun(state.opened);
  draw();
});

document.addEventListener("keydown", ({ target, key }) => {
  const run = shownRun();
  if (!run || !(target instanceof HTMLElement && target.dataset.tab) || (key !== "ArrowLeft" && key !== "ArrowRight")) return;
  const tabs = tabsOf(run);
  state.tab = tabs[(tabs.indexOf(state.tab) + (key === "ArrowRight" ? 1 : tabs.length - 1)) % tabs.length];
  draw();
  byId(`tab-${state.tab}`).focus();
});

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  const field = /** @type {HTMLInputElement} */ (byId("token"));
  // The whole link will do as well.
  const token = field.value.trim().replace(/^http.*[#?]token=/, "");
  field.value = "";
  if (/^[ -~]+$/.test(token)) useToken(token);
  else refuseToken();
  void poll();
});

function start() {
  takeToken();
  void poll();
}

addEventListener("hashchange", start);
addEventListener("resize", drawSoon);
document.addEventListener("visibilitychange", () => void poll());
start();
