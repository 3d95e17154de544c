// A column at a glance: its counts, its middle and range, and a small picture of its values.

import { errorState, loadingState } from "../ui/controls.js";
import { div, fill, h } from "../ui/dom.js";
import { openDialog } from "../ui/overlays.js";
import { count, formatNumber, rounded, toText } from "../ui/values.js";
import { chartImage, coverage } from "./chart-picture.js";
import { isNarrowed } from "./scope.js";

/** @import {Project} from "../client/project.js" */
/** @import {Aggregate} from "../client/types.js" */
/** @import {TableView} from "./scope.js" */

const PICTURE_HEIGHT = 240;

/** @param {Project} project @param {TableView} view @param {string} column */
export async function openSummary(project, view, column) {
  const { selection } = view;
  const body = div("stack", loadingState());
  openDialog(column, [body], { size: "medium" });
  const type = view.reading(column)?.type ?? "text";
  const isOrdered = type !== "text" && type !== "boolean";
  const functions = [
    "count",
    "distinct",
    ...(isOrdered ? ["min", "max"] : []),
    ...(type === "number" ? ["mean", "median"] : []),
  ];
  const measures = /** @type {Aggregate["measures"]} */ ([
    ["count"],
    ...functions.map((name) => [name, column]),
  ]);
  const picture = {
    kind: isOrdered ? "histogram" : "bar",
    x: column,
    width: body.offsetWidth,
    height: PICTURE_HEIGHT,
  };
  try {
    const [{ groups }, chart] = await Promise.all([
      project.aggregate({ ...selection, measures }),
      project.call("draw_chart", { ...selection, ...picture }),
    ]);
    const [rows, filled, distinct, least, greatest, mean, median] = /** @type {any[]} */ (
      groups[0].values
    );
    const facts = [
      ["Count", formatNumber(filled)],
      ["Blank", formatNumber(rows - filled)],
      ["Distinct", formatNumber(distinct)],
      mean != null && ["Mean", rounded(Number(mean))],
      median != null && ["Median", formatNumber(median)],
      least != null && [
        "Range",
        [least, greatest]
          .map((it) => (typeof it === "number" ? formatNumber(it) : toText(it)))
          .join(" to "),
      ],
    ].filter((fact) => fact !== false);
    const about =
      isNarrowed(selection) &&
      `Of the ${count(rows, "row")} that the filter shows, out of ${formatNumber(view.counts().all)}.`;
    fill(
      body,
      about && h("p", { class: "hint" }, about),
      h(
        "dl",
        { class: "figures" },
        facts.map(([name, value]) => div("", h("dt", {}, name), h("dd", {}, value))),
      ),
      chart.charted > 0 && [
        div("chart-image", chartImage(chart, chart.title)),
        h("p", { class: "hint" }, coverage(chart)),
      ],
    );
  } catch (error) {
    fill(body, errorState(error));
  }
}
