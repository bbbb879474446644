// Where each panel goes, once rows are collapsed or opened and repeats are made. Sizes are in grid cells.
import { repeatsOf } from "./variables.js";

export const COLUMNS = 24;
const DEFAULT_PER_ROW = 4;

/**
 * Return each row and panel that is on the page, as `{ panel, scope, row, box }`.
 * A collapsed row's panels are left out, unless `opensRows` stands for a click on each.
 */
export function layOut(dashboard, variables, scope, opensRows) {
  const grid = new Grid();
  const placed = [];
  for (const { row, panels } of sectionsOf(dashboard)) {
    const isOpen = opensRows || !row?.collapsed;
    for (const rowScope of scopesOf(row, variables, scope)) {
      if (row) {
        const box = grid.drop({ x: 0, w: COLUMNS, h: 1 });
        placed.push({ panel: { ...row, collapsed: !isOpen }, scope: rowScope, box });
      }
      for (const panel of isOpen ? panels : []) {
        const scopes = scopesOf(panel, variables, rowScope);
        const boxes = boxesOf(panel, scopes.length, grid);
        placed.push(...boxes.map((box, index) => ({ panel, scope: scopes[index], row, box })));
      }
    }
  }
  return placed;
}

/** Return each row with its panels: those that it holds if it is collapsed, or else those after it. */
function sectionsOf(dashboard) {
  const sections = [{ panels: [] }];
  for (const panel of inReadingOrder(dashboard.panels)) {
    if (panel.type === "row") {
      sections.push({ row: panel, panels: panel.collapsed ? inReadingOrder(panel.panels) : [] });
    } else {
      sections.at(-1).panels.push(panel);
    }
  }
  return sections;
}

function inReadingOrder(panels) {
  return [...panels].sort(({ gridPos: left }, { gridPos: right }) => left.y - right.y || left.x - right.x);
}

function scopesOf(panel, variables, scope) {
  if (!panel?.repeat) {
    return [scope];
  }
  return repeatsOf(variables[panel.repeat]).map((option) => ({ ...scope, [panel.repeat]: option }));
}

/** Return the boxes of a panel's copies. Side by side, they share the whole width, whatever its own is. */
function boxesOf(panel, copies, grid) {
  const isSideBySide = panel.repeat && panel.repeatDirection === "h";
  const { x, w, h } = isSideBySide ? { ...panel.gridPos, x: 0, w: COLUMNS } : panel.gridPos;
  const perRow = isSideBySide ? Math.min(copies, panel.maxPerRow ?? DEFAULT_PER_ROW) : 1;
  const { y } = grid.drop({ x, w, h: h * Math.ceil(copies / perRow) });
  return Array.from({ length: copies }, (_, index) => ({
    x: x + (index % perRow) * (w / perRow),
    y: y + Math.floor(index / perRow) * h,
    w: w / perRow,
    h,
  }));
}

/** Grafana's grid leaves no gaps: each box rises until it meets another. */
class Grid {
  #bottoms = new Array(COLUMNS).fill(0);

  drop({ x, w, h }) {
    const y = Math.max(...this.#bottoms.slice(x, x + w));
    this.#bottoms.fill(y + h, x, x + w);
    return { x, y, w, h };
  }
}
