// The one way to the viewer's process, and through it to the daemon.

const token = new URLSearchParams(location.search).get("token");

export async function ask(name, args = {}) {
  let response;
  try {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    response = await fetch(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(args) });
  } catch {
    throw new Error("The viewer has been closed. Run `bridgectl ui` again, and use the page that it opens.");
  }
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Error(await response.text());
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error.message);
  return reply;
}
