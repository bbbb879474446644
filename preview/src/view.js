// All that one address of a dashboard shows, ready to be printed or drawn.
import { marksOf } from "./annotations.js";
import { dataOf } from "./fields.js";
import { layOut } from "./layout.js";
import { Prometheus } from "./prometheus.js";
import { interpolate, resolveVariables } from "./variables.js";

/**
 * Return the view of a dashboard's JSON.
 * `query` is the address's query, with `from` and `to` in milliseconds and any `var-NAME`.
 */
export async function viewOf({ dashboard, query, address, scrapeInterval, opensRows }) {
  const parameters = new URLSearchParams(query);
  const [from, to] = ["from", "to"].map((end) => parameters.get(end) / 1000);
  const prometheus = new Prometheus(address, scrapeInterval, from, to);
  const { variables, scope } = await resolveVariables(dashboard, parameters, prometheus);
  const panels = [];
  for (const placed of layOut(dashboard, variables, scope, opensRows)) {
    panels.push(await filledIn(placed, prometheus));
  }
  const links = dashboard.links.filter(({ type }) => type === "link");
  return {
    title: dashboard.title,
    from: prometheus.from * 1000,
    to: prometheus.to * 1000,
    variables,
    links: links.map(({ title, url }) => ({ title, url: interpolate(url, scope) })),
    marks: await marksOf(dashboard, scope, prometheus),
    panels,
  };
}

async function filledIn({ panel, scope, row, box }, prometheus) {
  const data = panel.type === "row" ? {} : await dataOf(panel, scope, prometheus);
  return {
    panel,
    box,
    title: interpolate(panel.title, scope),
    description: interpolate(panel.description ?? "", scope),
    heading: interpolate(row?.title ?? "", scope),
    ...data,
  };
}
