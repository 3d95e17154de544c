// One WebSocket for all that a page watches in a project. It is open while anything is watched and the
// page can be seen, and opens again when the gateway or the network closes it.

/** The gateway closes a socket that has been silent for ten minutes. */
const PING_MS = 4 * 60_000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 5 * 60_000;
/** A socket that lasted this long was no failure. */
const LASTING_MS = 60_000;

/**
 * @typedef {object} Subscription
 * @property {() => object} topic What to subscribe to, from where its holder now is.
 * @property {(payload: any) => void} onMessage
 * @property {(isLive: boolean) => void} onState Hears when messages begin and cease to come.
 */

/** @typedef {{url: string, credentials: {[header: string]: string}}} Address */

export class Socket {
  /** @type {Map<string, Subscription>} */
  #subscriptions = new Map();
  #lastId = 0;
  /** Ends the current socket, and all its timers. @type {AbortController | undefined} */
  #life;
  /** Set once the server has taken our credentials. @type {WebSocket | undefined} */
  #ready;
  #failures = 0;
  #address;
  #parse;

  /** @param {() => Promise<Address>} address @param {(text: string) => any} parse */
  constructor(address, parse) {
    this.#address = address;
    this.#parse = parse;
    globalThis.document?.addEventListener("visibilitychange", () => this.#restart());
  }

  /** @param {Subscription} subscription @param {AbortSignal} signal Ends it. */
  subscribe(subscription, signal) {
    if (signal.aborted) return;
    const id = String(++this.#lastId);
    this.#subscriptions.set(id, subscription);
    signal.addEventListener("abort", () => {
      this.#subscriptions.delete(id);
      if (this.#subscriptions.size > 0) this.#send({ type: "complete", id });
      else this.#restart();
    });
    if (this.#ready) this.#start(id, subscription);
    else if (!this.#life) this.#restart();
  }

  #restart() {
    this.#life?.abort();
    this.#life = undefined;
    this.#lose();
    if (this.#subscriptions.size === 0 || globalThis.document?.hidden || !globalThis.WebSocket)
      return;
    this.#life = new AbortController();
    this.#open(this.#life.signal);
  }

  #lose() {
    if (!this.#ready) return;
    this.#ready = undefined;
    for (const { onState } of this.#subscriptions.values()) onState(false);
  }

  /** @param {AbortSignal} signal */
  async #open(signal) {
    const began = Date.now();
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let retry;
    const tryAgain = () => {
      if (retry !== undefined || signal.aborted) return;
      this.#failures = Date.now() - began > LASTING_MS ? 0 : this.#failures + 1;
      const longest = Math.min(FIRST_RETRY_MS * 2 ** this.#failures, LONGEST_RETRY_MS);
      // The jitter keeps a class that was cut off together from coming back together.
      retry = setTimeout(() => this.#restart(), longest * (0.25 + 0.75 * Math.random()));
    };
    signal.addEventListener("abort", () => clearTimeout(retry));
    try {
      const address = await this.#address();
      if (!signal.aborted) this.#listen(address, tryAgain, signal);
    } catch {
      // Polling goes on meanwhile, and reports whatever is wrong.
      tryAgain();
    }
  }

  /** @param {Address} address @param {() => void} tryAgain @param {AbortSignal} signal */
  #listen({ url, credentials }, tryAgain, signal) {
    const socket = new WebSocket(url, "graphql-transport-ws");
    let isAnswered = true;
    const pings = setInterval(() => {
      // A socket can be dead without ever having closed.
      if (!isAnswered) return this.#restart();
      isAnswered = false;
      this.#send({ type: "ping" });
    }, PING_MS);
    signal.addEventListener("abort", () => {
      clearInterval(pings);
      socket.close();
    });
    /** @param {MessageEvent} event */
    const receive = ({ data }) => {
      const { type, id, payload } = this.#parse(data);
      isAnswered = true;
      if (type === "connection_ack") {
        this.#ready = socket;
        for (const [id, subscription] of this.#subscriptions) this.#start(id, subscription);
      } else if (type === "next") {
        this.#subscriptions.get(id)?.onMessage(payload);
      } else if (type === "error") {
        // Its token may have expired, and a new socket asks for a fresh one.
        this.#subscriptions.get(id)?.onState(false);
        tryAgain();
      } else if (type === undefined) {
        // The gateway's own word that it throttled a message of ours, or that the function failed.
        closed();
      }
    };
    const introduce = () =>
      socket.send(JSON.stringify({ type: "connection_init", payload: credentials }));
    const closed = () => {
      this.#lose();
      tryAgain();
    };
    socket.addEventListener("open", introduce, { signal });
    socket.addEventListener("message", receive, { signal });
    socket.addEventListener("close", closed, { signal });
  }

  /** @param {string} id @param {Subscription} subscription */
  #start(id, { topic, onState }) {
    this.#send({ type: "subscribe", id, payload: topic() });
    onState(true);
  }

  /** @param {object} message */
  #send(message) {
    this.#ready?.send(JSON.stringify(message));
  }
}
