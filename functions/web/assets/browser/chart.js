// Charts. The server summarises the table and draws it, so only a picture is downloaded.

import { cellOf } from "../client/project.js";
import {
  button,
  emptyState,
  errorState,
  field,
  input,
  loadingState,
  newestOnly,
  plainTable,
  select,
} from "../ui/controls.js";
import { div, download, fill, h } from "../ui/dom.js";
import { toast } from "../ui/overlays.js";
import { count, formatNumber, quoted } from "../ui/values.js";
import { describe } from "./filter.js";

/** @import {Project} from "../client/project.js" */
/** @import {Lines} from "../ui/rows.js" */
/** @import {Selection} from "./table.js" */

/**
 * @typedef {object} Chart
 * @property {string} svg
 * @property {string} title
 * @property {number} charted
 * @property {{blank: number, not_a_number: number, beyond_limit: number}} left_out
 * @property {string[][]} figures What is drawn, as a table whose first row is its header.
 */

/** @typedef {{label: string, numeric?: boolean}} Axis */

/** The padding around a chart, and a scroll bar. */
const FIGURE_MARGIN = 32;

/** @type {{[kind: string]: {name: string, x: Axis, y?: Axis}}} */
const KINDS = {
  bar: { name: "Bar chart", x: { label: "Values" } },
  histogram: { name: "Histogram", x: { label: "Values", numeric: true } },
  scatter: {
    name: "Scatter plot",
    x: { label: "X values", numeric: true },
    y: { label: "Y values", numeric: true },
  },
  line: { name: "Line chart", x: { label: "X values" }, y: { label: "Y values", numeric: true } },
  cross_tab: { name: "Cross tab", x: { label: "X values" }, y: { label: "Y values" } },
};

/** @param {Project} project @param {Selection} selection */
export function chartPane(project, selection) {
  const kinds = Object.entries(KINDS).map(([key, { name }]) => pair(key, name));
  const kind = select(kinds, "bar", { onchange: update });
  const [x, y] = [select([], "", { onchange: update }), select([], "", { onchange: update })];
  const bucket = input({ type: "number", min: 0, step: "any", placeholder: "Automatic" });
  bucket.addEventListener("change", update);
  const fields = { x: field("", x), y: field("", y), bucket: field("Bucket size", bucket) };
  const saving = div("chart-saving");
  const figure = div("chart-figure");
  const newest = newestOnly();
  /** @type {Lines | undefined} */
  let sample;
  let offered = "";

  function update() {
    if (!sample) return;
    const axes = KINDS[kind.value];
    const choices = JSON.stringify([kind.value, sample.columns]);
    if (choices !== offered) {
      offerColumns(fields.x, x, axes.x, sample);
      offerColumns(fields.y, y, axes.y, sample);
      fields.bucket.hidden = kind.value !== "histogram";
      offered = choices;
    }
    const chosen = (/** @type {HTMLSelectElement} */ menu) => menu.selectedIndex > 0;
    if (!chosen(x) || (axes.y && !chosen(y))) {
      const text = `Choose ${axes.y ? "two columns" : "a column"} to draw.`;
      return newest(Promise.resolve(emptyState("chart", axes.name, text)), showState, showState);
    }
    const bucket_size = !fields.bucket.hidden && bucket.value ? bucket.valueAsNumber : undefined;
    const options = { kind: kind.value, x: x.value, y: axes.y && y.value, bucket_size };
    if (!figure.querySelector("img")) showState(loadingState());
    const width = Math.max(0, figure.offsetWidth - FIGURE_MARGIN);
    return newest(project.call("draw_chart", { ...selection, ...options, width }), show, (error) =>
      showState(errorState(error, undefined, "That can’t be charted")),
    );
  }

  /** @param {any} state */
  function showState(state) {
    fill(figure, state);
    fill(saving);
  }

  /** @param {Chart} chart */
  function show(chart) {
    // As an image, an SVG can run no script and load nothing.
    const src = `data:image/svg+xml,${encodeURIComponent(chart.svg)}`;
    const image = h("img", { src, alt: `${KINDS[kind.value].name}: ${chart.title}` });
    const [head, ...rows] = chart.figures;
    const open = figure.querySelector("details")?.open;
    const numbers = plainTable("The chart’s numbers", head, rows);
    fill(
      figure,
      div("chart-image", image),
      h("p", { class: "hint", role: "status" }, coverage(chart)),
      h("details", { open }, h("summary", {}, "Show the numbers"), numbers),
    );

    const picture = () => snapshot(image, [coverage(chart), ...origin(project, selection)]);
    const save = async () => download(await picture(), `${chart.title}.png`);
    const copy = async () => {
      await navigator.clipboard.write([new ClipboardItem({ "image/png": picture() })]);
      toast("Copied the chart");
    };
    fill(
      saving,
      button("Save as PNG", save, { icon: "download" }),
      button("Copy", copy, { icon: "copy" }),
    );
  }

  const controls = div("chart-controls", field("Chart type", kind), Object.values(fields), saving);
  return {
    element: div("chart", controls, figure),
    /** @param {Lines} page Says what columns there are, and which of them hold numbers. */
    draw(page) {
      sample = page;
      update();
    },
  };
}

/** @param {string} value @param {string} text @returns {[string, string]} */
const pair = (value, text) => [value, text];

/**
 * Dates and times can be placed on an axis too, so other columns are still offered, further down.
 * @param {HTMLElement} wrapper @param {HTMLSelectElement} menu @param {Axis | undefined} axis
 * @param {Lines} sample
 */
function offerColumns(wrapper, menu, axis, { columns, readings = {} }) {
  wrapper.hidden = !axis;
  if (!axis) return;
  fill(/** @type {Element} */ (wrapper.querySelector(".field-label")), axis.label);
  const chosen = menu.selectedIndex > 0 ? menu.value : undefined;
  /** @param {string[]} names */
  const options = (names) =>
    names.map((name) => h("option", { value: name, selected: name === chosen }, name));
  const numeric = columns.filter(
    (name) => name === "id" || cellOf(readings, name)?.type === "number",
  );
  const others = columns.filter((name) => !numeric.includes(name));
  const grouped = [
    h("optgroup", { label: "Numbers" }, options(numeric)),
    h("optgroup", { label: "Other columns" }, options(others)),
  ];
  fill(menu, h("option", {}, "Choose a column"), axis.numeric ? grouped : options(columns));
}

/** @param {Chart} chart */
function coverage({ charted, left_out }) {
  const reasons = [
    left_out.blank && `${formatNumber(left_out.blank)} blank`,
    left_out.not_a_number && `${formatNumber(left_out.not_a_number)} without a number or date`,
    left_out.beyond_limit && `${formatNumber(left_out.beyond_limit)} with rarer values`,
  ].filter(Boolean);
  const left = reasons.length > 0 ? `Left out: ${reasons.join(", ")}.` : "None left out.";
  return `${count(charted, "row")} charted. ${left}`;
}

/** @param {Project} project @param {Selection} selection */
function origin(project, { table_name, where, search }) {
  const filters = [...where.map(describe), ...(search ? [`matching ${quoted(search)}`] : [])];
  const today = new Date().toLocaleDateString("en-US", { dateStyle: "medium" });
  const table = [`Table ${quoted(table_name)}`, ...filters].join(" · ");
  return [table, `Project ${project.channelId} · ${today}`];
}

/** The chart over its captions, at twice the size so that it stays sharp in a slide.
 * @param {HTMLImageElement} image @param {string[]} captions @returns {Promise<Blob>}
 */
async function snapshot(image, captions) {
  await image.decode();
  const [width, height, margin, line] = [image.naturalWidth, image.naturalHeight, 20, 18];
  const canvas = new OffscreenCanvas(2 * width, 2 * (height + margin + line * captions.length));
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(2, 2);
  pen.drawImage(image, 0, 0, width, height);
  pen.fillStyle = "#5b6275";
  pen.font = "12px sans-serif";
  for (const [at, caption] of captions.entries()) {
    pen.fillText(caption, margin, height + line * (at + 1), width - 2 * margin);
  }
  return canvas.convertToBlob();
}
