// The server, as the page sees it. Addresses are relative, so that a proxy may put the page under any path.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// The key lasts as long as the tab.
export function setKey(key) {
  sessionStorage.setItem("key", key);
}

export function hasKey() {
  return Boolean(sessionStorage.getItem("key"));
}

async function request(path, options) {
  const key = sessionStorage.getItem("key");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { headers, ...options });
  if (response.ok) return response;
  const body = await response.json().catch(() => null); // a proxy's refusal is not JSON
  throw new Refusal(body?.error?.message ?? `${response.status} ${response.statusText}`, response.status);
}

export async function health() {
  return (await request("health")).json();
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = "", read; !(read = await reader.read()).done; ) {
    const whole = (unfinished + read.value).split("\n");
    unfinished = whole.pop();
    yield* whole;
  }
}

// The chunks of the answer to `messages`. It throws unless they all came.
export async function* chat(messages, signal) {
  const body = JSON.stringify({ messages, stream: true });
  for await (const line of lines(await request("v1/chat/completions", { method: "POST", body, signal }))) {
    if (line === "data: [DONE]") return;
    if (!line.startsWith("data: ")) continue;
    const chunk = JSON.parse(line.slice("data: ".length));
    if (chunk.error) throw new Refusal(chunk.error.message);
    yield chunk;
  }
  throw new Error("the answer broke off");
}
