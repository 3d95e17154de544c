// A dataset's versions and its draft. Nothing becomes current before its diff has been shown.

import { badge, button, emptyState, field, iconButton, input, plainTable } from "../ui/controls.js";
import { div, download, fill, h, span } from "../ui/dom.js";
import { openDialog, toast } from "../ui/overlays.js";
import { formatNumber, quoted } from "../ui/values.js";
import { diffPane } from "./diff.js";
import { when } from "./status.js";

/** @import {Dataset, Version} from "./library.js" */
/** @import {Desk} from "./main.js" */

export const NOTE_HINT = "What changed and why, for other authors.";

/** @type {{[origin: string]: string | undefined}} */
const ORIGINS = {
  upload: "An upload",
  source: "Its source",
  rollback: "A rollback",
  seed: "Seeding",
};

/** @param {Desk} desk @param {Dataset} dataset */
export function versionsPane(desk, dataset) {
  const versions = [...dataset.versions];
  const pane = div("scroll");

  /** @param {Version} version */
  function editNote(version) {
    const box = input({ value: version.note });
    const action = async () => {
      await desk.library.change(dataset.name, "set_note", {
        version: version.number,
        note: box.value,
      });
      version.note = box.value.trim();
      draw();
    };
    openDialog(`Version ${version.number}`, [field("Note", box, NOTE_HINT)], {
      submit: { text: "Save", action },
    });
  }

  /** @param {Version} version */
  function line(version) {
    const { number, rows, published_at, origin, note } = version;
    const save = async () =>
      download(
        await desk.library.exportCsv(dataset.name, number),
        `${dataset.name} v${number}.csv`,
      );
    const tools = [
      iconButton("edit", `Write a note on version ${number}`, () => editNote(version)),
      iconButton("download", `Download version ${number}`, save),
    ];
    const isCurrent = number === dataset.version;
    const changes = button("Changes", () => showChanges(desk, dataset, number), {
      label: `Changes in version ${number}`,
    });
    const back = button("Roll back", () => rollBack(desk, dataset, number), {
      label: `Roll back to version ${number}`,
    });
    return [
      div("badges", `Version ${number}`, isCurrent && badge("Current", "good")),
      when(published_at),
      ORIGINS[origin] ?? origin,
      formatNumber(rows),
      note && span("sentence", note),
      div("row-actions", number > 1 && changes, !isCurrent && back, tools),
    ];
  }

  function draw() {
    const oldest = versions[versions.length - 1].number;
    const more = async () => {
      versions.push(...(await desk.library.get(dataset.name, oldest)).versions);
      draw();
    };
    const head = ["Version", "Published", "From", "Rows", "Note", ""];
    const table = plainTable("Versions", head, versions.map(line));
    fill(pane, table, oldest > 1 && div("actions", button("Show older versions", more)));
  }

  if (versions.length === 0) {
    return div("panel", emptyState("history", "No versions yet", "Every publish is kept here."));
  }
  draw();
  return pane;
}

/** @param {Desk} desk @param {Dataset} dataset @param {number} to */
function showChanges({ library }, { name, columns }, to) {
  const diff = diffPane(columns, async (key) => ({
    diff: await library.diff(name, { from: to - 1, to, key }),
  }));
  const dialog = openDialog(`Changes in version ${to}`, [diff.element], { size: "wide" });
  diff.load(dialog.submitButton);
}

/** @param {Desk} desk @param {Dataset} dataset @param {number} version */
function rollBack(desk, dataset, version) {
  const text = "Projects that follow it get these rows at once. The current version is kept.";
  propose(desk, dataset, version, `Roll back to version ${version}?`, [h("p", {}, text)], {
    text: "Roll back",
    action: (allow_loss) =>
      settle(
        desk,
        dataset,
        "rollback",
        { version, allow_loss },
        `Rolled back to version ${version}`,
      ),
  });
}

/** @param {Desk} desk @param {string} name */
export async function reviewDraft(desk, name) {
  const dataset = await desk.library.get(name);
  if (!dataset.draft) {
    await desk.reload();
    return toast("That draft has been dealt with");
  }
  const { content, reason, listing } = dataset.draft;
  const discard = button("Discard the draft", async () => {
    dialog.close();
    await settle(desk, dataset, "discard", { content }, "Discarded the draft");
  });
  const why = div("spread", h("p", {}, reason), discard);
  const texts = {
    description: listing.description,
    link: listing.doc_url,
    category: listing.category,
  };
  const listed = Object.entries(texts).flatMap(([what, text]) =>
    text === null ? [] : [h("p", {}, `Its ${what} becomes “${text}”.`)],
  );
  const dialog = propose(desk, dataset, "draft", `Review ${quoted(name)}`, [why, ...listed], {
    text: "Approve",
    action: (allow_loss) =>
      settle(desk, dataset, "approve", { content, allow_loss }, "Published the draft"),
  });
}

/**
 * Shows what would change if a version became the current one.
 * @param {Desk} desk @param {Dataset} dataset @param {number | "draft"} to
 * @param {string} title @param {HTMLElement[]} about
 * @param {{text: string, action: (allowLoss: boolean) => Promise<void>}} proposal
 */
function propose({ library }, { name, version, columns }, to, title, about, { text, action }) {
  const diff = diffPane(columns, async (key) => {
    const reply = await library.diff(name, { from: version ?? undefined, to, key });
    return { diff: reply, loss: reply.loss };
  });
  const submit = { text, action: () => action(diff.isAgreed()) };
  const dialog = openDialog(title, [...about, diff.element], { size: "wide", submit });
  diff.load(dialog.submitButton);
  return dialog;
}

/** @param {Desk} desk @param {Dataset} dataset @param {string} action @param {import("./library.js").Params} params @param {string} done */
async function settle(desk, { name }, action, params, done) {
  await desk.library.change(name, action, params);
  await desk.reload();
  toast(done);
}
