// Draws annotations on a graph as Grafana's application does: dashed lines, with a tint between two.
import { colorManipulator } from "@grafana/data";
import { useLayoutEffect } from "react";
import { theme } from "./fields.js";

const TINT = 0.1;
const DASH = [5, 5];

function drawMark(plot, { color: name, time, timeEnd }) {
  const { ctx: canvas, bbox: area } = plot;
  const color = theme.visualization.getColorByName(name);
  const start = plot.valToPos(time, "x", true);
  const end = plot.valToPos(timeEnd, "x", true);
  canvas.save();
  canvas.fillStyle = colorManipulator.alpha(color, TINT);
  canvas.fillRect(start, area.top, end - start, area.height);
  canvas.strokeStyle = color;
  canvas.lineWidth = 2;
  canvas.setLineDash(DASH);
  canvas.beginPath();
  for (const x of [start, end]) {
    canvas.moveTo(x, area.top);
    canvas.lineTo(x, area.top + area.height);
  }
  canvas.stroke();
  canvas.restore();
}

export function Marks({ plot, marks }) {
  useLayoutEffect(() => {
    plot.addHook("draw", (drawn) => marks.forEach((mark) => drawMark(drawn, mark)));
  }, [plot, marks]);
  return null;
}
