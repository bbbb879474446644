// Stands in for Grafana's Prometheus data source, whose backend is not a library.
import { createDataFrame, renderLegendFormat } from "@grafana/data";

// Grafana asks for about a point a pixel, and at most one for each scrape.
const MOST_POINTS = 600;

/** A Prometheus, asked about one time range. Times are in seconds. */
export class Prometheus {
  constructor(address, scrapeInterval, from, to) {
    this.address = address;
    this.from = from;
    this.to = to;
    this.step = scrapeInterval * Math.ceil((to - from) / MOST_POINTS / scrapeInterval);
  }

  /** Return the series of a query, over the range or at its end. Each has `metric` and `values`. */
  async series(expr, isInstant) {
    const query = expr
      .replaceAll("$__range", `${this.to - this.from}s`)
      .replaceAll("$__interval", `${this.step}s`);
    if (isInstant) {
      const { result } = await this.#ask("query", { query, time: this.to });
      return result.map(({ metric, value }) => ({ metric, values: [value] }));
    }
    const aligned = (time) => time - (time % this.step);
    const range = { start: aligned(this.from), end: aligned(this.to), step: this.step };
    const { result } = await this.#ask("query_range", { query, ...range });
    return result;
  }

  /** Return the texts that a variable's query gives. */
  async texts(query) {
    const labelValues = query.match(/^label_values\((.+),\s*(\w+)\)$/);
    if (labelValues) {
      const [, selector, label] = labelValues;
      return this.#ask(`label/${label}/values`, { "match[]": selector, start: this.from, end: this.to });
    }
    const [, expr] = query.match(/^query_result\((.+)\)$/);
    return (await this.series(expr, true)).map(asText);
  }

  /** Return the frames of a panel's queries. */
  async frames(targets) {
    const answers = await Promise.all(targets.map((target) => this.series(target.expr, target.instant)));
    return targets.flatMap((target, index) => {
      if (target.format === "table") {
        return asTable(answers[index], target.refId, targets.length > 1);
      }
      return answers[index].map((series) => asLine(series, target, this.step));
    });
  }

  async #ask(path, parameters) {
    const url = `${this.address}/api/v1/${path}`;
    const form = new URLSearchParams(parameters);
    const isQuery = "query" in parameters;
    const response = await (isQuery ? fetch(url, { method: "POST", body: form }) : fetch(`${url}?${form}`));
    const answer = await response.json();
    if (answer.status !== "success") {
      throw new Error(`${answer.error}\n${JSON.stringify(parameters)}`);
    }
    return answer.data;
  }
}

function asText({ metric, values: [[time, value]] }) {
  const labels = Object.entries(metric).map(([name, text]) => `${name}="${text}"`);
  return `{${labels.join(",")}} ${value} ${time * 1000}`;
}

function asNumber(text) {
  return Number(text.replace("Inf", "Infinity"));
}

function asLine({ metric, values }, target, step) {
  const time = {
    name: "Time",
    type: "time",
    config: { interval: step * 1000 },
    values: values.map(([seconds]) => seconds * 1000),
  };
  const value = {
    name: "Value",
    type: "number",
    labels: metric,
    config: { displayNameFromDS: renderLegendFormat(target.legendFormat, metric) },
    values: values.map(([, text]) => asNumber(text)),
  };
  return createDataFrame({ refId: target.refId, fields: [time, value] });
}

/** Return a row for each series. As in Grafana, an answer with none still has its value's column. */
function asTable(answer, refId, isOneOfSeveral) {
  const labels = new Set(answer.flatMap(({ metric }) => Object.keys(metric)));
  const column = (name, type, cellOf) => ({ name, type, values: answer.map(cellOf) });
  const fields = [
    column("Time", "time", ({ values }) => values[0][0] * 1000),
    ...[...labels].map((label) => column(label, "string", ({ metric }) => metric[label] ?? "")),
    column(isOneOfSeveral ? `Value #${refId}` : "Value", "number", ({ values }) => asNumber(values[0][1])),
  ];
  return createDataFrame({ refId, fields });
}
