// One dataset: its rows, its versions and its source.

import { Rows } from "../grid/rows.js";
import {
  button,
  emptyState,
  errorState,
  iconButton,
  loadingState,
  notice,
  pageHeader,
  searchBox,
  segments,
} from "../ui/controls.js";
import { div, fill, span } from "../ui/dom.js";
import { chooseFile } from "../ui/files.js";
import { confirmThen, openMenu, toast } from "../ui/overlays.js";
import { linkTo } from "../ui/shell.js";
import { ago, count, quoted } from "../ui/values.js";
import { sourcePane } from "./source.js";
import { projects, statusOf } from "./status.js";
import { openUpload } from "./upload.js";
import { reviewDraft, versionsPane } from "./versions.js";

/** @import {Dataset} from "./library.js" */
/** @import {Desk} from "./main.js" */

/** @param {Desk} desk @param {string} name */
export function datasetView(desk, name, tab = "rows") {
  const upload = () => chooseFile((file) => openUpload(desk, file, name));
  const [facts, actions, body] = [div("facts"), div("actions"), div("contents", loadingState())];

  /** @param {Dataset} dataset */
  function show(dataset) {
    const { version, changed_at, followers, draft } = dataset;
    const figures = [
      version === null ? "Nothing published yet" : `Version ${version}`,
      version !== null && count(dataset.rows, "row"),
      changed_at !== null && `updated ${ago(changed_at)}`,
      `followed by ${projects(followers)}`,
    ];
    fill(facts, span("", figures.filter(Boolean).join(" · ")), statusOf(desk, dataset));
    fill(
      actions,
      button("Upload a version", upload, { icon: "upload", kind: "primary" }),
      iconButton("more", "Dataset actions", (anchor) =>
        openMenu(anchor, [retiring(desk, dataset)]),
      ),
    );

    const { search, element } = rowsPane(desk, dataset);
    const pane = div("contents");
    /** @param {string} chosen */
    function showTab(chosen) {
      search.hidden = chosen !== "rows" || version === null;
      if (chosen === "versions") fill(pane, versionsPane(desk, dataset));
      else fill(pane, chosen === "source" ? sourcePane(desk, dataset) : element);
    }
    const tabs = segments(
      "View",
      [
        ["rows", "Rows", "table"],
        ["versions", "Versions", "history"],
        ["source", "Source", "download"],
      ],
      tab,
      (chosen) => {
        // Only on a click: a reply that set the address could undo a step to another page.
        history.replaceState(null, "", linkTo({ dataset: name, tab: chosen }));
        showTab(chosen);
      },
    );
    const review = button("Review the draft", () => reviewDraft(desk, name));
    const waiting = draft && notice("warn", div("spread", span("", draft.reason), review));
    fill(body, waiting, div("toolbar", tabs, search), pane);
    if (body.isConnected) showTab(tab);
  }

  desk.library.get(name).then(show, (error) => fill(body, errorState(error, desk.reload)));
  return [pageHeader(name, facts, actions), body];
}

/** @param {Desk} desk @param {Dataset} dataset */
function rowsPane({ library }, { name, version }) {
  let words = "";
  const rows = new Rows({
    label: name,
    fetch: (query) => library.query(name, { ...query, search: words }),
  });
  const search = searchBox("Search rows", (text) => {
    words = text;
    rows.restart();
  });
  if (version !== null) rows.refresh();
  const none = emptyState("table", "No rows yet", "Upload a file, or check the dataset’s source.");
  return { search, element: div("panel", version === null ? none : rows.element) };
}

/** @param {Desk} desk @param {Dataset} dataset @returns {import("../ui/overlays.js").MenuItem} */
function retiring(desk, { name, retired, followers }) {
  /** @param {string} action @param {string} done */
  async function change(action, done) {
    await desk.library.change(name, action);
    await desk.reload();
    toast(`${done} ${quoted(name)}`);
  }
  if (retired)
    return { text: "Restore", icon: "history", action: () => change("restore", "Restored") };
  const text = `Students can no longer add it. It stays readable where it is in use (${projects(followers)}), and you can restore it.`;
  const submit = { text: "Retire", danger: true, action: () => change("retire", "Retired") };
  const ask = () => confirmThen(`Retire ${quoted(name)}?`, text, submit);
  return { text: "Retire", icon: "trash", danger: true, action: ask };
}
