// The one kind of error that the client gives.

/** A failure, with the `msg`, `type` and `reason` of the server's reply. `status` is 0 without a reply. */
export class DatablockError extends Error {
  name = "DatablockError";

  /** @param {string} msg @param {string | null} type */
  constructor(msg, type, status = 0, reason = type) {
    super(msg);
    this.msg = msg;
    this.type = type;
    this.reason = reason;
    this.status = status;
  }
}

/** @param {unknown} error @param {string} type */
export const failedWith = (error, type) => error instanceof DatablockError && error.type === type;

/** @param {unknown} error @param {string} reason */
export const failedBecause = (error, reason) =>
  error instanceof DatablockError && error.reason === reason;

/** Whether the server said no, and would again. @param {unknown} error */
export const isRefusal = (error) =>
  error instanceof DatablockError && error.status >= 400 && error.status < 429;
