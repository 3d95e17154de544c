// A column's values with their counts, to tick.

import { stringify } from "../client/json.js";
import {
  button,
  checkbox,
  errorState,
  loadingState,
  newestOnly,
  searchBox,
} from "../ui/controls.js";
import { div, fill, h, span } from "../ui/dom.js";
import { count, formatNumber, toText } from "../ui/values.js";

/** @import {Project} from "../client/project.js" */
/** @import {Cell, Values} from "../client/types.js" */
/** @import {Selection} from "./address.js" */

/** @param {Project} project @param {Selection} selection @param {string} column_name @param {Cell[]} chosen */
export function valueList(project, selection, column_name, chosen) {
  const ticked = new Map(chosen.map((value) => [stringify(value), value]));
  const [list, newest] = [div("value-list", loadingState()), newestOnly()];
  /** @type {Values} */
  let listed = { values: [], total: 0 };

  /** @param {Cell} value @param {boolean} isTicked */
  function tick(value, isTicked) {
    if (isTicked) ticked.set(stringify(value), value);
    else ticked.delete(stringify(value));
  }

  function show(reply = listed) {
    listed = reply;
    const boxes = listed.values.map(({ value, count }) =>
      div(
        "spread",
        checkbox(toText(value), ticked.has(stringify(value)), (isTicked) => tick(value, isTicked)),
        span("hint", formatNumber(count)),
      ),
    );
    const rest = listed.total - boxes.length;
    const note =
      listed.total === 0
        ? "No values."
        : rest > 0 && `Search to find ${count(rest, "rarer value")}.`;
    fill(list, boxes, note && h("p", { class: "hint" }, note));
  }

  function load(text = "") {
    const where = [
      ...selection.where,
      ...(text.trim() ? [[column_name, "contains", text.trim()]] : []),
    ];
    newest(project.call("list_values", { ...selection, where, column_name }), show, (error) =>
      fill(list, errorState(error)),
    );
  }

  /** @param {boolean} isTicked */
  const tickAll = (isTicked) => () => {
    for (const { value } of listed.values) tick(value, isTicked);
    show();
  };
  load();
  const tools = div(
    "spread",
    searchBox("Search values", load),
    div(
      "actions",
      button("All", tickAll(true), { kind: "quiet" }),
      button("None", tickAll(false), { kind: "quiet" }),
    ),
  );
  return {
    element: h("div", { class: "stack", role: "group", "aria-label": "Values" }, tools, list),
    ticked: () => [...ticked.values()],
  };
}
