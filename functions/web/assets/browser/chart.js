// Charts. The server summarises the table and draws it, so only a picture is downloaded.

import {
  button,
  emptyState,
  errorState,
  loadingState,
  newestOnly,
  notice,
  plainTable,
} from "../ui/controls.js";
import { div, download, fill, h, span } from "../ui/dom.js";
import { toast } from "../ui/overlays.js";
import { quoted, rounded } from "../ui/values.js";
import { chartControls, chartRequest, kindOf } from "./chart-controls.js";
import { chartImage, coverage, snapshot } from "./chart-picture.js";
import { describe } from "./filter.js";

/** @import {Project} from "../client/project.js" */
/** @import {Aggregate} from "../client/types.js" */
/** @import {ChartSettings, Selection} from "./address.js" */
/** @import {Chart} from "./chart-picture.js" */
/** @import {TableView} from "./scope.js" */

/** The padding around a chart, and a scroll bar. */
const FIGURE_MARGIN = 32;
/** What the words under a chart take. */
const CAPTION_HEIGHT = 120;
/** A picture with many labels scrolls, since shrunk it could not be read. */
const TALLEST_SHRUNK = 600;
const TYPING_PAUSE_MS = 300;
const MAX_MEASURES = 32;
const MAX_OFFERS = 3;

/** @param {Project} project @param {TableView} view @param {ChartSettings} settings @param {(isStep: boolean) => void} onChange */
export function chartPane(project, view, settings, onChange) {
  const { selection } = view;
  const [saving, figure, newest] = [div("chart-saving"), div("chart-figure"), newestOnly()];
  let pause = 0;
  /** What is drawn. Drawing the same again would take a button from under the pointer. */
  let shown = "";
  /** @type {() => Promise<Blob>} */
  let picture;
  let title = "";
  const controls = chartControls(settings, view, (isStep) => {
    onChange(isStep);
    clearTimeout(pause);
    if (isStep) draw();
    else pause = setTimeout(draw, TYPING_PAUSE_MS);
  });

  function draw() {
    controls.draw();
    const [request, { name }] = [chartRequest(settings), kindOf(settings)];
    if (!request) {
      const state = emptyState("chart", name, "Choose the columns to draw.");
      return newest(Promise.resolve(state), showState, showState);
    }
    if (!figure.querySelector("img")) showState(loadingState());
    const width = Math.max(0, figure.offsetWidth - FIGURE_MARGIN);
    const height = Math.max(
      340,
      Math.min(width, 520, innerHeight - figure.getBoundingClientRect().top - CAPTION_HEIGHT),
    );
    const drawn = async () => {
      /** @type {Chart} */
      const chart = await project.call("draw_chart", {
        ...selection,
        ...request,
        width,
        height: Math.round(height),
      });
      const splits =
        chart.averages_repeats && request.series === undefined ? await waysToSplit() : [];
      return { chart, name, splits };
    };
    return newest(drawn(), show, (error) =>
      showState(errorState(error, undefined, "That can’t be charted")),
    );
  }

  /** The columns whose values recur, and so could each have a line. The fewest lines come first. */
  async function waysToSplit() {
    const isGrouping = (/** @type {string} */ name) =>
      ["text", "boolean"].includes(view.reading(name)?.type ?? "");
    const names = view
      .columns()
      .filter((name) => isGrouping(name) && name !== settings.x)
      .slice(0, MAX_MEASURES - 1);
    const measures = /** @type {Aggregate["measures"]} */ ([
      ["count"],
      ...names.map((name) => ["distinct", name]),
    ]);
    // A big table may be too much to count, and its chart is shown all the same.
    const reply = await project.aggregate({ ...selection, measures }).catch(() => undefined);
    const [rows, ...distinct] = reply?.groups[0].values.map(Number) ?? [];
    const ways = distinct
      .map((lines, at) => ({ lines, name: names[at] }))
      .filter(({ lines }) => lines > 1 && lines < rows);
    return ways
      .sort((a, b) => a.lines - b.lines)
      .slice(0, MAX_OFFERS)
      .map(({ name }) => name);
  }

  /** @param {any} state */
  function showState(state) {
    shown = "";
    fill(figure, state);
    fill(saving);
  }

  /** @param {{chart: Chart, name: string, splits: string[]}} drawn */
  function show({ chart, name, splits }) {
    if (JSON.stringify([chart, name, splits]) === shown) return;
    shown = JSON.stringify([chart, name, splits]);
    const image = chartImage(chart, `${name}: ${chart.title}`);
    image.addEventListener("load", () =>
      image.parentElement?.classList.toggle("tall", image.naturalHeight > TALLEST_SHRUNK),
    );
    const [head, ...rows] = chart.figures;
    const figures = rows.map((row) =>
      row.map((text, at) =>
        at > 0 && /^-?\d+\.\d{4,}$/.test(text) ? rounded(Number(text)) : text,
      ),
    );
    const offers = splits.map((column) =>
      button(`A line for each ${column}`, () => controls.set("series", column)),
    );
    const open = figure.querySelector("details")?.open;
    fill(
      figure,
      offers.length > 0 &&
        notice(
          "warn",
          div(
            "spread",
            span("", "This one line averages several rows at each point."),
            div("actions", offers),
          ),
        ),
      div("chart-image", image),
      h(
        "div",
        { class: "hint", role: "status" },
        [...chart.notes, coverage(chart)].map((note) => h("p", {}, note)),
      ),
      h(
        "details",
        { open },
        h("summary", {}, "Show the numbers"),
        plainTable("The chart’s numbers", head, figures),
      ),
    );

    title = chart.title;
    picture = () =>
      snapshot(image, [...chart.notes, coverage(chart), ...origin(project, selection)]);
    if (!saving.firstChild)
      fill(saving, button("Save as PNG", save, { icon: "download" }), button("Copy", copy));
  }

  async function save() {
    download(await picture(), `${title}.png`);
  }

  async function copy() {
    await navigator.clipboard.write([new ClipboardItem({ "image/png": picture() })]);
    toast("Copied the chart");
  }

  return {
    element: div(
      "chart",
      div("chart-controls", div("chart-fields", controls.elements), saving),
      figure,
    ),
    draw,
  };
}

/** @param {Project} project @param {Selection} selection */
function origin(project, { table_name, where, search }) {
  const filters = [
    ...where.map((it) => describe(it)),
    ...(search ? [`matching ${quoted(search)}`] : []),
  ];
  const today = new Date().toLocaleDateString("en-US", { dateStyle: "medium" });
  const table = [`Table ${quoted(table_name)}`, ...filters].join(" · ");
  return [table, `Project ${project.channelId} · ${today}`];
}
