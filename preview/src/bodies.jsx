// The inside of each kind of panel, drawn by Grafana's own components.
import { dateTime, getDisplayValueAlignmentFactors } from "@grafana/data";
import { BigValue, TimeSeries, VizRepeater } from "@grafana/ui";
import { TableNG } from "@grafana/ui/unstable";
import { theme } from "./fields.js";
import { Marks } from "./marks.jsx";

function Stat({ placed: { panel, values }, width, height }) {
  const { orientation, colorMode, graphMode, justifyMode, textMode, text } = panel.options;
  const renderValue = ({ value, ...room }) => (
    <BigValue
      value={value.display}
      theme={theme}
      {...{ colorMode, graphMode, justifyMode, textMode, text }}
      {...room}
    />
  );
  return (
    <VizRepeater
      {...{ width, height, orientation, renderValue }}
      source={values}
      getValues={() => values}
      getAlignmentFactors={getDisplayValueAlignmentFactors}
      renderCounter={0}
      itemSpacing={3}
      autoGrid
    />
  );
}

function Table({ placed: { panel, frames }, width, height }) {
  const { showHeader, cellHeight } = panel.options;
  return (
    <div style={{ width, height }}>
      <TableNG data={frames[0]} noHeader={!showHeader} {...{ width, height, cellHeight }} />
    </div>
  );
}

function Graph({ placed: { panel, frames }, view, width, height }) {
  const range = { from: dateTime(view.from), to: dateTime(view.to) };
  return (
    <TimeSeries
      {...{ frames, width, height }}
      structureRev={1}
      timeRange={{ ...range, raw: range }}
      timeZone="utc"
      legend={panel.options.legend}
      options={panel.options}
    >
      {(plot) => <Marks plot={plot} marks={view.marks} />}
    </TimeSeries>
  );
}

function Empty({ placed: { panel }, width, height }) {
  const style = {
    display: "grid",
    placeItems: "center",
    textAlign: "center",
    color: theme.colors.text.secondary,
  };
  return <div style={{ ...style, width, height, fontSize: 18 }}>{panel.fieldConfig.defaults.noValue}</div>;
}

const BODIES = { stat: Stat, table: Table, timeseries: Graph };

export function Body(props) {
  const { panel, frames } = props.placed;
  const isEmpty = frames.length === 0 && panel.type !== "stat";
  const Chosen = isEmpty ? Empty : BODIES[panel.type];
  return <Chosen {...props} />;
}
