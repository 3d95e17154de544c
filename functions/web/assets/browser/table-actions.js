// What an owner can do to a table and its columns.

import { failedBecause } from "../client/errors.js";
import { field, input, plainTable } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { confirmThen, openDialog } from "../ui/overlays.js";
import { count, quoted, toText } from "../ui/values.js";
import { allRows, isNarrowed } from "./scope.js";
import { undoable } from "./undo.js";

/** @import {MenuItem} from "../ui/overlays.js" */
/** @import {App} from "./main.js" */
/** @import {TableView} from "./scope.js" */

/**
 * @param {{title: string, label: string, verb: string, taken: string[], value?: string}} asking
 * @param {(name: string) => Promise<unknown>} action
 */
function askForName({ title, label, verb, taken, value }, action) {
  const box = input({ value, required: true, pattern: ".*\\S.*" });
  const submit = () => {
    const name = box.value.trim();
    if (taken.includes(name)) throw new Error(`The name ${quoted(name)} is already in use.`);
    return action(name);
  };
  openDialog(title, [field(label, box)], { submit: { text: verb, action: submit } });
  box.select();
}

/** @param {App} app */
export function newTable(app) {
  const asking = { title: "New table", label: "Table name", verb: "Create", taken: app.tables };
  askForName(asking, async (table) => {
    await app.project.call("create_table", { table_name: table });
    await app.reload({ table });
  });
}

/** @param {App} app @param {TableView} view @param {() => void} deleteRows Asks which, under a filter. */
export function tableActions(app, view, deleteRows) {
  const { table_name } = view.selection;

  /** @param {string} done @param {string} action @param {object} [params] */
  async function bulk(done, action, params) {
    await undoable(app, done, action, { table_name, ...params });
    await view.refresh();
  }

  /** @param {string} column @returns {MenuItem[]} */
  const columnMenu = (column) => [
    { text: "Rename", icon: "edit", action: () => renameColumn(column) },
    convert(column, "string", "text"),
    convert(column, "number", "numbers"),
    convert(column, "boolean", "true or false"),
    { text: "Delete column", icon: "trash", danger: true, action: () => deleteColumn(column) },
  ];

  /** @param {string} column_name @param {string} column_type @param {string} words @returns {MenuItem} */
  function convert(column_name, column_type, words) {
    const done = `Converted ${quoted(column_name)} to ${words}`;
    const params = { column_name, column_type };
    const action = () =>
      bulk(done, "coerce_column", params).catch((error) => {
        if (!failedBecause(error, "CANNOT_CONVERT_COLUMN_TYPE")) throw error;
        return offerToBlank(done, params, words);
      });
    const ask = () =>
      confirmThen(`Convert ${quoted(column_name)} to ${words}?`, `This takes ${allRows(view)}.`, {
        text: "Convert",
        action,
      });
    return { text: `Convert to ${words}`, action: isNarrowed(view.selection) ? ask : action };
  }

  /** @param {string} done @param {{column_name: string, column_type: string}} params @param {string} words */
  async function offerToBlank(done, params, words) {
    /** @type {{total: number, cells: {id: number, value: unknown}[]}} */
    const { total, cells } = await app.project.call("preview_conversion", {
      table_name,
      ...params,
    });
    const shown = cells.length < total ? ` These are the first ${cells.length}.` : "";
    const text = `${count(total, "cell")} cannot be read as ${words}.${shown} Mend them, or convert the rest and leave them blank. You can undo that.`;
    const lines = cells.map(({ id, value }) => [String(id), toText(value)]);
    const list = plainTable("The cells that do not fit", ["Row", params.column_name], lines);
    const action = () => bulk(done, "coerce_column", { ...params, blank_misfits: true });
    openDialog(`Convert ${quoted(params.column_name)} to ${words}?`, [h("p", {}, text), list], {
      submit: { text: `Blank ${count(total, "cell")} and convert`, danger: true, action },
    });
  }

  function addColumn() {
    const taken = ["id", ...view.columns()];
    const asking = { title: "Add a column", label: "Column name", verb: "Add", taken };
    askForName({ ...asking, value: `column${taken.length}` }, async (column_name) => {
      await app.project.call("add_column", { table_name, column_name });
      await view.refresh();
    });
  }

  /** @param {string} old_column_name */
  function renameColumn(old_column_name) {
    const taken = ["id", ...view.columns()].filter((column) => column !== old_column_name);
    const asking = { title: "Rename column", label: "Column name", verb: "Rename", taken };
    askForName({ ...asking, value: old_column_name }, (new_column_name) => {
      const done = `Renamed the column to ${quoted(new_column_name)}`;
      return bulk(done, "rename_column", { old_column_name, new_column_name });
    });
  }

  /** @param {string} column_name */
  function deleteColumn(column_name) {
    const name = quoted(column_name);
    confirmThen(
      `Delete the column ${name}?`,
      `Its cells go from ${allRows(view)}. You can undo this.`,
      {
        text: "Delete column",
        danger: true,
        action: () => bulk(`Deleted the column ${name}`, "delete_column", { column_name }),
      },
    );
  }

  const name = quoted(table_name);
  const clear = () =>
    confirmThen(
      `Clear ${name}?`,
      `This deletes ${allRows(view)}, and keeps its columns. You can undo this.`,
      {
        text: "Clear table",
        danger: true,
        action: () => bulk(`Cleared ${name}`, "clear_table"),
      },
    );
  const remove = () =>
    confirmThen(
      `Delete ${name}?`,
      `This deletes ${allRows(view)}. Blocks that use it will stop working. You can undo this.`,
      {
        text: "Delete table",
        danger: true,
        action: () => undoable(app, `Deleted ${name}`, "delete_table", { table_name }, {}),
      },
    );

  /** @type {MenuItem[]} */
  const menu = [
    {
      text: "Clear table",
      icon: "close",
      action: () => (isNarrowed(view.selection) ? deleteRows() : clear()),
    },
    { text: "Delete table", icon: "trash", danger: true, action: remove },
  ];
  return { columnMenu, addColumn, menu };
}
