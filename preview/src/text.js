// Reads a request for a view from each line of its input, and prints what that shows as a line of JSON.
import { createInterface } from "node:readline";
import { formattedValueToString, getFieldDisplayName } from "@grafana/data";
import { theme } from "./fields.js";
import { viewOf } from "./view.js";

const COLORS = ["red", "orange", "yellow", "green", "blue", "purple"];
const COLOR_NAMES = new Map(COLORS.map((name) => [theme.visualization.getColorByName(name), name]));

function shown(display, links = []) {
  return {
    text: formattedValueToString(display),
    color: COLOR_NAMES.get(display.color) ?? null,
    links: links.map(({ href }) => href),
  };
}

function cell(field, index) {
  return shown(field.display(field.values[index]), field.getLinks({ valueRowIndex: index }));
}

/** Return each value of a stat. */
function valuesOf({ values }) {
  return values.map(({ display }) => ({ name: display.title ?? "", ...shown(display) }));
}

/** Return each line of a graph, with its last value. */
function linesOf({ frames }) {
  return frames.map((frame) => {
    const field = frame.fields[1];
    return { name: getFieldDisplayName(field, frame, frames), ...cell(field, frame.length - 1) };
  });
}

/** Return each row of a table, as its cells by their heading. */
function rowsOf({ frames }) {
  if (frames.length > 1) {
    throw new Error("a table shows only the first of its frames");
  }
  return frames.flatMap((frame) => {
    const fields = frame.fields.filter(({ config }) => !config.custom?.hideFrom?.viz);
    const cellsAt = (index) => fields.map((field) => [getFieldDisplayName(field, frame), cell(field, index)]);
    return Array.from({ length: frame.length }, (_, index) => Object.fromEntries(cellsAt(index)));
  });
}

const CONTENTS = { stat: valuesOf, timeseries: linesOf, table: rowsOf };

function summaryOf(placed) {
  const { panel, title, description, heading, box, frames } = placed;
  const summary = { type: panel.type, title, description, heading, box };
  if (panel.type === "row") {
    return summary;
  }
  if (frames.length === 0) {
    return { ...summary, contents: [], empty: panel.fieldConfig.defaults.noValue };
  }
  return { ...summary, contents: CONTENTS[panel.type](placed) };
}

async function answer(request) {
  try {
    const view = await viewOf(request);
    return { ...view, panels: view.panels.map(summaryOf) };
  } catch (error) {
    return { error: error.stack };
  }
}

async function main() {
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await answer(JSON.parse(line))));
  }
}

main();
