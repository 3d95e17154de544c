// The data library: find a dataset, look at it, and add it to the project.

import { Rows } from "../grid/rows.js";
import { catalogue } from "../ui/catalogue.js";
import { badge, button, errorState, loadingState, pageHeader, searchBox } from "../ui/controls.js";
import { div, fill, span } from "../ui/dom.js";
import { openDialog, toast } from "../ui/overlays.js";
import { goTo } from "../ui/shell.js";
import { ago, count, quoted } from "../ui/values.js";

/** @import {Entry} from "../client/types.js" */
/** @import {App} from "./main.js" */

/** @param {Entry} entry */
function facts({ rows, lastUpdated, current }) {
  return div(
    "facts hint",
    rows !== undefined && span("", count(rows, "row")),
    typeof lastUpdated === "number" && span("", `Updated ${ago(lastUpdated)}`),
    current && badge("Live", "good"),
  );
}

/** @param {App} app */
export function libraryView(app) {
  const body = div("scroll");

  /** @param {string} table */
  async function add(table) {
    await app.project.call("add_shared_table", { table_name: table });
    await app.reload({ table });
    toast(`Added ${quoted(table)} to your project`);
  }

  /** @param {string} name */
  const canAdd = (name) => app.canEdit && !app.tables.includes(name);

  /** @param {string} table_name */
  function preview(table_name) {
    let search = "";
    const rows = new Rows({
      label: table_name,
      fetch: (query) => app.project.query({ ...query, table_name, search, is_shared_table: true }),
    });
    const box = searchBox("Search rows", (text) => {
      search = text;
      rows.restart();
    });
    const submit = { text: "Add to project", action: () => add(table_name) };
    openDialog(table_name, [box, div("panel", rows.element)], {
      size: "full",
      submit: canAdd(table_name) ? submit : undefined,
    });
    rows.refresh();
  }

  /** @param {Entry} entry */
  const actions = ({ name }) => [
    button("Preview", () => preview(name)),
    canAdd(name) && button("Add", () => add(name), { icon: "plus", kind: "primary" }),
    app.tables.includes(name) &&
      button("In this project", () => goTo({ table: name }), { icon: "check", kind: "quiet" }),
  ];

  async function load() {
    fill(body, loadingState());
    try {
      const manifest = await app.project.call("get_library_manifest", { with_ages: true });
      const unpublished = new URLSearchParams(location.search).has("unpublished");
      fill(body, catalogue(manifest, { facts, actions, unpublished }));
    } catch (error) {
      fill(body, errorState(error, load));
    }
  }

  load();
  return [pageHeader("Data library", "Real data to explore and to use in your app."), body];
}
