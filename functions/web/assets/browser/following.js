// Whether a table from the library still gets the library's new versions.

import { badge, button } from "../ui/controls.js";
import { fill, span } from "../ui/dom.js";
import { confirmThen } from "../ui/overlays.js";
import { quoted } from "../ui/values.js";
import { allRows } from "./scope.js";
import { undoable } from "./undo.js";

/** @import {App} from "./main.js" */
/** @import {TableView} from "./scope.js" */

/** @param {App} app @param {TableView} view */
export function followingMark(app, view) {
  const { table_name } = view.selection;
  const element = span("following");
  /** @type {boolean | null | undefined} It is `null` if the library has no such dataset. */
  let follows;

  function ask() {
    const text = `The library’s rows take the place of ${allRows(view)}, with any changes to them. You can undo this.`;
    const action = async () => {
      await undoable(app, "It follows the library again", "follow_dataset", { table_name });
      await view.refresh();
    };
    confirmThen(`Follow ${quoted(table_name)} again?`, text, { text: "Follow again", action });
  }

  async function check() {
    if (follows === null) return;
    const before = follows;
    follows = await app.project.call("get_following", { table_name });
    if (follows === before || follows === null) return;
    const again = !follows && app.canEdit && button("Follow again", ask, { kind: "quiet" });
    fill(
      element,
      follows
        ? badge("Follows the library", "accent")
        : badge("Your own copy: the library no longer updates it", "warn"),
      again,
    );
  }
  return { element, check, isFollowing: () => follows === true };
}
