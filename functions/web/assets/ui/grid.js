// A page of rows that sorts and edits in place, by mouse, touch or keyboard.

import { cellOf } from "../client/project.js";
import { iconButton, input, whileBusy } from "./controls.js";
import { div, fill, h, icon, span } from "./dom.js";
import { openMenu } from "./overlays.js";
import { describeReading, explainReading } from "./readings.js";
import { isNumber, parseCell, showValue, toText } from "./values.js";

/** @import {Reading, Readings} from "../client/types.js" */
/** @import {MenuItem} from "./overlays.js" */

/** @typedef {{[column: string]: any}} Line */
/** @typedef {{column: string, descending: boolean}} Order */
/** @typedef {{columns: string[], records: Line[], readings?: Readings, order?: Order, dayFirst?: string[]}} Contents */

/**
 * @typedef {object} Editing
 * @property {(row: Line, column: string, value: any) => Promise<unknown>} setCell
 * @property {(row: Line) => Promise<unknown>} addRow
 * @property {(row: Line) => Promise<unknown>} deleteRow
 * @property {(column: string) => MenuItem[]} [columnMenu]
 */

const STOPS = "[data-stop]";

export class Grid {
  #table;
  #options;
  /** @type {Contents} */
  #contents = { columns: [], records: [] };
  /** @type {HTMLElement | undefined} The row being added, which outlives a redraw. */
  #newRow;
  #editing = false;

  /**
   * @param {object} options
   * @param {string} options.label
   * @param {string} options.key The column that names a row, and cannot be edited.
   * @param {(order: Order) => void} options.onSort
   * @param {(column: string) => void} options.onSwapDates
   * @param {(typed: string) => unknown} [options.parse]
   * @param {Editing} [options.editing] Without it the grid is read-only.
   */
  constructor(options) {
    this.#options = { parse: parseCell, ...options };
    this.#table = h("table", {
      role: "grid",
      class: `keyed-by-${options.key}`,
      "aria-label": options.label,
      "aria-readonly": String(!options.editing),
      onkeydown: (event) => this.#move(event),
      onfocusin: (event) => event.target.matches(STOPS) && this.#rove(event.target),
    });
    this.element = div("grid", this.#table);
  }

  /** New rows wait while a cell is being edited. @param {Contents} contents */
  show(contents) {
    if (JSON.stringify(contents.columns) !== JSON.stringify(this.#contents.columns)) {
      this.#newRow = undefined;
    }
    this.#contents = contents;
    if (!this.#editing) this.#draw();
  }

  /** Opens a row of inputs at the top. It stays open for the next row until Escape. */
  startRow() {
    const { key, parse, editing } = this.#options;
    // The table numbers its own records, but a person chooses a key.
    const boxes = this.#contents.columns.map((column) =>
      column === "id" ? undefined : input({ "aria-label": `New ${column}`, placeholder: column }),
    );
    const first = boxes.find(Boolean);
    const add = async () => {
      const cells = this.#contents.columns.map((column, at) => {
        const typed = boxes[at]?.value;
        return [column, column === key ? typed : parse(typed ?? "")];
      });
      await editing?.addRow(Object.fromEntries(cells));
      for (const box of boxes) if (box) box.value = "";
      first?.focus();
    };
    const cancel = () => {
      this.#newRow = undefined;
      this.#draw();
      this.#currentStop()?.focus();
    };
    const save = iconButton("check", "Save the new row", add);
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key === "Enter" && event.target instanceof HTMLInputElement) save.click();
      if (event.key === "Escape") cancel();
    };
    const cells = boxes.map((box) => h("td", {}, box ?? span("hint", "new")));
    const end = h("td", { class: "row-end" }, save, iconButton("close", "Stop adding", cancel));
    this.#newRow = h("tr", { class: "new-row", onkeydown }, cells, end);
    this.#draw();
    (first ?? save).focus();
  }

  #draw() {
    const { columns, records } = this.#contents;
    const active = /** @type {HTMLElement} */ (document.activeElement);
    const [hadFocus, before] = [this.#table.contains(active), this.#currentStop()];
    const position = this.#stops().indexOf(/** @type {HTMLElement} */ (before));

    const heads = columns.map((column) => this.#head(column));
    const end = h("th", { class: "row-end" }, span("visually-hidden", "Actions"));
    const rows = records.map((record) => this.#row(record));
    const head = h("thead", {}, h("tr", {}, heads, end), this.#newRow);
    fill(this.#table, head, h("tbody", {}, rows));

    const stops = this.#stops();
    const same = stops.find((stop) => stop.dataset.stop === before?.dataset.stop);
    const stop = same ?? stops[position] ?? stops[0];
    if (stop) this.#rove(stop);
    if (hadFocus) (active.isConnected ? active : stop)?.focus({ preventScroll: true });
  }

  /** @param {string} column */
  #head(column) {
    const { order, records, readings = {} } = this.#contents;
    const { key, editing, onSort } = this.#options;
    const sorted = order?.column === column ? order : undefined;
    const onclick = () => onSort({ column, descending: sorted?.descending === false });
    const arrow = sorted && icon(sorted.descending ? "down" : "up");
    const props = { type: "button", class: "sort", title: `Sort by ${column}`, onclick };
    const sort = stopAt(h("button", props, span("", column), arrow), "sort", column);

    const items = column !== key && editing?.columnMenu?.(column);
    const menu =
      items && iconButton("more", `Column ${column}`, (anchor) => openMenu(anchor, items));
    if (menu) stopAt(menu, "menu", column).ariaHasPopup = "menu";
    const reading = cellOf(readings, column);
    const numeric = reading
      ? reading.type === "number"
      : column !== key && records.some((r) => isNumber(cellOf(r, column)));
    const direction = sorted && (sorted.descending ? "descending" : "ascending");
    const cell = { scope: "col", class: numeric && "numeric", "aria-sort": direction };
    return h(
      "th",
      { ...cell, "aria-label": column },
      div("head", sort, menu),
      reading && this.#reading(column, reading),
    );
  }

  /** Where the dates could be either way round, it is a button that turns them.
   * @param {string} column @param {Reading} reading
   */
  #reading(column, reading) {
    const [text, title] = [describeReading(reading), explainReading(reading)];
    if (!reading.date_order_assumed && !this.#contents.dayFirst?.includes(column))
      return h("div", { class: "reading", title }, text);
    const swap = `Read the ${reading.date_order_assumed ? "day" : "month"} first`;
    const onclick = () => this.#options.onSwapDates(column);
    return stopAt(
      h("button", { type: "button", class: "reading", title: swap, onclick }, text),
      "dates",
      column,
    );
  }

  /** @param {Line} record */
  #row(record) {
    const { key, parse, editing } = this.#options;
    const name = record[key];
    const cells = this.#contents.columns.map((column) => {
      if (column === key) return stopAt(h("th", { scope: "row" }, String(name)), name, column);
      const value = cellOf(record, column);
      const shown = showValue(value, parse);
      const title = shown.textContent.length > 30 && shown.textContent;
      const cell = stopAt(h("td", { title }, shown), name, column);
      if (editing) this.#allowEditing(cell, record, column);
      return cell;
    });
    const remove =
      editing && iconButton("trash", `Delete row ${name}`, () => editing.deleteRow(record));
    return h("tr", {}, cells, h("td", { class: "row-end" }, remove && stopAt(remove, name)));
  }

  /** @param {HTMLElement} cell @param {Line} record @param {string} column */
  #allowEditing(cell, record, column) {
    let wasFocused = false;
    cell.addEventListener("pointerdown", () => {
      wasFocused = document.activeElement === cell;
    });
    // A second click or tap edits, so that the first can select or scroll.
    cell.addEventListener("click", () => wasFocused && this.#edit(cell, record, column));
    cell.addEventListener("keydown", (event) => {
      if (event.target !== cell || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === "Enter" || event.key === "F2") this.#edit(cell, record, column);
      else if (event.key.length === 1) this.#edit(cell, record, column, event.key);
      else return;
      event.preventDefault();
    });
  }

  /** @param {HTMLElement} cell @param {Line} record @param {string} column @param {string} [typed] */
  #edit(cell, record, column, typed) {
    if (cell.querySelector("input")) return;
    const { key, parse, editing } = this.#options;
    const before = toText(cellOf(record, column), parse);
    const box = input({ value: typed ?? before, "aria-label": `${column} of row ${record[key]}` });
    let open = true;

    const close = () => {
      open = false;
      if (document.activeElement === box) cell.focus();
      box.remove();
      this.#editing = this.#table.querySelector("tbody input") !== null;
    };
    const save = async () => {
      if (box.value === before) return close();
      // A refused value stays in the box, so that it can be mended.
      box.ariaInvalid = null;
      await editing?.setCell(record, column, parse(box.value)).catch((error) => {
        box.ariaInvalid = "true";
        throw error;
      });
      close();
    };
    const shown = this.#contents;
    const catchUp = () => this.#contents !== shown && !this.#editing && this.#draw();
    const finish = () => open && whileBusy(box, save).then(catchUp);

    box.addEventListener("blur", finish);
    box.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) finish();
      if (event.key !== "Escape") return;
      close();
      catchUp();
    });
    this.#editing = true;
    cell.append(box);
    box.focus();
    box.setSelectionRange(typed ? 1 : 0, box.value.length);
  }

  /** The grid is one stop for Tab, and the arrows move inside it. @param {KeyboardEvent} event */
  #move(event) {
    const from = /** @type {HTMLElement} */ (event.target);
    const [cell, row] = [from.closest("td, th"), from.closest("tr")];
    if (!from.matches(STOPS) || !(cell instanceof HTMLTableCellElement) || !row) return;
    const across = this.#stops(row);
    const down = [...this.#table.rows].flatMap(
      (r) => this.#stops(r.cells[cell.cellIndex])[0] ?? [],
    );
    const level = down.findIndex((stop) => row.contains(stop));
    /** @type {{[key: string]: HTMLElement | undefined}} */
    const targets = {
      ArrowLeft: across[across.indexOf(from) - 1],
      ArrowRight: across[across.indexOf(from) + 1],
      ArrowUp: down[level - 1],
      ArrowDown: down[level + 1],
      Home: across[0],
      End: across.at(-1),
      PageUp: down[0],
      PageDown: down.at(-1),
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    targets[event.key]?.focus();
  }

  /** @param {HTMLElement} [within] */
  #stops(within = this.#table) {
    const inside = /** @type {HTMLElement[]} */ ([...within.querySelectorAll(STOPS)]);
    return within.matches(STOPS) ? [within] : inside;
  }

  /** @returns {HTMLElement | null} */
  #currentStop() {
    return this.#table.querySelector(`${STOPS}[tabindex="0"]`);
  }

  /** @param {HTMLElement} stop */
  #rove(stop) {
    this.#currentStop()?.setAttribute("tabindex", "-1");
    stop.tabIndex = 0;
  }
}

/**
 * Makes an element a stop for the arrow keys, under a name that finds it again after a redraw.
 * @param {HTMLElement} element @param {...unknown} name
 */
function stopAt(element, ...name) {
  element.dataset.stop = JSON.stringify(name);
  element.tabIndex = -1;
  return element;
}
