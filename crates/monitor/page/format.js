// Numbers as text, and text as elements. Whatever comes from the server becomes a text node, never markup.
"use strict";

/** @param {number} value */
function formatCount(value) {
  return value.toLocaleString("en", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 2 });
}

/** @param {number} value */
function threeDigits(value) {
  return String(Number(value.toPrecision(3)));
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(Number(threeDigits(bytes)), 1)) / 3), units.length - 1);
  return `${threeDigits(bytes / 1000 ** power)} ${units[power]}`;
}

/** @param {number} seconds */
function formatDuration(seconds) {
  const whole = Math.floor(seconds);
  if (seconds < 0.0009995) return `${Math.round(seconds * 1e6)} µs`;
  if (seconds < 0.9995) return `${threeDigits(seconds * 1e3)} ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${whole} s`;
  if (seconds < 7200) return `${Math.floor(whole / 60)} min`;
  return seconds < 172800 ? `${Math.floor(whole / 3600)} h` : `${Math.floor(whole / 86400)} days`;
}

/** @param {number} time Milliseconds since 1970. */
function formatClock(time) {
  return new Date(time).toLocaleTimeString("en-GB");
}

/**
 * @param {string} name A tag, and a class after a dot if there is one.
 * @param {(Node | string)[]} children
 */
function html(name, ...children) {
  const [tag, className] = name.split(".");
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} colour The name of a variable in the style sheet. */
function swatch(colour) {
  const element = html("span.swatch");
  element.style.background = `var(--${colour})`;
  return element;
}

/**
 * @param {number} fraction
 * @param {string} colour
 */
function bar(fraction, colour) {
  const filled = html("div");
  Object.assign(filled.style, { width: `${100 * fraction}%`, background: `var(--${colour})` });
  return html("div.bar", filled);
}

/**
 * @param {string[]} headings One that starts with ">" is over numbers.
 * @param {(Node | string)[][]} rows
 */
function table(headings, rows) {
  const kinds = headings.map((heading) => (heading.startsWith(">") ? ".number" : ""));
  const head = html("tr", ...headings.map((heading, at) => html(`th${kinds[at]}`, heading.replace(">", ""))));
  return html("table", head, ...rows.map((row) => html("tr", ...row.map((cell, at) => html(`td${kinds[at]}`, cell)))));
}
