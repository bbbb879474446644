// A panel's frames, through Grafana's own transformations, overrides, mappings and units.
import * as grafana from "@grafana/data";
import { lastValueFrom } from "rxjs";
import { interpolate } from "./variables.js";

export const theme = grafana.createTheme({ colors: { mode: "dark" } });

// Grafana's application registers these, so its libraries come without them.
const OPTIONS = ["unit", "noValue", "links", "color", "mappings", "thresholds"];
const OPTIONS_OF_NUMBERS = ["min", "max", "decimals"];
const CUSTOM_OPTIONS = [
  ...["width", "align", "cellOptions", "wrapText", "hidden", "hideFrom", "hideFrom.viz"],
  ...["drawStyle", "showPoints", "lineWidth", "lineStyle", "fillOpacity", "fillBelowTo"],
  ...["scaleDistribution", "axisSoftMax"],
];
const DEFAULTS_OF_A_GRAPH = { drawStyle: "line", showPoints: "auto" };

function option(path, more) {
  return {
    id: path,
    name: path,
    path,
    process: grafana.identityOverrideProcessor,
    shouldApply: () => true,
    ...more,
  };
}

const fieldConfigRegistry = new grafana.FieldConfigOptionsRegistry(() => [
  option("displayName", { process: grafana.displayNameOverrideProcessor }),
  ...OPTIONS.map((path) => option(path)),
  ...OPTIONS_OF_NUMBERS.map((path) => option(path, { shouldApply: (field) => field.type === "number" })),
  ...CUSTOM_OPTIONS.map((path) => option(path, { id: `custom.${path}`, isCustom: true })),
]);

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((transformer) => ({
    id: transformer.id,
    name: transformer.name,
    transformation: async () => transformer,
  })),
);

/** Return the `frames` that a panel draws, and for a stat its `values`. */
export async function dataOf(panel, scope, prometheus) {
  const targets = panel.targets.map((target) => ({ ...target, expr: interpolate(target.expr, scope) }));
  const answered = await prometheus.frames(targets);
  const transformed = await lastValueFrom(grafana.transformDataFrame(panel.transformations ?? [], answered));
  let data = transformed.filter((frame) => frame.length > 0);
  const fieldConfig = structuredClone(panel.fieldConfig);
  if (panel.type === "timeseries") {
    fieldConfig.defaults.custom = { ...DEFAULTS_OF_A_GRAPH, ...fieldConfig.defaults.custom };
    data = data.map((frame) => withGaps(frame, prometheus));
  }
  const replaceVariables = (template, { __dataContext } = {}) =>
    interpolate(template, { ...scope, ...scopeOfACell(__dataContext?.value) });
  const context = { fieldConfig, replaceVariables, theme, timeZone: "utc" };
  const frames = grafana.applyFieldOverrides({ ...context, data, fieldConfigRegistry });
  grafana.cacheFieldDisplayNames(frames);
  if (panel.type !== "stat") {
    return { frames };
  }
  const { reduceOptions } = panel.options;
  return { frames, values: grafana.getFieldDisplayValues({ ...context, data: frames, reduceOptions }) };
}

/** Return a line with nulls where it has no points, so that it breaks there and has no last value. */
function withGaps(frame, { from, to }) {
  return grafana.applyNullInsertThreshold({
    frame,
    refFieldPseudoMin: from * 1000,
    refFieldPseudoMax: to * 1000,
  });
}

/** Return what a link may use of the line or the row that was clicked. */
function scopeOfACell({ frame, field, rowIndex } = {}) {
  const scope = {};
  for (const [label, value] of Object.entries(field?.labels ?? {})) {
    scope[`__field.labels.${label}`] = { value };
  }
  for (const { name, values } of frame?.fields ?? []) {
    scope[`__data.fields.${name}`] = { value: values[rowIndex] };
  }
  return scope;
}
