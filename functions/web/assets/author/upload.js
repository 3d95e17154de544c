// Publishing a file: see what it would change first.

import { named } from "../ui/catalogue.js";
import { field, input, newestOnly } from "../ui/controls.js";
import { div, h } from "../ui/dom.js";
import { filePreview } from "../ui/file-preview.js";
import { readBytes, stemOf } from "../ui/files.js";
import { openDialog, toast } from "../ui/overlays.js";
import { quoted } from "../ui/values.js";
import { confirmCategory } from "./categories.js";
import { diffPane } from "./diff.js";
import { NOTE_HINT } from "./versions.js";

/** @import {Desk} from "./main.js" */

/** @param {Desk} desk @param {File} file @param {string} [dataset] Without it, a new one. */
export async function openUpload(desk, file, dataset) {
  const { library, listing } = desk;
  const isNew = dataset === undefined;
  const [bytes, current] = await Promise.all([
    readBytes(file),
    isNew ? null : library.get(dataset),
  ]);
  const name = input({ value: dataset ?? stemOf(file), required: true });
  const [description, link] = [input(), input({ type: "url" })];
  const category = input({ list: "categories" });
  const note = input();
  // Holding it may replace another draft, which must be agreed to.
  const hold = h("input", { type: "checkbox", onchange: () => diff.load(dialog.submitButton) });
  let compared = 0;

  const [preview, newest] = [filePreview(() => diff.load(dialog.submitButton)), newestOnly()];

  /** @param {{[name: string]: unknown}} params */
  const send = (params) =>
    library.publish(name.value, bytes, { file_name: file.name, ...preview.options(), ...params });

  const diff = diffPane(current?.columns ?? [], async (key) => {
    const request = send({ dry_run: true, key, draft: hold.checked });
    newest(request, (reply) => preview.show(reply.preview.file), preview.showRefusal);
    const reply = await request;
    compared = reply.version ?? 0;
    return reply.preview;
  });

  async function publish() {
    const taken = listing.datasets.some((other) => other.name === name.value);
    if (isNew && taken) {
      throw new Error(
        `${quoted(name.value)} exists. Choose another name, or open it to upload a version.`,
      );
    }
    const chosen = await confirmCategory(category.value.trim(), names);
    if (chosen === undefined) return false;
    const { outcome, version } = await send({
      // Nobody's version is replaced unseen.
      if_version: isNew ? 0 : compared,
      draft: hold.checked,
      allow_loss: diff.isAgreed(),
      description: description.value || undefined,
      doc_url: link.value || undefined,
      category: chosen || undefined,
      note: note.value.trim() || undefined,
    });
    await desk.reload({ dataset: name.value, tab: "rows" });
    if (outcome === "updated") return toast(`Published version ${version}`);
    return toast(outcome === "available" ? "Held for review" : "The rows are the same as before");
  }

  const names = named(listing.manifest.categories).map(({ name }) => name);
  const categories = names.map((value) => h("option", { value }));
  const about = div(
    "fields",
    field("Name", name),
    field("Category", category, "Students find it here. Leave it empty to list it later."),
    field("Description", description),
    field("Link to more about it", link),
    h("datalist", { id: "categories" }, categories),
  );
  const holding = h("label", { class: "check" }, hold, "Hold for review before students see it");
  const title = isNew ? "New dataset" : `A new version of ${quoted(dataset)}`;
  const dialog = openDialog(
    title,
    [isNew && about, preview.element, diff.element, field("Note", note, NOTE_HINT), holding],
    {
      size: "wide",
      submit: { text: "Publish", action: publish },
    },
  );
  await diff.load(dialog.submitButton);
}
