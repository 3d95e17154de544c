// The shapes that the routes take and give.

/** @typedef {string | number | boolean | null} Cell */
/** @typedef {{[column: string]: Cell | undefined}} Fields */
/** @typedef {Fields & {id: number}} Row */
/** @typedef {"=" | "!=" | "is" | "is not" | "<" | "<=" | ">" | ">=" | "contains" | "in" | "blank"} Operator */
/** @typedef {[column: string, operator: Operator, value: Cell | bigint | (Cell | bigint)[]]} Condition */

/**
 * @typedef {object} Query
 * @property {Condition[]} [where] Conditions that must all hold.
 * @property {string} [search] Words that must all appear, whatever their case and accents.
 * @property {string[]} [day_first] Columns in which `5/8/2024` is the 5th of August.
 * @property {string} [order_by]
 * @property {boolean} [descending]
 * @property {string[]} [columns] The columns to return, besides `id`.
 * @property {boolean} [distinct] Keeps the first record of each combination of `columns`.
 * @property {number} [limit]
 * @property {string | null} [cursor] From the previous page.
 * @property {boolean} [is_shared_table] Reads the library instead of the project.
 */

/**
 * How a whole column was read.
 * @typedef {object} Reading
 * @property {"number" | "instant" | "time" | "boolean" | "text"} type
 * @property {number} blank
 * @property {number} left_out The cells that are not of that type.
 * @property {"point" | "comma"} [decimal_mark]
 * @property {"month_first" | "day_first"} [date_order]
 * @property {boolean} [date_order_assumed]
 */

/** @typedef {{[column: string]: Reading}} Readings */
/** @typedef {Query & {table_name: string}} TableQuery */
/** @typedef {{records: Row[], columns: string[], total: number, cursor: string | null, readings: Readings}} Page */

/**
 * @typedef {object} Aggregate
 * @property {(["count"] | ["count" | "sum" | "mean" | "median" | "min" | "max" | "distinct", string])[]} measures
 * @property {string[]} [group_by] Up to two columns.
 * @property {Condition[]} [where]
 * @property {string} [search]
 * @property {string[]} [day_first]
 * @property {boolean} [is_shared_table]
 */

/** @typedef {{groups: {key: Cell[], values: Cell[]}[], readings: Readings}} Aggregated */
/** @typedef {{values: {value: Cell, count: number}[], total: number}} Values */
/** @typedef {"create" | "update" | "delete"} ChangeType */
/** @typedef {{changes: {type: ChangeType, record: Row}[], cursor: string, reset: boolean}} Changes */

/**
 * One write of a batch. `if` is what the stored record must meet, where a key has the column `value`.
 * @typedef {{if?: Condition[]} & (
 *   | {op: "create", table_name: string, record: Fields, ids?: {[column: string]: number}}
 *   | {op: "update", table_name: string, record: Row}
 *   | {op: "patch", table_name: string, id: number, set?: Fields, unset?: string[], add?: {[column: string]: number}}
 *   | {op: "delete", table_name: string, id: number}
 *   | {op: "set_key", key: string, value: unknown}
 *   | {op: "increment", key: string, by?: number}
 * )} Write
 */

/** @typedef {{name: string, published?: boolean, description?: string, datasets?: string[]}} Category */

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {boolean} [published]
 * @property {string} [description]
 * @property {string} [docUrl]
 * @property {number} [lastUpdated] When its rows were published, in milliseconds since 1970.
 * @property {number} [rows]
 * @property {boolean} [current] Whether it is kept fresh from a source.
 */

/** @typedef {{categories: Category[], tables: Entry[]}} Manifest */

export {};
