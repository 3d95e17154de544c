// What floats above a page: dialogs, menus and toasts.

import { button, iconButton, messageOf, notice, whileBusy } from "./controls.js";
import { div, fill, h, icon, span } from "./dom.js";

/** @import {Child, Icon} from "./dom.js" */

const TOAST_MS = 6000;
const OFFER_MS = 20_000;

/**
 * @typedef {object} Submit
 * @property {string} text
 * @property {() => unknown} action Closes the dialog, unless it throws or gives `false`.
 * @property {boolean} [danger]
 */

/**
 * @param {string} title @param {Child[]} content
 * @param {{submit?: Submit, size?: "medium" | "wide" | "full"}} [options]
 */
export function openDialog(title, content, { submit, size } = {}) {
  const problem = div("dialog-problem");
  const close = () => dialog.close();
  const kind = submit?.danger ? "danger" : "primary";
  const submitButton = h("button", { class: `button ${kind}` }, submit?.text);

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    // Enter in a search box must not press the dialog's button.
    if (document.activeElement?.matches("[type=search]")) return;
    fill(problem);
    try {
      await whileBusy(submitButton, async () => (await submit?.action()) !== false && close());
    } catch (error) {
      fill(problem, notice("bad", messageOf(error)));
    }
  }

  const form = h(
    "form",
    { onsubmit },
    h("header", {}, h("h2", {}, title), iconButton("close", "Close", close)),
    div("dialog-body", content),
    problem,
    submit && h("footer", {}, button("Cancel", close), submitButton),
  );
  const dialog = h("dialog", { class: size, "aria-label": title }, form);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  /** @type {HTMLElement | null} */ (form.querySelector("input, select, textarea"))?.focus();
  const closed = new Promise((resolve) => dialog.addEventListener("close", resolve));
  return { close, closed, submitButton };
}

/** @param {string} title @param {string} text @param {Submit} submit */
export const confirmThen = (title, text, submit) =>
  openDialog(title, [h("p", {}, text)], { submit });

/** @typedef {{text: string, icon?: Icon, danger?: boolean, action: () => unknown}} MenuItem */

/** @param {HTMLElement} anchor @param {(MenuItem | false)[]} items */
export function openMenu(anchor, items) {
  const entries = items.filter((item) => item !== false).map(entry);
  const menu = h("div", { class: "menu", role: "menu", popover: "auto", onkeydown }, entries);

  function close() {
    menu.hidePopover();
    anchor.focus();
  }

  /** @param {MenuItem} item */
  function entry(item) {
    const onclick = () => {
      close();
      return item.action();
    };
    const props = { type: "button", role: "menuitem", class: item.danger && "danger", onclick };
    return h("button", props, item.icon ? icon(item.icon) : span("icon"), item.text);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const at = entries.indexOf(/** @type {HTMLButtonElement} */ (event.target));
    if (step) entries.at((at + step) % entries.length)?.focus();
    else if (event.key === "Tab" || event.key === "Escape") close();
    else return;
    event.preventDefault();
  }

  menu.addEventListener("toggle", () => menu.matches(":popover-open") || menu.remove());
  (anchor.closest("dialog") ?? document.body).append(menu);
  menu.showPopover();
  const { right, bottom } = anchor.getBoundingClientRect();
  menu.style.left = `${Math.max(8, Math.min(right, innerWidth - 8) - menu.offsetWidth)}px`;
  menu.style.top = `${Math.max(8, Math.min(bottom + 4, innerHeight - menu.offsetHeight - 8))}px`;
  entries[0].focus();
}

const toasts = h("div", { class: "toasts", role: "status" });
document.body.append(toasts);

/**
 * Says what just happened. A failure stays until it is dismissed, or the person moves on.
 * @param {string} text
 * @param {{bad?: boolean, offer?: {text: string, action: () => unknown}}} [options]
 */
export function toast(text, { bad = false, offer } = {}) {
  const dismiss = () => element.remove();
  const accept = async () => {
    await offer?.action();
    dismiss();
  };
  const element = div(
    `toast ${bad ? "bad" : ""}`,
    icon(bad ? "alert" : "check"),
    span("toast-text", text),
    offer && button(offer.text, accept),
    iconButton("close", "Dismiss", dismiss),
  );
  fill(toasts, element);
  if (!bad) setTimeout(dismiss, offer ? OFFER_MS : TOAST_MS);
}

export const dismissToast = () => fill(toasts);

// A toast is about the view that it was made in.
addEventListener("hashchange", dismissToast);

// An action that fails is reported here, so that each one need not catch its own errors.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  toast(messageOf(event.reason), { bad: true });
});
