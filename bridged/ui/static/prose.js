// The page's only markup from data, which markup.py has made safe.

import { h } from "./dom.js";

export const proseFrom = (html) => Object.assign(h("div.prose"), { innerHTML: html });
