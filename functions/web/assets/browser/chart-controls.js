// The form that chooses a chart.

import { checkbox, field, input, select } from "../ui/controls.js";
import { div, fill, h } from "../ui/dom.js";

/** @import {ChartSettings} from "./address.js" */
/** @import {TableView} from "./scope.js" */

/** @typedef {{label: string, numeric?: boolean, none?: string}} Axis `none` makes it optional. */
/** @typedef {{name: string, x: Axis, y?: Axis, series?: Axis}} Kind */

const series = { label: "Colour by", none: "Nothing" };

/** @type {{[kind: string]: Kind}} */
const KINDS = {
  bar: { name: "Bar chart", x: { label: "Values" }, series },
  histogram: { name: "Histogram", x: { label: "Values", numeric: true }, series },
  box: {
    name: "Box plot",
    y: { label: "Values", numeric: true },
    x: { label: "For each", none: "All rows together" },
    series,
  },
  scatter: {
    name: "Scatter plot",
    x: { label: "X values", numeric: true },
    y: { label: "Y values", numeric: true },
    series,
  },
  line: {
    name: "Line chart",
    x: { label: "X values" },
    y: { label: "Y values", numeric: true },
    series: { ...series, label: "A line for each" },
  },
  cross_tab: { name: "Cross tab", x: { label: "X values" }, y: { label: "Y values" } },
};
/** @type {Kind} */
const MEASURED_BARS = {
  ...KINDS.bar,
  y: { label: "Values", numeric: true },
  x: { label: "For each" },
};
const AXES = /** @type {const} */ (["x", "y", "series"]);

/** @param {ChartSettings} settings */
const kindName = ({ kind = "" }) => (Object.hasOwn(KINDS, kind) ? kind : "bar");

/** @param {ChartSettings} settings */
export const kindOf = (settings) =>
  kindName(settings) === "bar" && settings.measure ? MEASURED_BARS : KINDS[kindName(settings)];

/** What `draw_chart` is to be sent, unless a column is still to be chosen. @param {ChartSettings} settings */
export function chartRequest(settings) {
  const [kind, axes, { title, x_title, y_title }] = [
    kindName(settings),
    kindOf(settings),
    settings,
  ];
  if (AXES.some((axis) => axes[axis] && !axes[axis].none && settings[axis] === undefined))
    return undefined;
  const [x, y, series] = AXES.map((axis) => axes[axis] && settings[axis]);
  /** @type {{[kind: string]: object}} */
  const own = {
    bar: { measure: settings.measure },
    histogram: { bucket_size: settings.bucket_size && Number(settings.bucket_size) },
    box: x === undefined ? { x: y, y: undefined } : {},
    scatter: { trend: settings.trend !== undefined },
    cross_tab: { totals: true, percent: settings.percent },
  };
  return { kind, x, y, series, title, x_title, y_title, ...own[kind] };
}

/**
 * @param {ChartSettings} settings It is changed in place. @param {TableView} view
 * @param {(isStep: boolean) => void} onChange Typing is no step for Back.
 */
export function chartControls(settings, view, onChange) {
  /** @param {keyof ChartSettings} name @param {string | undefined} value */
  function set(name, value, isStep = true) {
    settings[name] = value;
    onChange(isStep);
  }
  /** @param {keyof ChartSettings} name @param {[string, string][]} options */
  const menu = (name, options) =>
    select(options, settings[name], {
      onchange: ({ target }) => set(name, target.value || undefined),
    });
  /** @param {keyof ChartSettings} name @param {import("../ui/dom.js").Props} [props] */
  const box = (name, props) =>
    input({
      value: settings[name],
      placeholder: "Automatic",
      oninput: ({ target }) => set(name, target.value || undefined, false),
      ...props,
    });

  const columns = AXES.map((axis) => {
    const control = select([], "", {
      onchange: () => set(axis, control.selectedIndex > 0 ? control.value : undefined),
    });
    return { axis, control, element: field("", control), offered: "" };
  });
  const only = {
    bar: field(
      "Bar height",
      menu("measure", [
        ["", "Count of rows"],
        ["sum", "Sum"],
        ["mean", "Mean"],
        ["median", "Median"],
      ]),
    ),
    histogram: field("Bucket size", box("bucket_size", { type: "number", min: 0, step: "any" })),
    scatter: checkbox("Trend line", settings.trend !== undefined, (isOn) =>
      set("trend", isOn ? "" : undefined),
    ),
    cross_tab: field(
      "Percentages",
      menu("percent", [
        ["", "None"],
        ["row", "Of each row"],
        ["column", "Of each column"],
        ["all", "Of the total"],
      ]),
    ),
  };
  const names = h(
    "details",
    { open: Boolean(settings.x_title || settings.y_title) },
    h("summary", {}, "Name the axes"),
    div("stack", field("X axis", box("x_title")), field("Y axis", box("y_title"))),
  );
  const kinds = Object.entries(KINDS).map(
    ([key, { name }]) => /** @type {[string, string]} */ ([key, name]),
  );
  const { bar, ...others } = only;
  const elements = [
    field("Chart type", menu("kind", kinds)),
    bar,
    ...columns.map((it) => it.element),
    ...Object.values(others),
    field("Title", box("title")),
    names,
  ];

  function draw() {
    for (const [kind, element] of Object.entries(only))
      element.hidden = kind !== kindName(settings);
    for (const column of columns) {
      const axis = kindOf(settings)[column.axis];
      const all = ["id", ...view.columns()];
      // An open menu would close if it were filled again.
      const offered = JSON.stringify([axis, all, settings[column.axis]]);
      column.element.hidden = !axis;
      if (!axis || offered === column.offered) continue;
      column.offered = offered;
      fill(/** @type {Element} */ (column.element.querySelector(".field-label")), axis.label);
      const options = (/** @type {string[]} */ names) =>
        names.map((name) =>
          h("option", { value: name, selected: name === settings[column.axis] }, name),
        );
      // Dates, times and text can be placed on an axis too, so they are offered further down.
      const numeric = all.filter((name) => name === "id" || view.reading(name)?.type === "number");
      const grouped = [
        h("optgroup", { label: "Numbers" }, options(numeric)),
        h(
          "optgroup",
          { label: "Other columns" },
          options(all.filter((name) => !numeric.includes(name))),
        ),
      ];
      fill(
        column.control,
        h("option", {}, axis.none ?? "Choose a column"),
        axis.numeric ? grouped : options(all),
      );
    }
  }
  return { elements, draw, set };
}
