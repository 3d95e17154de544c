// A column's values, each beside what it is to become. Those that differ only in case, accents or
// spaces start out as their most common spelling.

import { errorState, input, loadingState, newestOnly, plainTable } from "../ui/controls.js";
import { div, fill, h } from "../ui/dom.js";
import { count, fold, formatNumber, parseCell, showValue, toText } from "../ui/values.js";

/** @import {Project} from "../client/project.js" */
/** @import {Values} from "../client/types.js" */

/** @param {unknown} value */
const tidied = (value) =>
  typeof value === "string" ? value.trim().replace(/[ \u00a0]+/g, " ") : value;

/** @param {Project} project @param {string} table_name */
export function spellingsEditor(project, table_name) {
  const [element, newest] = [div("stack spellings"), newestOnly()];
  /** @type {{value: unknown, box: HTMLInputElement}[] | undefined} */
  let entries;

  /** @param {Values} reply */
  function show({ values, total }) {
    const alike = [...Map.groupBy(values, ({ value }) => fold(String(tidied(value)))).values()];
    const rows = alike.flatMap((group) => {
      const usual = toText(tidied(group.toSorted((a, b) => b.count - a.count)[0].value));
      return group.map((it) => ({
        ...it,
        box: input({
          value: usual,
          list: "spellings",
          "aria-label": `${toText(it.value)} becomes`,
        }),
      }));
    });
    entries = rows;
    const lines = rows.map(({ value, count, box }) => [showValue(value), formatNumber(count), box]);
    const options = [...new Set(rows.map(({ box }) => box.value))].map((value) =>
      h("option", { value }),
    );
    const rest =
      values.length < total ? ` These are the most common of ${count(total, "value")}.` : "";
    fill(
      element,
      h("p", { class: "hint" }, `Give the same name to the values that mean the same.${rest}`),
      plainTable("Spellings", ["Value", "Rows", "Becomes"], lines),
      h("datalist", { id: "spellings" }, options),
    );
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  return {
    element,
    /** @param {string} column_name */
    load(column_name) {
      entries = undefined;
      fill(element, loadingState());
      newest(project.call("list_values", { table_name, column_name }), show, (error) =>
        fill(element, errorState(error)),
      );
    },
    groups: () =>
      entries
        ?.filter(({ value, box }) => box.value !== toText(value))
        .map(({ value, box }) => ({ values: [value], into: parseCell(box.value) ?? null })),
  };
}
