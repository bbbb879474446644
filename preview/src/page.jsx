// The page around the panels. A browser draws a view on it by calling `draw(request)`.
import "@fontsource/inter/latin-400.css";
import "@fontsource/inter/latin-500.css";
import { EventBusSrv, ThemeContext } from "@grafana/data";
import { GlobalStyles, PanelChrome, PanelContextProvider } from "@grafana/ui";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { Body } from "./bodies.jsx";
import { theme } from "./fields.js";
import { COLUMNS } from "./layout.js";
import { viewOf } from "./view.js";

// These are Grafana's sizes, in pixels. The header stands for its top bar and its variables.
const HEADER = 130;
const MARGIN = 16;
const CELL_HEIGHT = 30;
const GAP = 8;
// Graphs and tables draw themselves over a few frames, after they have been measured.
const FRAMES_TO_SETTLE = 10;

function inPixels({ x, y, w, h }) {
  const column = (window.innerWidth - 2 * MARGIN + GAP) / COLUMNS;
  const row = CELL_HEIGHT + GAP;
  return { left: MARGIN + x * column, top: HEADER + y * row, width: w * column - GAP, height: h * row - GAP };
}

function Header({ view }) {
  const pickers = Object.values(view.variables).filter(({ isHidden }) => !isHidden);
  const words = [
    ...pickers.map(({ label, chosen }) => `${label}: ${chosen.map(({ text }) => text).join(" + ")}`),
    ...view.links.map(({ title }) => title),
  ];
  const boxed = { padding: "5px 12px", marginRight: GAP, border: `1px solid ${theme.colors.border.medium}` };
  return (
    <header style={{ padding: MARGIN }}>
      <h3 style={{ margin: "8px 0 28px" }}>{view.title}</h3>
      {words.map((text) => (
        <span key={text} style={boxed}>
          {text}
        </span>
      ))}
    </header>
  );
}

function Row({ placed: { panel, title } }) {
  return <h5 style={{ lineHeight: `${CELL_HEIGHT}px` }}>{`${panel.collapsed ? "▸" : "▾"} ${title}`}</h5>;
}

function Panel({ placed, view }) {
  const { width, height } = inPixels(placed.box);
  const padding = placed.panel.type === "timeseries" ? "md" : "none";
  return (
    <PanelChrome title={placed.title} hoverHeader={!placed.title} {...{ width, height, padding }}>
      {(innerWidth, innerHeight) => <Body {...{ placed, view }} width={innerWidth} height={innerHeight} />}
    </PanelChrome>
  );
}

function Page({ view }) {
  return (
    <ThemeContext.Provider value={theme}>
      <GlobalStyles />
      <Header view={view} />
      <PanelContextProvider value={{ eventBus: new EventBusSrv(), eventsScope: "preview" }}>
        {view.panels.map((placed, index) => (
          <div key={index} style={{ position: "absolute", ...inPixels(placed.box) }}>
            {placed.panel.type === "row" ? <Row placed={placed} /> : <Panel {...{ placed, view }} />}
          </div>
        ))}
      </PanelContextProvider>
    </ThemeContext.Provider>
  );
}

const root = createRoot(document.body.appendChild(document.createElement("div")));

/** Draw a view, and return the height that would show all of it. */
window.draw = async (request) => {
  const view = await viewOf(request);
  // Grafana also declares Inter, in files that its libraries lack.
  await Promise.allSettled(["400", "500"].map((weight) => document.fonts.load(`${weight} 14px Inter`)));
  flushSync(() => root.render(<Page key={performance.now()} view={view} />));
  for (let frame = 0; frame < FRAMES_TO_SETTLE; frame++) {
    await new Promise(requestAnimationFrame);
  }
  const boxes = view.panels.map(({ box }) => inPixels(box));
  return Math.max(...boxes.map(({ top, height }) => top + height)) + MARGIN;
};
