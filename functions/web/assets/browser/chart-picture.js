// A chart as the server drew it, on the page or in a PNG.

import { h } from "../ui/dom.js";
import { count, formatNumber } from "../ui/values.js";

/**
 * @typedef {object} Chart
 * @property {string} svg
 * @property {string} title
 * @property {string[]} notes
 * @property {boolean} averages_repeats
 * @property {number} charted
 * @property {{blank: number, not_a_number: number, beyond_limit: number}} left_out
 * @property {string[][]} figures What is drawn, as a table whose first row is its header.
 */

const MARGIN = 20;
const LINE = 18;
const FONT = "12px sans-serif";

/** As an image, an SVG can run no script and load nothing. @param {Chart} chart @param {string} alt */
export const chartImage = ({ svg }, alt) =>
  h("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt });

/** @param {Chart} chart */
export function coverage({ charted, left_out }) {
  const reasons = [
    left_out.blank && `${formatNumber(left_out.blank)} blank`,
    left_out.not_a_number && `${formatNumber(left_out.not_a_number)} without a number or date`,
    left_out.beyond_limit && `${formatNumber(left_out.beyond_limit)} with rarer values`,
  ].filter(Boolean);
  const left = reasons.length > 0 ? `Left out: ${reasons.join(", ")}.` : "None left out.";
  return `${count(charted, "row")} charted. ${left}`;
}

/** The chart over its captions, at twice the size so that it stays sharp in a slide.
 * @param {HTMLImageElement} image @param {string[]} captions @returns {Promise<Blob>}
 */
export async function snapshot(image, captions) {
  await image.decode();
  const [width, height] = [image.naturalWidth, image.naturalHeight];
  const canvas = new OffscreenCanvas(2 * width, 1);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.font = FONT;
  const lines = captions.flatMap((caption) =>
    wrapped(caption, (text) => pen.measureText(text).width <= width - 2 * MARGIN),
  );
  canvas.height = 2 * (height + MARGIN + LINE * lines.length);
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(2, 2);
  pen.drawImage(image, 0, 0, width, height);
  pen.fillStyle = "#5b6275";
  pen.font = FONT;
  for (const [at, line] of lines.entries())
    pen.fillText(line, MARGIN, height + LINE * (at + 1), width - 2 * MARGIN);
  return canvas.convertToBlob();
}

/** @param {string} text @param {(line: string) => boolean} fits */
function wrapped(text, fits) {
  const [first, ...words] = text.split(" ");
  const lines = [first];
  for (const word of words) {
    const longer = `${lines.at(-1)} ${word}`;
    if (fits(longer)) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}
