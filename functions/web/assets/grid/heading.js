// A column's heading: its name, which sorts, its menu, and how it is read.

import { iconButton } from "../ui/controls.js";
import { div, h, icon, span } from "../ui/dom.js";
import { openMenu } from "../ui/overlays.js";
import { describeReading, explainReading } from "../ui/readings.js";
import { asStop } from "./cursor.js";

/** @import {Reading} from "../client/types.js" */
/** @import {MenuItem} from "../ui/overlays.js" */

/** @typedef {{column: string, descending: boolean}} Order */

/**
 * @typedef {object} HeadingActions
 * @property {(order: Order) => void} onSort
 * @property {(column: string) => void} onSwapDates
 * @property {(column: string) => (MenuItem | false)[]} [columnMenu]
 */

/** @typedef {{descending?: boolean, reading?: Reading, isNumeric: boolean, isDayFirst: boolean}} HeadingState */

/** Its buttons outlast a redraw, so that the focus and an open menu do too.
 * @param {string} column @param {HeadingActions} actions
 */
export function heading(column, { onSort, onSwapDates, columnMenu }) {
  /** @type {() => void} */
  const onclick = () => onSort({ column, descending: element.ariaSort === "ascending" });
  const name = span("", column);
  const sort = asStop(
    h("button", { type: "button", class: "sort", title: `Sort by ${column}`, onclick }, name),
  );
  const menu =
    columnMenu &&
    asStop(
      iconButton("more", `Column ${column}`, (anchor) => openMenu(anchor, columnMenu(column))),
    );
  if (menu) menu.ariaHasPopup = "menu";
  const swap = asStop(
    h("button", { type: "button", class: "reading", onclick: () => onSwapDates(column) }),
  );
  const [note, top] = [div("reading"), div("head", sort, menu)];
  const element = h("th", { scope: "col", "aria-label": column }, top);

  /** @param {HeadingState} state */
  function draw({ descending, reading, isNumeric, isDayFirst }) {
    element.className = isNumeric ? "numeric" : "";
    element.ariaSort = descending === undefined ? null : descending ? "descending" : "ascending";
    sort.querySelector(".icon")?.remove();
    if (descending !== undefined) sort.append(icon(descending ? "down" : "up"));
    // Where the dates could be either way round, it is a button that turns them.
    const line = reading && (reading.date_order_assumed || isDayFirst ? swap : note);
    for (const other of [swap, note]) if (other !== line) other.remove();
    if (!line) return;
    line.textContent = describeReading(reading);
    line.title =
      line === swap
        ? `Read the ${reading.date_order_assumed ? "day" : "month"} first`
        : explainReading(reading);
    if (!line.parentElement) element.append(line);
  }
  return { element, draw };
}
