// How a column was read, in words.

import { formatNumber } from "./values.js";

/** @import {Reading} from "../client/types.js" */

const TYPES = {
  number: "numbers",
  instant: "dates",
  time: "times",
  boolean: "true or false",
  text: "text",
};

/** "numbers · 2 blank · 1 left out". @param {Reading} reading */
export function describeReading({
  type,
  blank,
  left_out,
  decimal_mark,
  date_order,
  date_order_assumed,
}) {
  const parts = [
    TYPES[type],
    decimal_mark === "comma" && "decimal comma",
    date_order === "day_first" && "day first",
    date_order_assumed && "month first?",
    blank > 0 && `${formatNumber(blank)} blank`,
    left_out > 0 && `${formatNumber(left_out)} left out`,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Reading} reading */
export const explainReading = ({ type, left_out }) =>
  `Sorted, filtered and charted as ${TYPES[type]}.` +
  (left_out > 0 ? " The cells that are not match no range, and sort after the rest." : "");
