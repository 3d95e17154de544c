// The filters on a table: a dialog whose tests fit the column, and a chip for each.

import { field, iconButton, input, select } from "../ui/controls.js";
import { div, fill, h, span } from "../ui/dom.js";
import { openDialog } from "../ui/overlays.js";
import { count, toText } from "../ui/values.js";
import { valueList } from "./value-list.js";

/** @import {Project} from "../client/project.js" */
/** @import {Cell, Condition, Operator, Reading} from "../client/types.js" */
/** @import {TableView} from "./scope.js" */

/** @type {{[test: string]: string}} */
const TESTS = {
  between: "is between",
  in: "is one of",
  is: "is",
  "is not": "is not",
  "=": "is exactly",
  "!=": "is not exactly",
  "<": "is less than",
  "<=": "is at most",
  ">": "is more than",
  ">=": "is at least",
  contains: "contains",
  blank: "is blank",
  filled: "is not blank",
};
const TEXT_TESTS = ["in", "is", "is not", "contains", "blank", "filled"];
const RANGE_TESTS = [
  "between",
  "is",
  "is not",
  "<",
  "<=",
  ">",
  ">=",
  "in",
  "contains",
  "blank",
  "filled",
];
/** @type {{[type in Reading["type"]]?: string}} */
const EXAMPLES = { instant: "2024-05-08", time: "14:30" };
const MAX_NAMED_VALUES = 4;

/** @param {Condition} condition */
export function describe([column, operator, value]) {
  if (operator === "blank") return `${column} ${TESTS[value ? "blank" : "filled"]}`;
  if (!Array.isArray(value))
    return `${column} ${TESTS[operator]} ${["=", "!="].includes(operator) ? toText(value) : value}`;
  const shown =
    value.length > MAX_NAMED_VALUES
      ? count(value.length, "value")
      : value.map((one) => toText(one)).join("; ");
  return `${column} ${value.length === 1 ? "is" : TESTS.in} ${shown}`;
}

/** @param {Project} project @param {TableView} view @param {() => unknown} onChange After it has changed the selection's `where`. */
export function filterBar(project, view, onChange) {
  const { selection } = view;
  const element = div("chips");

  function draw() {
    /** @param {Condition} condition @param {number} at */
    function chip(condition, at) {
      const text = describe(condition);
      const remove = () => {
        selection.where = selection.where.toSpliced(at, 1);
        /** @type {HTMLElement | null} */ (document.querySelector("#filter"))?.focus();
        onChange();
      };
      return span(
        "chip",
        h("span", { title: text }, text),
        iconButton("close", `Remove the filter ${text}`, remove),
      );
    }
    fill(element, selection.where.map(chip));
  }

  /** @param {string} [chosen] */
  function ask(chosen = view.columns()[0] ?? "id") {
    const names = ["id", ...view.columns()].map(
      (name) => /** @type {[string, string]} */ ([name, name]),
    );
    const [column, test, operands] = [
      select(names, chosen, { onchange: offerTests }),
      select([], "", { onchange: offerOperands }),
      div("stack"),
    ];
    const type = () =>
      column.value === "id" ? "number" : (view.reading(column.value)?.type ?? "text");
    /** A new list of a column's values takes the place of the old one. @param {Condition} condition */
    const isReplaced = ([name, operator]) =>
      name === column.value && operator === "in" && test.value === "in";
    const others = () => selection.where.filter((condition) => !isReplaced(condition));
    /** @type {() => Condition[]} */
    let conditions;

    function offerTests() {
      const tests = ["text", "boolean"].includes(type()) ? TEXT_TESTS : RANGE_TESTS;
      fill(
        test,
        tests.map((value) => h("option", { value }, TESTS[value])),
      );
      offerOperands();
    }

    // What is typed goes as text. Only the server knows whether `1.500` is 1500 in this column.
    function offerOperands() {
      const [name, operator] = [column.value, /** @type {Operator} */ (test.value)];
      const box = (required = false) => input({ required, placeholder: EXAMPLES[type()] });
      if (test.value === "between") {
        const ends = [box(), box()];
        fill(operands, div("choices", field("From", ends[0]), field("To", ends[1])));
        conditions = () =>
          ends.flatMap(({ value }, at) =>
            value.trim() ? [/** @type {Condition} */ ([name, at ? "<=" : ">=", value.trim()])] : [],
          );
      } else if (test.value === "in") {
        const before = /** @type {Cell[]} */ (
          selection.where.filter(isReplaced).flatMap(([, , values]) => values)
        );
        const list = valueList(project, { ...selection, where: others() }, name, before);
        fill(operands, list.element);
        conditions = () => (list.ticked().length > 0 ? [[name, "in", list.ticked()]] : []);
      } else if (test.value === "blank" || test.value === "filled") {
        fill(operands);
        conditions = () => [[name, "blank", test.value === "blank"]];
      } else {
        const value = box(true);
        fill(operands, field("Value", value));
        conditions = () => [[name, operator, value.value.trim()]];
      }
    }

    // The filter is tried first, so that a value that does not fit can be mended in the dialog.
    async function action() {
      if (conditions().length === 0)
        throw new Error(
          test.value === "in" ? "Tick at least one value." : "Give at least one end of the range.",
        );
      const where = [...others(), ...conditions()];
      await project.query({ ...selection, where, columns: [], limit: 1 });
      selection.where = where;
      onChange();
    }
    offerTests();
    openDialog(
      "Show only rows where…",
      [div("choices", field("Column", column), field("Test", test)), operands],
      { size: "medium", submit: { text: "Apply", action } },
    );
  }

  draw();
  return { element, draw, ask };
}
