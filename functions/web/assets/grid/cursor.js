// Where the keyboard is in a grid, and the range that is selected from there.

const STOPS = "[data-stop]";
const CELLS = "tbody :is(td, th)[data-stop]";

/** @typedef {{top: number, bottom: number, left: number, right: number}} Range Both ends count. */

/** Makes an element a stop for the arrow keys. @template {HTMLElement} T @param {T} element */
export function asStop(element) {
  element.dataset.stop = "";
  element.tabIndex = -1;
  return element;
}

/** @param {EventTarget | null} target @returns {target is HTMLTableCellElement} */
export const isCell = (target) => target instanceof Element && target.matches(CELLS);

/** @param {HTMLTableCellElement} cell */
export const rowOf = (cell) =>
  /** @type {HTMLTableRowElement} */ (cell.parentElement).sectionRowIndex;

export class Cursor {
  /** @type {HTMLElement | undefined} The grid's one stop for Tab. */
  stop;
  /** @type {HTMLTableCellElement | undefined} The range's other corner. */
  #corner;
  /** @type {number | undefined} The column where a run of Tabs began, to which Enter returns. */
  #margin;
  /** After Escape, Tab leaves the grid. */
  #letsTabOut = false;
  #table;
  #onRange;

  /** @param {HTMLTableElement} table @param {() => void} onRange */
  constructor(table, onRange) {
    this.#table = table;
    this.#onRange = onRange;
    table.addEventListener("keydown", (event) => this.#onKey(event));
    table.addEventListener("focusin", ({ target }) => {
      if (target instanceof HTMLElement && target.matches(STOPS) && target !== this.stop)
        this.#rove(target);
    });
    table.addEventListener("mousedown", (event) => {
      const cell = cellAt(event);
      this.#margin = undefined;
      if (!cell) return;
      // The focus stays where the range starts.
      const isExtending = event.shiftKey && isCell(document.activeElement);
      if (isExtending) event.preventDefault();
      this.#extend(isExtending ? cell : undefined);
    });
    table.addEventListener("mouseover", (event) => {
      if (event.buttons === 1 && isCell(document.activeElement) && cellAt(event))
        this.#extend(cellAt(event));
    });
  }

  /** Selecting rows by their names takes all their other cells. @returns {Range | undefined} */
  get range() {
    if (!isCell(this.stop ?? null) || !this.stop?.isConnected) return undefined;
    const start = /** @type {HTMLTableCellElement} */ (this.stop);
    const corners = [start, this.#corner?.isConnected ? this.#corner : start];
    const [rows, columns] = [corners.map(rowOf), corners.map((cell) => cell.cellIndex)];
    return {
      top: Math.min(...rows),
      bottom: Math.max(...rows),
      left: Math.max(1, Math.min(...columns)),
      right: Math.max(...columns) || this.#table.tBodies[0].rows[0].cells.length - 2,
    };
  }

  /** Calls `draw`, and then finds a stop in about the same place if its own has gone. @param {() => void} draw */
  through(draw) {
    const hadFocus = this.#table.contains(document.activeElement);
    const position = this.stop ? this.#stops().indexOf(this.stop) : 0;
    draw();
    const stops = this.#stops();
    const stop = this.stop?.isConnected ? this.stop : (stops[position] ?? stops.at(-1));
    if (stop && stop !== this.stop) this.#rove(stop);
    if (hadFocus && !this.#table.contains(document.activeElement))
      stop?.focus({ preventScroll: true });
    this.#paint();
  }

  /** Moves as Enter and Tab do in a spreadsheet. False at the grid's edge.
   * @param {HTMLTableCellElement} from @param {KeyboardEvent} event
   */
  advance(from, { key, shiftKey }) {
    const step = shiftKey || key === "ArrowUp" ? -1 : 1;
    const cells = /** @type {HTMLElement[]} */ ([
      ...this.#table.querySelectorAll("tbody td[data-stop]"),
    ]);
    const below = this.#table.tBodies[0].rows[rowOf(from) + step];
    const column = key === "Enter" ? (this.#margin ?? from.cellIndex) : from.cellIndex;
    const next = key === "Tab" ? cells[cells.indexOf(from) + step] : below?.cells[column];
    this.#margin = key === "Tab" ? (this.#margin ?? from.cellIndex) : undefined;
    next?.focus();
    return next !== undefined;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const from = /** @type {HTMLElement} */ (event.target);
    if (!from.matches(STOPS) || event.key === "Shift") return;
    const letsTabOut = this.#letsTabOut;
    this.#letsTabOut = event.key === "Escape";
    if (event.key === "Escape") return this.#extend(undefined);
    if (event.key === "Tab") {
      const moves = !letsTabOut && isCell(from) && from.matches("td") && this.advance(from, event);
      return moves ? event.preventDefault() : undefined;
    }
    if (event.key === "a" && (event.ctrlKey || event.metaKey) && isCell(from)) {
      const cells = /** @type {HTMLTableCellElement[]} */ ([
        ...this.#table.querySelectorAll(CELLS),
      ]);
      cells[1]?.focus();
      this.#extend(cells.at(-1));
      return event.preventDefault();
    }
    const isExtending = event.shiftKey && isCell(from);
    const targets = this.#around(isExtending && this.#corner?.isConnected ? this.#corner : from);
    if (!(event.key in targets)) return;
    event.preventDefault();
    const target = targets[event.key] ?? null;
    this.#margin = undefined;
    if (!isExtending) target?.focus();
    else if (isCell(target)) {
      this.#extend(target);
      target.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
  }

  /** @param {HTMLElement} from @returns {{[key: string]: HTMLElement | undefined}} */
  #around(from) {
    const cell = /** @type {HTMLTableCellElement} */ (from.closest("td, th"));
    const row = /** @type {HTMLElement} */ (cell.parentElement);
    const across = this.#stops(row);
    const down = [...this.#table.rows].flatMap(
      (it) => this.#stops(it.cells[cell.cellIndex])[0] ?? [],
    );
    const level = down.findIndex((stop) => row.contains(stop));
    return {
      ArrowLeft: across[across.indexOf(from) - 1],
      ArrowRight: across[across.indexOf(from) + 1],
      ArrowUp: down[level - 1],
      ArrowDown: down[level + 1],
      Home: across[0],
      End: across.at(-1),
      PageUp: down[0],
      PageDown: down.at(-1),
    };
  }

  /** @param {HTMLElement} [within] */
  #stops(within = this.#table) {
    const inside = /** @type {HTMLElement[]} */ ([...within.querySelectorAll(STOPS)]);
    return within.matches(STOPS) ? [within] : inside;
  }

  /** @param {HTMLElement} stop */
  #rove(stop) {
    if (this.stop) this.stop.tabIndex = -1;
    this.stop = stop;
    stop.tabIndex = 0;
    this.#extend(undefined);
  }

  /** @param {HTMLTableCellElement | undefined} corner */
  #extend(corner) {
    this.#corner = corner === this.stop ? undefined : corner;
    this.#paint();
  }

  #paint() {
    const { top = 0, bottom = -1, left = 0, right = 0 } = this.range ?? {};
    for (const cell of this.#table.querySelectorAll("[aria-selected]")) cell.ariaSelected = null;
    const rows =
      bottom > top || right > left ? [...this.#table.tBodies[0].rows].slice(top, bottom + 1) : [];
    for (const cell of rows.flatMap((row) => [...row.cells].slice(left, right + 1)))
      cell.ariaSelected = "true";
    this.#onRange();
  }
}

/** The cell under the pointer, unless that is in its editor. @param {Event} event */
export function cellAt({ target }) {
  const cell = target instanceof Element && !target.matches("input") ? target.closest(CELLS) : null;
  return isCell(cell) ? cell : undefined;
}
