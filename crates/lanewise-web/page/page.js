// @ts-check
import load, { Demo } from "./lanewise_web.js";

const ITEMS = 200_000;
const SIDE = 512;

/**
 * Shows a line on the page, and logs it.
 * @param {string} text
 * @returns {void}
 */
function say(text) {
  const line = document.createElement("li");
  line.textContent = text;
  document.querySelector("ul")?.append(line);
  console.log(`lanewise: ${text}`);
}

try {
  await load();
  const demo = await Demo.open();
  say(`Sorted ${ITEMS} pairs in ${(await demo.sort(ITEMS)).toFixed(2)} ms`);
  say(`Scanned ${ITEMS} items in ${(await demo.scan(ITEMS)).toFixed(2)} ms`);
  const { bytes, milliseconds } = await demo.classify(SIDE);
  document.querySelector("canvas")?.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(bytes), SIDE), 0, 0);
  say(`Classified ${SIDE}x${SIDE} pixels in ${milliseconds.toFixed(2)} ms`);
  say("Done: each result is the same as the CPU's");
} catch (error) {
  say(`Stopped: ${error instanceof Error ? error.message : error}`);
}
