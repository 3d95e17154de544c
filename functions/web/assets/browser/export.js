// Saving a table as a file.

import { download } from "../ui/dom.js";
import { openDialog } from "../ui/overlays.js";
import { isNarrowed, scopeChoice } from "./scope.js";

/** @import {Project} from "../client/project.js" */
/** @import {Order} from "../grid/heading.js" */
/** @import {Selection} from "./address.js" */
/** @import {TableView} from "./scope.js" */

/** @param {Project} project @param {TableView} view @param {Order | undefined} order @param {"csv" | "json"} format */
export function exportTable(project, view, order, format) {
  /** @param {Selection} selection */
  async function save(selection) {
    const { table_name } = selection;
    const query = isNarrowed(selection)
      ? { ...selection, order_by: order?.column, descending: order?.descending }
      : undefined;
    // Without a byte order mark, Excel reads the file in the computer's own encoding.
    const file =
      format === "csv"
        ? new Blob(["\uFEFF", await project.exportCsv(table_name, query)], { type: "text/csv" })
        : await project.exportJson(table_name, query);
    download(file, `${table_name}.${format}`);
  }
  const scope = scopeChoice(view);
  if (!scope.element) return save(view.selection);
  return openDialog(`Export as ${format.toUpperCase()}`, [scope.element], {
    submit: { text: "Export", action: () => save(scope.chosen()) },
  });
}
