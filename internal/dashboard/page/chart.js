// The burn-down of one window: what was left at each instant, and what will be.
/* global h, svg, percent, instant, clock, windowKey, windowTone */
/* exported chosenCourse, burndownChart */
"use strict";

/**
 * @param {Overview} overview
 * @param {string} key The reader's choice. Without one, it is the window that matters to the next job's pool.
 */
function chosenCourse({ burndowns, pools, recommendation }, key) {
  const next = pools.find((pool) => pool.pool === recommendation.pair?.implementer.pool);
  return burndowns.find((course) => windowKey(course) === key)
    ?? burndowns.find((course) => course.pool === next?.pool && course.window === next.outlook?.window)
    ?? burndowns.at(-1);
}

/**
 * Round hours or midnights within a window, in local time.
 * @param {Burndown} course
 * @param {number} most
 */
function timeTicks({ starts_at: start, resets_at: end }, most) {
  const hours = (end - start) / 3600;
  const byDay = hours > 48;
  const every = Math.ceil((byDay ? hours / 24 : hours) / most);
  const label = !byDay ? clock.minute : hours > 8 * 24 ? clock.date : clock.weekday;
  const ticks = [];
  const at = new Date(start * 1000);
  at.setHours(byDay ? 24 : at.getHours() + 1, 0, 0, 0);
  for (; at.getTime() < end * 1000; at.setHours(at.getHours() + every * (byDay ? 24 : 1))) {
    ticks.push({ at: at.getTime() / 1000, label: label(at.getTime() / 1000) });
  }
  return ticks;
}

/**
 * @param {Overview} overview
 * @param {Burndown | undefined} course
 * @param {number} width In pixels, so that its text is never scaled.
 */
function burndownChart({ pools, now }, course, width) {
  if (!course) return h("p", "empty", "There is no chart until a pool has been read or used.");
  const height = 232, left = 36, right = width - 6, top = 18, bottom = height - 22;
  /** @param {number} at */
  const x = (at) => Math.round(10 * (left + (right - left) * (at - course.starts_at) / (course.resets_at - course.starts_at))) / 10;
  /** @param {number} usedPct */
  const y = (usedPct) => Math.round(10 * (top + (bottom - top) * usedPct / 100)) / 10;
  /** @param {Point[]} points */
  const line = (points) => "M" + points.map((p) => `${x(p.at)} ${y(p.used_pct)}`).join("L");
  /** @type {(name: string, x1: number, y1: number, x2: number, y2: number) => Element} */
  const rule = (name, x1, y1, x2, y2) => svg("line", { class: name, x1, y1, x2, y2 });
  /** @type {(words: string, x: number, y: number, anchor: string, name?: string) => Element} */
  const text = (words, x, y, anchor, name) => svg("text", { class: name, x, y, "text-anchor": anchor }, words);

  const present = course.forecast[0];
  const last = course.forecast[course.forecast.length - 1];
  const reserve = pools.find((pool) => pool.pool === course.pool)?.reserve_pct ?? 0;
  const endsAt = course.runs_out_at ?? course.resets_at;
  const ending = course.full ? "spent" : course.runs_out_at ? `runs out ${instant(endsAt, now)}` : `${percent(100 - last.used_pct)} unused`;
  const standing = `${percent(100 - present.used_pct)} left`;
  const labelFitsLeft = x(endsAt) > left + 130;
  return h("div", `tone-${windowTone(course)}`,
    h("div", "spread",
      h("p", {}, h("span", "headline", standing), h("span", "soft", ` of ${course.pool}’s ${course.window} window`)),
      h("span", "number soft small", `resets ${instant(course.resets_at, now)}`)),
    svg("svg", { class: "chart", width, height, role: "img", "aria-label": `${windowKey(course)}: ${standing}. Forecast: ${ending}.` },
      [0, 25, 50, 75, 100].map((used) => [rule("grid", left, y(used), right, y(used)), text(percent(100 - used), left - 6, y(used) + 4, "end")]),
      timeTicks(course, Math.max(Math.floor(width / 60), 1)).map((tick) => [
        rule("grid", x(tick.at), bottom, x(tick.at), bottom + 4), text(tick.label, x(tick.at), bottom + 17, "middle")]),
      reserve > 0 && [
        svg("rect", { class: "kept", x: left, y: y(100 - reserve), width: right - left, height: bottom - y(100 - reserve) }),
        text("reserve", left + 6, bottom - 6, "start")],
      rule("pace", left, top, right, bottom),
      rule("now", x(now), top - 3, x(now), bottom),
      text("now", x(now), top - 7, "middle"),
      svg("path", { class: "area", d: `${line(course.past)}V${bottom}H${x(course.past[0].at)}Z` }),
      svg("path", { class: "line", d: line(course.past) }),
      svg("path", { class: "line ahead", d: line(course.forecast) }),
      svg("circle", { cx: x(now), cy: y(present.used_pct), r: 4.5 }),
      svg("circle", { cx: x(endsAt), cy: y(last.used_pct), r: 3.5 }),
      // The line comes from the upper left, so the label goes below it where there is room.
      text(ending, x(endsAt) + (labelFitsLeft ? -4 : 8), y(last.used_pct) + (last.used_pct < 85 ? 19 : -12), labelFitsLeft ? "end" : "start", "label")),
    h("p", "legend chart-keys", h("span", {}, "left"), h("span", "ahead", "forecast"), h("span", "pace", "even pace")));
}
