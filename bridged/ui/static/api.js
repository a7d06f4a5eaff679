// The one way to the viewer's process, and through it to the daemon.

const token = new URLSearchParams(location.search).get("token");
const CLOSED = "Run `bridgectl ui` again, and use the page that it opens.";

const failure = (code, message) => Object.assign(new Error(message), { code });

// An error has the daemon's `code`, or "closed" if the viewer's process has gone, or "timeout".
export async function ask(name, args = {}, signal = undefined) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  let response, text;
  try {
    response = await fetch(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(args), signal });
    text = await response.text();
  } catch {
    throw signal?.aborted ? failure("timeout", "No answer came.") : failure("closed", CLOSED);
  }
  if (response.status === 403) throw failure("closed", CLOSED); // another run has taken the port
  if (!response.headers.get("Content-Type")?.includes("json")) throw failure("internal", text);
  const reply = JSON.parse(text);
  if (!response.ok) throw failure(reply.error.code, reply.error.message);
  return reply;
}
