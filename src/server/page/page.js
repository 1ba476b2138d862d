// The conversation on screen. What the server sends is only ever added as text.

import { Refusal, chat, hasKey, health, setKey } from "./client.js";

const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));

let messages = [];
let answering = null; // the AbortController of the answer on its way
let isSimulated = false;

function showError(error) {
  page.error.textContent = error instanceof Refusal ? error.message : `No answer from the server: ${error.message}`;
  if (error.status === 401) {
    page.error.textContent = hasKey() ? "That API key is wrong." : "This server needs an API key.";
    page["key-form"].hidden = false;
    page.key.focus();
  }
}

async function showServer() {
  const { model, device, simulated } = await health();
  isSimulated = simulated;
  document.title = `${model} · Ingot`;
  page.model.textContent = model;
  page.device.textContent = `on ${device}${simulated ? ", a simulator" : ""}`;
}

function setAnswering(controller) {
  answering = controller;
  if ([page.send, page.stop].includes(document.activeElement)) page.message.focus(); // it is about to be hidden
  page.send.hidden = Boolean(controller);
  page.stop.hidden = !controller;
}

// Keeps the end in view, unless the reader has scrolled away from it.
function following(change) {
  const { scrollHeight, scrollTop, clientHeight } = page.turns;
  change();
  if (scrollHeight - scrollTop - clientHeight < 16) page.turns.scrollTop = page.turns.scrollHeight;
}

function addTurn(question) {
  const turn = page.turn.content.firstElementChild.cloneNode(true);
  turn.querySelector(".question").textContent = question;
  turn.setAttribute("aria-busy", true);
  page.turns.append(turn);
  page.turns.scrollTop = page.turns.scrollHeight;
  return turn;
}

function describeSpeed(speed) {
  return `${speed.toFixed(speed < 1 ? 2 : 1)} tokens/s${isSimulated ? " in the simulator, not on a card" : ""}`;
}

// The server's figures come with the last chunk. Until then, each piece of text is taken for a token.
function noteSpeed(notes, timings, hasText) {
  if (timings) {
    const { predicted_n: tokens, predicted_per_second: speed } = timings;
    notes.count = `${tokens} ${tokens === 1 ? "token" : "tokens"}`;
    notes.speed = speed && describeSpeed(speed);
  } else if (hasText) {
    notes.start ??= performance.now();
    const seconds = (performance.now() - notes.start) / 1000;
    if (seconds > 0.25) notes.speed = `about ${describeSpeed(notes.pieces / seconds)}`;
    notes.pieces++;
  }
}

function showNotes(turn, { end, count, speed }) {
  turn.querySelector(".note").textContent = [end, count, speed].filter(Boolean).join(" · ");
}

function showChunk(turn, { choices: [choice], timings }, notes) {
  const { content, reasoning_content: reasoning } = choice?.delta ?? {};
  if (reasoning) {
    turn.querySelector("details").hidden = false;
    turn.querySelector(".reasoning").append(reasoning);
  }
  if (content) turn.querySelector(".answer").append(content);
  if (choice?.finish_reason === "length") notes.end = "Cut short at the length limit";
  noteSpeed(notes, timings, content || reasoning);
  showNotes(turn, notes);
}

// A question that got nothing goes back to the box, ahead of whatever has been typed there since.
function keepOrTakeBack(turn, question, hasFinished) {
  const [content, reasoning] = [".answer", ".reasoning"].map((part) => turn.querySelector(part).textContent);
  if (content || reasoning || hasFinished) {
    messages.push(question, { role: "assistant", content, ...(reasoning && { reasoning_content: reasoning }) });
  } else {
    turn.remove();
    page.message.value = [question.content, page.message.value].filter(Boolean).join("\n");
  }
}

async function send() {
  const question = { role: "user", content: page.message.value };
  if (answering || !question.content.trim()) return;
  const turn = addTurn(question.content);
  const notes = { pieces: 0 };
  let hasFinished = false;
  page.message.value = page.error.textContent = "";
  setAnswering(new AbortController());
  try {
    for await (const chunk of chat([...messages, question], answering.signal))
      following(() => showChunk(turn, chunk, notes));
    hasFinished = true;
  } catch (error) {
    notes.end = answering.signal.aborted ? "Stopped" : "Broken off";
    if (!answering.signal.aborted) showError(error);
  }
  following(() => showNotes(turn, notes));
  turn.removeAttribute("aria-busy");
  if (turn.isConnected) keepOrTakeBack(turn, question, hasFinished); // a new chat has not replaced it
  setAnswering(null);
}

page["message-form"].addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});

// A touch keyboard has no Shift+Enter, so there Enter starts a line.
page.message.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  send();
});

page.stop.addEventListener("click", () => answering?.abort());

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) answering?.abort();
});

page["new-chat"].addEventListener("click", () => {
  answering?.abort();
  messages = [];
  page.turns.replaceChildren();
  page.error.textContent = "";
  page.message.focus();
});

page["key-form"].addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(page.key.value.trim());
  page.key.value = page.error.textContent = "";
  page["key-form"].hidden = true;
  page.message.focus();
  send();
});

showServer().catch(showError);
