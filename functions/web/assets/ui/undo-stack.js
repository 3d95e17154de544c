// A page's own changes, to go back and forth through.

import { isRefusal } from "../client/errors.js";

/** @import {Place} from "./shell.js" */

/** Takes a change back, and gives what takes that back. @typedef {() => Promise<Reversal>} Reversal */
/** @typedef {{reversal: Reversal, place?: Place}} Step */

const MAX_STEPS = 200;

/** It has the event `change`. */
export class UndoStack extends EventTarget {
  /** @type {Step[]} */
  done = [];
  /** @type {Step[]} */
  undone = [];
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();
  #show;

  /** @param {(place?: Place) => Promise<void>} show Brings a step's place into view, so that none is undone unseen. */
  constructor(show) {
    super();
    this.#show = show;
  }

  /** @param {Step} step */
  push(step) {
    this.done = [...this.done.slice(1 - MAX_STEPS), step];
    this.undone = [];
    this.dispatchEvent(new Event("change"));
  }

  /** False if there was nothing to undo. */
  undo() {
    return this.#move("done", "undone");
  }

  redo() {
    return this.#move("undone", "done");
  }

  /** One at a time, however fast the key is pressed. @param {"done" | "undone"} from @param {"done" | "undone"} to */
  #move(from, to) {
    const move = async () => {
      const step = this[from].pop();
      if (!step) return false;
      try {
        const reversal = await step.reversal();
        this[to].push({ ...step, reversal });
      } catch (error) {
        // A step that is refused would be refused again, and hide those before it.
        if (!isRefusal(error)) this[from].push(step);
        throw error;
      } finally {
        this.dispatchEvent(new Event("change"));
      }
      await this.#show(step.place);
      return true;
    };
    const moved = this.#last.then(move, move);
    this.#last = moved;
    return moved;
  }
}
