"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const { strings } = data;
const FULL_SHARE = 1e6;
const COUNT_FORMAT = new Intl.NumberFormat("en-US");

// The namespace is explicit because the document may be SVG.
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), properties);
  if (children.length) element.append(...children);
  return element;
}

function formatShare(share) {
  if (!share) return "";
  return share < FULL_SHARE / 2000 ? "<0.1%" : `${((100 * share) / FULL_SHARE).toFixed(1)}%`;
}

function formatCount(count, noun) {
  return `${COUNT_FORMAT.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}
