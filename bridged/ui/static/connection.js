// The one state of the connection. While the page is visible it takes a pulse: the daemon's status, and its revisions,
// which differ whenever an answer might.

import { ask } from "./api.js";

const PULSE_MS = 1000;
const PATIENCE_MS = 4000;

// `state` is connecting, up, stopped, silent or closed. The rest is as last heard.
export const connection = { state: "connecting", advice: "", viewer: null, status: null, revisions: {} };

let timer;
let latest = 0;
let heard;

export async function pulse() {
  clearTimeout(timer);
  const turn = ++latest;
  const news = await ask("pulse", {}, AbortSignal.timeout(PATIENCE_MS)).catch(({ code, message }) =>
    (code === "closed" ? { state: "closed", advice: message } : { state: "silent", advice: "" }));
  if (turn !== latest) return;
  if (!document.hidden) timer = setTimeout(pulse, PULSE_MS);
  Object.assign(connection, news);
  // The minute is in it so that "2 minutes ago" moves on.
  const now = JSON.stringify([news, Math.floor(Date.now() / 60_000)]);
  if (heard !== now) dispatchEvent(new Event("changed"));
  heard = now;
}

document.addEventListener("visibilitychange", () => (document.hidden ? clearTimeout(timer) : pulse()));
