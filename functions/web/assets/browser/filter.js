// The filters on a table: a button that adds one, and a chip for each.

import { cellOf } from "../client/project.js";
import { button, field, iconButton, input, newestOnly, select } from "../ui/controls.js";
import { div, fill, h, span } from "../ui/dom.js";
import { openDialog } from "../ui/overlays.js";
import { parseCell, toText } from "../ui/values.js";

/** @import {Project} from "../client/project.js" */
/** @import {Condition, Operator, Reading} from "../client/types.js" */
/** @import {Lines} from "../ui/rows.js" */
/** @import {Selection} from "./table.js" */

const SUGGESTIONS = 200;

/** @type {{[operator in Operator]: string}} */
const OPERATORS = {
  "=": "is",
  "!=": "is not",
  "<": "is less than",
  "<=": "is at most",
  ">": "is more than",
  ">=": "is at least",
  contains: "contains",
  in: "is one of",
  blank: "is blank",
};
const NOT_BLANK = "is not blank";
const RANGES = ["<", "<=", ">", ">="];

/** @param {Condition} condition */
export function describe([column, operator, value]) {
  if (operator === "blank") return `${column} ${value ? OPERATORS.blank : NOT_BLANK}`;
  const isAsTyped = RANGES.includes(operator) && typeof value === "string";
  const shown = isAsTyped
    ? value
    : [value]
        .flat()
        .map((one) => toText(one))
        .join("; ");
  return `${column} ${OPERATORS[operator]} ${shown}`;
}

/**
 * @param {string} column @param {string} test An operator, or `NOT_BLANK`. @param {string} typed
 * @param {Reading} [reading] @returns {Condition}
 */
function conditionOf(column, test, typed, reading) {
  if (test === "blank" || test === NOT_BLANK) return [column, "blank", test === "blank"];
  const operator = /** @type {Operator} */ (test);
  const cell = (/** @type {string} */ text) => parseCell(text) ?? null;
  if (operator === "in") return [column, operator, typed.split(";").map(cell)];
  // Only the server knows whether `1.500` is 1500 in this column.
  const isAsTyped = RANGES.includes(operator) ? reading?.type !== "text" : operator === "contains";
  return [column, operator, isAsTyped ? typed.trim() : cell(typed)];
}

/**
 * @param {Project} project @param {Selection} selection Its `where` is changed in place.
 * @param {() => Lines | undefined} page @param {() => unknown} onChange
 */
export function filterBar(project, selection, page, onChange) {
  const add = button("Filter", ask, { icon: "filter" });
  const chips = div("chips");

  /** @param {Condition[]} where */
  function set(where) {
    selection.where = where;
    fill(chips, where.map(chip));
    onChange();
  }

  /** @param {Condition} condition */
  function chip(condition) {
    const text = describe(condition);
    const remove = () => {
      set(selection.where.filter((other) => other !== condition));
      add.focus();
    };
    return span("chip", span("", text), iconButton("close", `Remove the filter ${text}`, remove));
  }

  function ask() {
    const newest = newestOnly();
    const { columns = [], readings = {} } = page() ?? {};
    const names = columns.map((name) => /** @type {[string, string]} */ ([name, name]));
    const column = select(names, columns[1], { onchange: suggest });
    const operator = select([...Object.entries(OPERATORS), [NOT_BLANK, NOT_BLANK]], "=", {
      onchange: fitValue,
    });
    const value = input({ list: "filter-values", required: true });
    const values = h("datalist", { id: "filter-values" });

    function fitValue() {
      value.disabled = operator.value === "blank" || operator.value === NOT_BLANK;
      value.placeholder = operator.value === "in" ? "cat; dog" : "";
    }

    function suggest() {
      const order_by = column.value;
      const query = { columns: [order_by], order_by, distinct: true, limit: SUGGESTIONS };
      newest(
        project.query({ table_name: selection.table_name, ...query }),
        ({ records }) => {
          const option = (/** @type {string} */ text) =>
            text !== "" && h("option", { value: text });
          fill(values, ...records.map((record) => option(toText(cellOf(record, order_by)))));
        },
        () => fill(values),
      );
    }

    // The filter is tried first, so that a value that does not fit can be mended in the dialog.
    const action = async () => {
      const reading = cellOf(readings, column.value);
      const where = [
        ...selection.where,
        conditionOf(column.value, operator.value, value.value, reading),
      ];
      await project.query({ ...selection, where, columns: [], limit: 1 });
      set(where);
    };
    const fields = [field("Column", column), field("Test", operator), field("Value", value)];
    openDialog("Show only rows where…", [...fields, values], { submit: { text: "Apply", action } });
    suggest();
  }

  return { element: div("chips", add, chips), set };
}
