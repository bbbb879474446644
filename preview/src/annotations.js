// The marks on a dashboard's graphs. Times are in milliseconds.
import { renderLegendFormat } from "@grafana/data";
import { interpolate } from "./variables.js";

/** Return each mark as `{ title, color, time, timeEnd }`. One that ends when it begins is a line. */
export async function marksOf(dashboard, scope, prometheus) {
  const marks = [];
  for (const annotation of (dashboard.annotations.list ?? []).filter(({ enable }) => enable)) {
    for (const { metric, values } of await prometheus.series(interpolate(annotation.expr, scope), false)) {
      const title = renderLegendFormat(annotation.titleFormat, metric);
      const spans = spansOf(values, prometheus.step);
      marks.push(...spans.map((span) => ({ title, color: annotation.iconColor, ...span })));
    }
  }
  return marks;
}

/** As in Grafana, only points above zero count, and those that are a step apart are one span. */
function spansOf(points, step) {
  const spans = [];
  for (const [seconds] of points.filter(([, value]) => Number(value) > 0)) {
    const time = seconds * 1000;
    const last = spans.at(-1);
    if (last && time <= last.timeEnd + step * 1000) {
      last.timeEnd = time;
    } else {
      spans.push({ time, timeEnd: time });
    }
  }
  return spans;
}
