// A dashboard's variables: their options, which are chosen, and how they fill in a text.
import { stringToJsRegex } from "@grafana/data";

const ALL = "$__all";
const ALPHABETICAL = 1;
const HIDDEN = 2;
const NOTHING = { text: "", value: "" };

const FORMATS = {
  raw: ({ value }) => value,
  text: ({ text }) => text,
  percentencode: ({ value }) => encodeURIComponent(value),
  queryparam: ({ value }, name) => `var-${name}=${encodeURIComponent(value)}`,
};

/** Replace each `${name}` or `${name:format}`. `scope` has the chosen option of each name. */
export function interpolate(template, scope) {
  return template.replace(/\$\{([\w.]+)(?::(\w+))?\}/g, (whole, name, format = "raw") =>
    name in scope ? FORMATS[format](scope[name], name) : whole,
  );
}

/** Return the variables by name, and the scope of those that have one value. Each may use earlier ones. */
export async function resolveVariables(dashboard, parameters, prometheus) {
  const variables = {};
  const range = `from=${prometheus.from * 1000}&to=${prometheus.to * 1000}`;
  const scope = {
    datasource: { text: "Prometheus", value: "prometheus" },
    __url_time_range: { value: range },
  };
  for (const definition of dashboard.templating.list.filter(({ type }) => type === "query")) {
    const texts = await prometheus.texts(interpolate(definition.query, scope));
    const options = optionsOf(texts, definition);
    const chosen = choose(options, definition, parameters);
    variables[definition.name] = {
      label: definition.label,
      isHidden: definition.hide === HIDDEN,
      options,
      chosen,
    };
    if (!definition.multi) {
      scope[definition.name] = chosen[0] ?? NOTHING;
    }
  }
  return { variables, scope };
}

/** Return the options that a panel or a row is drawn for. Grafana draws one even when there is none. */
export function repeatsOf(variable) {
  return variable.chosen.length > 0 ? variable.chosen : [{ text: "All", value: "" }];
}

function optionsOf(texts, { regex, sort }) {
  const found = texts.map((text) =>
    regex ? stringToJsRegex(regex).exec(text)?.groups : { text, value: text },
  );
  const options = [];
  for (const { text, value } of found.filter(Boolean)) {
    if (!options.some((option) => option.value === value)) {
      options.push({ text, value });
    }
  }
  return sort === ALPHABETICAL ? options.sort((left, right) => (left.text < right.text ? -1 : 1)) : options;
}

/** Return the chosen options. A value from the address stands even if it is not among them. */
function choose(options, { name, skipUrlSync, current }, parameters) {
  const asked = skipUrlSync ? [] : parameters.getAll(`var-${name}`);
  if (asked.length > 0) {
    return asked.map((value) => options.find((option) => option.value === value) ?? { text: value, value });
  }
  return current?.value === ALL ? options : options.slice(0, 1);
}
