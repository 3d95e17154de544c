// The edits that were not saved, each with its reason, until they are saved or discarded.

import { button, notice } from "../ui/controls.js";
import { div, h } from "../ui/dom.js";
import { count, quoted, toText } from "../ui/values.js";

/** @import {Edits, PendingCell, PendingRow} from "./edits.js" */

const MAX_QUOTED = 5;
const MAX_CHARACTERS = 80;

/** @param {PendingCell | PendingRow} edit */
function describe(edit) {
  const text =
    "cells" in edit
      ? Object.values(edit.cells)
          .map((it) => toText(it))
          .join(", ")
      : toText(edit.value);
  const shown = quoted(text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text);
  return "cells" in edit
    ? `the new row ${shown}`
    : `${shown} in ${edit.column} of row ${edit.name}`;
}

/** @param {Edits} edits @param {(row: PendingRow) => void} retype Puts a new row back in its inputs. */
export function failureNotices(edits, retype) {
  return [...Map.groupBy(edits.failures(), (edit) => edit.error)].map(([reason, failed]) => {
    const more = failed.length > MAX_QUOTED ? [count(failed.length - MAX_QUOTED, "more edit")] : [];
    const what = [...failed.slice(0, MAX_QUOTED).map(describe), ...more].join("; ");
    const row = failed.find((edit) => "cells" in edit);
    const actions = div(
      "actions",
      button("Try again", () => edits.retry(failed)),
      row && button("Edit", () => retype(row)),
      button("Discard", () => edits.discard(failed)),
    );
    return notice(
      "bad",
      div("spread", h("p", {}, h("strong", {}, `Not saved: ${what}. `), reason), actions),
    );
  });
}
