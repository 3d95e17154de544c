// How a table is being looked at, kept in the address so that reload, Back and a link all work.

import { parseExact, stringify } from "../client/json.js";
import { toast } from "../ui/overlays.js";
import { currentPlace, linkTo } from "../ui/shell.js";

/** @import {Condition} from "../client/types.js" */
/** @import {Order} from "../grid/heading.js" */
/** @import {Place} from "../ui/shell.js" */

/** @typedef {{table_name: string, search: string, where: Condition[], day_first: string[]}} Selection */
/** @typedef {"rows" | "chart" | "json"} Pane */
/** @typedef {{[setting in typeof CHART_SETTINGS[number]]?: string}} ChartSettings */
/** @typedef {{selection: Selection, order?: Order, pane: Pane, chart: ChartSettings}} ViewState */

const CHART_COLUMNS = /** @type {const} */ (["x", "y", "series"]);
const CHART_SETTINGS = /** @type {const} */ ([
  ...CHART_COLUMNS,
  "kind",
  "measure",
  "bucket_size",
  "trend",
  "percent",
  "title",
  "x_title",
  "y_title",
]);

/** @param {string | undefined} json @param {(item: any) => boolean} isItem @returns {any[]} */
function list(json, isItem) {
  try {
    const items = parseExact(json ?? "[]");
    if (items.every(isItem)) return items;
  } catch {}
  toast("This link’s filters are damaged, so they were left out. Was it cut short?", { bad: true });
  return [];
}

/** @param {string} table_name @param {Place} place @returns {ViewState} */
export function readState(table_name, place) {
  const where = list(place.where, (it) => Array.isArray(it) && it.length === 3);
  const day_first = list(place.day_first, (it) => typeof it === "string");
  return {
    selection: { table_name, search: place.search ?? "", where, day_first },
    order: "sort" in place ? { column: place.sort, descending: "descending" in place } : undefined,
    pane: place.view === "chart" || place.view === "json" ? place.view : "rows",
    chart: Object.fromEntries(
      CHART_SETTINGS.filter((it) => it in place).map((it) => [it, place[it]]),
    ),
  };
}

/** @param {ViewState} state @param {boolean} isStep Whether Back returns to the state before. */
export function writeState(
  { selection: { table_name, search, where, day_first }, order, pane, chart },
  isStep,
) {
  const all = {
    table: table_name,
    search: search || undefined,
    where: where.length > 0 ? stringify(where) : undefined,
    day_first: day_first.length > 0 ? stringify(day_first) : undefined,
    sort: order?.column,
    descending: order?.descending ? "" : undefined,
    view: pane === "rows" ? undefined : pane,
    ...chart,
  };
  const link = linkTo(
    /** @type {Place} */ (
      Object.fromEntries(Object.entries(all).filter(([, it]) => it !== undefined))
    ),
  );
  if (link !== linkTo(currentPlace()))
    history[isStep ? "pushState" : "replaceState"](null, "", link);
}

/**
 * Follows a column that was renamed, by anyone, and forgets those that have gone.
 * @param {ViewState} state @param {string[]} before @param {string[]} now
 * @returns {string[]} The columns whose filters were dropped.
 */
export function followColumns(state, before, now) {
  const differing = before.filter((column, at) => column !== now[at]);
  const renamed = before.length === now.length && differing.length === 1 ? differing[0] : undefined;
  const follow = (/** @type {string} */ column) =>
    column === renamed ? [now[before.indexOf(column)]] : now.includes(column) ? [column] : [];
  const { selection, order, chart } = state;
  const dropped = selection.where
    .map(([column]) => column)
    .filter((column) => follow(column).length === 0);
  selection.where = selection.where.flatMap(([column, ...test]) =>
    follow(column).map((it) => /** @type {Condition} */ ([it, ...test])),
  );
  selection.day_first = selection.day_first.flatMap(follow);
  state.order = order && follow(order.column).map((column) => ({ ...order, column }))[0];
  for (const axis of CHART_COLUMNS) chart[axis] &&= follow(chart[axis])[0];
  return dropped;
}
