// Cleaning a table. Each dialog shows what its step would change before it can be taken.

import {
  button,
  checkbox,
  field,
  input,
  messageOf,
  newestOnly,
  notice,
  plainTable,
  select,
} from "../ui/controls.js";
import { div, fill, h, span } from "../ui/dom.js";
import { openDialog } from "../ui/overlays.js";
import { count, quoted, showValue } from "../ui/values.js";
import { allRows, isNarrowed, scopeChoice } from "./scope.js";
import { spellingsEditor } from "./spellings.js";
import { undoable } from "./undo.js";

/** @import {Child} from "../ui/dom.js" */
/** @import {App} from "./main.js" */
/** @import {TableView} from "./scope.js" */

/** @typedef {{cells: number, rows: number, columns: string[], blank: number, examples: {id: number, column: string, before: unknown, after: unknown}[]}} Effect */

/**
 * @typedef {object} Outcome
 * @property {[string, string]} verb As in "Change", and "Changed".
 * @property {(effect: Effect) => [number, string]} measure How many of what.
 * @property {boolean} [danger]
 */

const PREVIEW_PAUSE_MS = 250;
const MAX_NAMES = 12;
const EVERY_COLUMN = "every";

/** @type {{[name: string]: Outcome}} */
const OUTCOMES = {
  cells: { verb: ["Change", "Changed"], measure: ({ cells }) => [cells, "cell"] },
  filled: { verb: ["Fill", "Filled"], measure: ({ cells }) => [cells, "cell"] },
  rows: { verb: ["Delete", "Deleted"], measure: ({ rows }) => [rows, "row"], danger: true },
  columns: {
    verb: ["Remove", "Removed"],
    measure: ({ columns }) => [columns.length, "column"],
    danger: true,
  },
};

/** @param {Effect} effect @param {Outcome} outcome @returns {Child[]} */
function describe(effect, outcome) {
  const { cells, rows, columns, blank, examples } = effect;
  const names = [
    ...columns.slice(0, MAX_NAMES).map(quoted),
    ...(columns.length > MAX_NAMES ? ["and more"] : []),
  ];
  const text =
    outcome.measure(effect)[0] === 0
      ? "Nothing would change."
      : outcome === OUTCOMES.columns
        ? `${count(columns.length, "empty column")} would go: ${names.join(", ")}.`
        : outcome === OUTCOMES.rows
          ? `${count(rows, "row")} would go, with ${count(cells, "cell")}.`
          : `${count(cells, "cell")} in ${count(rows, "row")} would ${outcome === OUTCOMES.filled ? "be filled" : "change"}.`;
  const gaps = blank > 0 ? ` It gives no number for ${count(blank, "row")}.` : "";
  const shown = (/** @type {unknown} */ value) =>
    value === null ? span("hint", "blank") : showValue(value);
  const lines = examples.map(({ id, column, before, after }) => [
    String(id),
    column,
    shown(before),
    shown(after),
  ]);
  return [
    h("p", { role: "status" }, text + gaps),
    lines.length > 0 && plainTable("The first changes", ["Row", "Column", "Now", "Becomes"], lines),
  ];
}

/** @param {App} app @param {TableView} view */
export function cleaning(app, view) {
  /**
   * @param {string} title @param {Child[]} fields
   * @param {() => object | undefined} step Nothing while the fields are incomplete.
   * @param {Outcome} outcome
   */
  function ask(title, fields, step, outcome) {
    const [scope, newest, preview] = [scopeChoice(view), newestOnly(), div("stack preview")];
    const isScoped = outcome !== OUTCOMES.columns;
    const params = () => ({ ...scope.chosen(), step: step() });
    const say = (/** @type {Effect} */ effect, tense = 0) =>
      `${outcome.verb[tense]} ${count(...outcome.measure(effect))}`;
    let pause = 0;

    /** @param {Effect} [effect] */
    function show(effect) {
      fill(preview, effect && describe(effect, outcome));
      dialog.submitButton.disabled = !effect || outcome.measure(effect)[0] === 0;
      dialog.submitButton.textContent =
        effect && !dialog.submitButton.disabled ? say(effect) : outcome.verb[0];
    }
    function load(wait = PREVIEW_PAUSE_MS) {
      clearTimeout(pause);
      dialog.submitButton.disabled = true;
      const paused = new Promise((resolve) => {
        pause = setTimeout(resolve, wait);
      });
      const reply = paused.then(() => step() && app.project.call("preview_cleaning", params()));
      newest(reply, show, (error) => fill(preview, notice("bad", messageOf(error))));
    }
    async function action() {
      await undoable(app, (effect) => say(effect, 1), "clean_table", params());
      await view.refresh();
    }
    const form = div("stack", fields, isScoped && scope.element, preview);
    form.addEventListener("input", () => load());
    const dialog = openDialog(title, [form], {
      size: "medium",
      submit: { text: outcome.verb[0], danger: outcome.danger, action },
    });
    load(0);
  }

  /** Its values are positions, since a column can have any name. @param {string} [chosen] */
  function columnChoice(chosen, offersEvery = true) {
    const names = view.columns();
    const options = names.map((name, at) => /** @type {[string, string]} */ ([String(at), name]));
    const menu = select(
      offersEvery ? [[EVERY_COLUMN, "Every column"], ...options] : options,
      String(names.indexOf(chosen ?? "")),
    );
    return { menu, element: field("Column", menu), value: () => names[Number(menu.value)] };
  }

  /** @param {string} [chosen] */
  function replace(chosen) {
    const [column, find, replacement] = [
      columnChoice(chosen),
      input(),
      input({ placeholder: "Nothing" }),
    ];
    const ticks = ["Match upper and lower case", "Only whole cells"].map((text) =>
      checkbox(text, false, () => {}),
    );
    const step = () => {
      const [match_case, whole_cell] = ticks.map((tick) => tick.querySelector("input")?.checked);
      return find.value
        ? {
            op: "replace",
            column: column.value(),
            find: find.value,
            with: replacement.value,
            match_case,
            whole_cell,
          }
        : undefined;
    };
    ask(
      "Find and replace",
      [
        div("choices", field("Find", find), field("Replace with", replacement)),
        column.element,
        div("chips", ticks),
      ],
      step,
      OUTCOMES.cells,
    );
  }

  function trim() {
    const column = columnChoice();
    ask(
      "Trim spaces",
      [
        ...about("Takes the spaces from around text, and leaves one between words."),
        column.element,
      ],
      () => ({ op: "trim", column: column.value() }),
      OUTCOMES.cells,
    );
  }

  function changeCase() {
    const column = columnChoice();
    const to = select([
      ["lower", "lower case"],
      ["upper", "UPPER CASE"],
      ["title", "Title Case"],
    ]);
    ask(
      "Change case",
      [div("choices", column.element, field("Change to", to))],
      () => ({ op: "change_case", column: column.value(), case: to.value }),
      OUTCOMES.cells,
    );
  }

  /** @param {string} [chosen] */
  function merge(chosen = view.columns().find((name) => view.reading(name)?.type === "text")) {
    const column = columnChoice(chosen, false);
    const spellings = spellingsEditor(app.project, view.selection.table_name);
    column.menu.addEventListener("input", () => spellings.load(column.value()));
    const step = () =>
      spellings.groups() && { op: "merge", column: column.value(), groups: spellings.groups() };
    ask("Merge spellings", [column.element, spellings.element], step, OUTCOMES.cells);
    spellings.load(column.value());
  }

  function calculate() {
    const [name, formula] = [
      input({ required: true }),
      input({ required: true, spellcheck: "false" }),
    ];
    /** @param {string} column */
    const insert = (column) => {
      formula.setRangeText(
        `[${column.replaceAll("]", "]]")}]`,
        formula.selectionStart ?? 0,
        formula.selectionEnd ?? 0,
        "end",
      );
      formula.focus();
      formula.dispatchEvent(new Event("input", { bubbles: true }));
    };
    const numbers = view.columns().filter((column) => view.reading(column)?.type === "number");
    const fields = [
      field("Column name", name),
      field(
        "Formula",
        formula,
        "Use + − * / ^, brackets, round, abs and sqrt. It is worked out once, for the rows that are there now.",
      ),
      div(
        "chips",
        numbers
          .slice(0, MAX_NAMES)
          .map((column) =>
            button(column, () => insert(column), { icon: "plus", label: `Insert ${column}` }),
          ),
      ),
    ];
    const step = () =>
      name.value.trim() && formula.value.trim()
        ? { op: "calculate", name: name.value.trim(), formula: formula.value }
        : undefined;
    ask("Calculate a column", fields, step, OUTCOMES.filled);
  }

  const about = (/** @type {string} */ text) => [h("p", { class: "hint" }, text)];
  const deleteRows = () => ask("Delete rows", [], () => ({ op: "delete_rows" }), OUTCOMES.rows);
  const duplicates = () =>
    ask(
      "Remove duplicate rows",
      about("Of the rows that agree in every column, the first stays."),
      () => ({ op: "remove_duplicates" }),
      OUTCOMES.rows,
    );
  const emptyColumns = () =>
    ask(
      "Remove empty columns",
      about(`This looks at ${allRows(view)}.`),
      () => ({ op: "remove_empty_columns" }),
      OUTCOMES.columns,
    );

  const menu = () => [
    { text: "Find and replace", action: () => replace() },
    { text: "Trim spaces", action: trim },
    { text: "Change case", action: changeCase },
    view.columns().length > 0 && { text: "Merge spellings", action: () => merge() },
    { text: "Calculate a column", action: calculate },
    { text: "Remove duplicate rows", action: duplicates },
    { text: "Remove empty columns", action: emptyColumns },
    isNarrowed(view.selection) && {
      text: "Delete the filtered rows",
      danger: true,
      action: deleteRows,
    },
  ];
  return { menu, merge, replace, deleteRows };
}
