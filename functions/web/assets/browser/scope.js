// Under a filter, an action takes the rows that are shown or all of them, and says which.

import { eitherOr } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { count, formatNumber } from "../ui/values.js";

/** @import {Selection} from "./address.js" */

/**
 * What a table's dialogs know of it.
 * @typedef {object} TableView
 * @property {Selection} selection
 * @property {() => {shown: number, all: number}} counts
 * @property {() => string[]} columns Without `id`.
 * @property {(column: string) => import("../client/types.js").Reading | undefined} reading
 * @property {() => Promise<void>} refresh
 */

/** @param {Selection} selection */
export const isNarrowed = ({ search, where }) => search.trim() !== "" || where.length > 0;

/** "all 344 rows, not only the 168 that are shown". @param {TableView} view */
export function allRows({ selection, counts }) {
  const { shown, all } = counts();
  const others = isNarrowed(selection)
    ? `, not only the ${formatNumber(shown)} that the filter shows`
    : "";
  return `${all === 1 ? "its" : "all"} ${count(all, "row")}${others}`;
}

/** With no filter there is nothing to choose, and no element. @param {TableView} view */
export function scopeChoice({ selection, counts }) {
  const { shown, all } = counts();
  const { labels, isFirst } = eitherOr("scope", [
    `The ${count(shown, "row")} that the filter shows`,
    `All ${count(all, "row")}`,
  ]);
  return {
    element:
      isNarrowed(selection) &&
      h(
        "fieldset",
        { class: "scope" },
        h("legend", { class: "field-label" }, "Which rows"),
        labels,
      ),
    /** @returns {Selection} */
    chosen: () => (isFirst() ? selection : { ...selection, where: [], search: "" }),
  };
}
