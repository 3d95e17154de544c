// The manifest as a form, beside the library as students would see it. The form edits a copy in
// place, so fields that it does not know are kept.

import { failedWith } from "../client/errors.js";
import { catalogue, named } from "../ui/catalogue.js";
import {
  badge,
  button,
  checkbox,
  field,
  iconButton,
  input,
  notice,
  pageHeader,
} from "../ui/controls.js";
import { div, fill, h, span } from "../ui/dom.js";
import { openMenu, toast } from "../ui/overlays.js";
import { quoted } from "../ui/values.js";

/** @import {Category, Entry, Manifest} from "../client/types.js" */
/** @import {Child} from "../ui/dom.js" */
/** @import {Desk} from "./main.js" */

/** @type {{manifest: Manifest, revision: string, saved: string} | undefined} It outlives the view. */
let editing;
const isUnsaved = () => editing !== undefined && JSON.stringify(editing.manifest) !== editing.saved;
addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());

/** @param {Desk} desk */
export function manifestView(desk) {
  const { listing } = desk;
  if (!editing || !isUnsaved()) {
    const saved = JSON.stringify(listing.manifest);
    editing = { manifest: JSON.parse(saved), revision: listing.manifest_revision, saved };
  }
  const { manifest, revision } = editing;
  const [state, problem, preview] = [h("span", { role: "status" }), div("stack"), div("stack")];
  const saveButton = button("Save", save, { kind: "primary" });
  const dropButton = button("Discard changes", startAgain);

  function changed() {
    state.textContent = isUnsaved() ? "Unsaved changes" : "What students find in the library";
    saveButton.disabled = dropButton.disabled = !isUnsaved();
    fill(preview, catalogue(manifest, {}));
  }

  function startAgain() {
    editing = undefined;
    return desk.reload();
  }

  async function save() {
    try {
      await desk.library.saveManifest(manifest, revision);
    } catch (error) {
      if (!failedWith(error, "EDIT_CONFLICT")) throw error;
      const text =
        "Someone else has changed the manifest, so yours was not saved. Note your changes, then discard them to load theirs.";
      return fill(problem, notice("bad", text));
    }
    await startAgain();
    toast("Saved the manifest");
  }

  changed();
  const datasets = listing.datasets.map(({ name }) => name);
  const missing = `No dataset has these names: ${listing.missing.map(quoted).join(", ")}.`;
  const side = h(
    "section",
    { class: "preview", "aria-label": "Preview" },
    div("eyebrow", "Preview"),
    preview,
  );
  return [
    pageHeader("Manifest", state, dropButton, saveButton),
    problem,
    listing.missing.length > 0 && notice("warn", missing),
    div("manifest", manifestForm(manifest, datasets, changed), side),
  ];
}

/** @param {Manifest} manifest @param {string[]} datasets @param {() => void} changed */
function manifestForm(manifest, datasets, changed) {
  const form = div("manifest-form");
  /** @type {Set<object>} */
  const opened = new Set();

  /** For a change to what is listed. @param {Category | Entry} [focus] The item that gets the keyboard. */
  function redraw(focus) {
    const items = [...named(manifest.categories), ...named(manifest.tables)];
    const unlisted = datasets.filter((name) => !entryOf(name));
    fill(
      form,
      div(
        "spread",
        h("h2", {}, "Categories"),
        button("Add a category", addCategory, { icon: "plus" }),
      ),
      named(manifest.categories).map(categoryForm),
      div(
        "spread",
        h("h2", {}, "Descriptions"),
        picker("Describe a dataset", unlisted, (name) => open(describe(name))),
      ),
      named(manifest.tables).map(entryForm),
    );
    if (!focus) return;
    form.querySelectorAll("summary")[Math.max(0, items.indexOf(focus))]?.focus();
    changed();
  }

  /** @param {Category | Entry} item */
  function open(item) {
    opened.add(item);
    redraw(item);
  }

  /** @param {string} name */
  const entryOf = (name) => manifest.tables.find((entry) => entry?.name === name);

  /** @param {string} name @returns {Entry} */
  function describe(name) {
    const entry = entryOf(name) ?? { name, description: "", published: true };
    if (!manifest.tables.includes(entry)) manifest.tables.push(entry);
    return entry;
  }

  function addCategory() {
    const category = { name: "New category", published: true, datasets: [] };
    manifest.categories.push(category);
    open(category);
  }

  /** @param {Category} category */
  function categoryForm(category) {
    const { categories } = manifest;
    const members = Array.isArray(category.datasets) ? category.datasets : [];
    /** @param {string[]} names */
    const setMembers = (names) => {
      category.datasets = names;
      redraw(category);
    };
    /** @param {string} name */
    const chip = (name) => {
      const remove = () => setMembers(members.filter((other) => other !== name));
      return span("chip", span("", String(name)), iconButton("close", `Remove ${name}`, remove));
    };
    const others = datasets.filter((name) => !members.includes(name));
    const add = picker("Add a dataset", others, (name) =>
      setMembers([...members, describe(name).name]),
    );
    /** @param {number} step */
    const move = (step) => () => {
      const at = categories.indexOf(category);
      categories.splice(Math.max(0, at + step), 0, ...categories.splice(at, 1));
      redraw(category);
    };
    const moves = [iconButton("up", "Move up", move(-1)), iconButton("down", "Move down", move(1))];
    const fields = [text(category, "name", "Name"), text(category, "description", "Description")];
    return fold(categories, category, [...fields, div("chips", members.map(chip), add)], moves);
  }

  /** @param {Entry} entry */
  const entryForm = (entry) =>
    fold(manifest.tables, entry, [
      text(entry, "description", "Description"),
      text(entry, "docUrl", "Link to more about it"),
    ]);

  /** @param {(Category | Entry)[]} list @param {Category | Entry} item @param {Child[]} fields @param {Child[]} [tools] */
  function fold(list, item, fields, tools = []) {
    const summary = h("summary");
    const isMissing = list === manifest.tables && !datasets.includes(item.name);
    const title = () =>
      fill(
        summary,
        item.name,
        !item.published && badge("Unpublished"),
        isMissing && badge("No such dataset", "bad"),
      );
    const published = checkbox("Published", Boolean(item.published), (checked) => {
      item.published = checked;
      changed();
    });
    const remove = iconButton("trash", "Remove from the manifest", () => {
      list.splice(list.indexOf(item), 1);
      redraw(item);
    });
    const ontoggle = () => (details.open ? opened.add(item) : opened.delete(item));
    const body = div("stack", fields, div("spread", published, div("line", tools, remove)));
    const details = h(
      "details",
      { open: opened.has(item), ontoggle, oninput: title, onchange: title },
      summary,
      body,
    );
    title();
    return details;
  }

  /** @template {Category | Entry} Item @param {Item} item @param {keyof Item} key @param {string} label */
  function text(item, key, label) {
    const oninput = () => {
      Object.assign(item, { [key]: box.value });
      changed();
    };
    const box = input({ value: String(item[key] ?? ""), oninput });
    return field(label, box);
  }

  redraw();
  return form;
}

/** A button that offers names in a menu. @param {string} label @param {string[]} names @param {(name: string) => void} onPick */
function picker(label, names, onPick) {
  const items = names.map((name) => ({ text: name, action: () => onPick(name) }));
  return names.length > 0 && button(label, (anchor) => openMenu(anchor, items), { icon: "plus" });
}
