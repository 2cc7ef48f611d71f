// Labels and ids come from users, so they reach the page only through textContent.
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const shownClasses = 20;
const callsAtOnce = 4; // A browser opens six connections to a server, and the counts need one.

// call gives the server's JSON, or { error } whatever has gone wrong.
async function call(path, options = {}) {
  const token = byId("token").value.trim();
  let response;
  try {
    response = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
    if (response.status !== 401) return await response.json();
  } catch {
    return { error: response ? `The reply cannot be read (status ${response.status}).` : "The server does not answer." };
  }
  byId("token-field").hidden = false;
  return { error: "Enter this server's token." };
}

// drawBars takes rows of [name, share of the full width, figure].
function drawBars(table, rows) {
  table.replaceChildren();
  for (const [name, share, figure] of rows) {
    const row = table.insertRow();
    row.appendChild(document.createElement("th")).textContent = name;
    const bar = row.insertCell().appendChild(document.createElement("div"));
    bar.className = "bar";
    bar.style.width = percent(share);
    row.insertCell().textContent = figure;
  }
}

// Photos. Each is { file, card, state, answer, attempt }, and its state is also its card's class.

let photos = [];
const queue = new Set();
let calls = 0;
const inState = (state) => photos.filter((photo) => photo.state === state);

function add(files) {
  const added = [...files].map((file) => {
    const photo = { file, card: byId("card").content.firstElementChild.cloneNode(true) };
    const preview = photo.card.querySelector("img");
    preview.src = URL.createObjectURL(file);
    preview.addEventListener("error", () => (preview.style.visibility = "hidden")); // The server reads more formats than a browser.
    photo.card.querySelector(".name").textContent = file.name;
    photo.card.querySelector("button").addEventListener("click", () => classify([photo]));
    return photo;
  });
  photos = [...added, ...photos];
  byId("photos").prepend(...added.map((photo) => photo.card));
  classify(added);
}

function clear() {
  for (const photo of photos) {
    photo.attempt?.abort();
    URL.revokeObjectURL(photo.card.querySelector("img").src);
    photo.card.remove();
  }
  photos = [];
  queue.clear();
  drawSummary();
}

// classify drops the photos' answers, also those on their way, and asks the chosen model.
function classify(some) {
  for (const photo of some) {
    photo.attempt?.abort();
    setAnswer(photo, undefined);
    queue.add(photo);
  }
  drawSummary();
  while (calls < callsAtOnce && queue.size > 0) sendNext();
}

async function sendNext() {
  const [photo] = queue;
  queue.delete(photo);
  const { signal } = (photo.attempt = new AbortController());
  const query = new URLSearchParams({ id: photo.file.name, model: byId("model").value });
  calls++;
  const answer = await call(`v1/predict?${query}`, { method: "POST", body: photo.file, signal });
  calls--;
  if (!signal.aborted) setAnswer(photo, answer);
  drawSummary();
  if (queue.size > 0) sendNext();
}

function setAnswer(photo, answer) {
  let [state, title, detail] = ["waiting", "Classifying…", ""];
  if (answer?.label) {
    [state, title, detail] = [answer.unfamiliar ? "unfamiliar" : "done", verdict(answer), `${answer.model}, version ${answer.version}`];
  } else if (answer !== undefined) {
    [state, title, detail] = ["failed", "Not classified", answer?.error ?? "The reply is no prediction."];
  }
  Object.assign(photo, { answer, state });
  photo.card.className = state;
  photo.card.querySelector(".verdict").textContent = title;
  photo.card.querySelector(".detail").textContent = detail;
  drawBars(photo.card.querySelector("table"), (answer?.top ?? []).map((c) => [c.label, c.probability, percent(c.probability)]));
}

// A multi-label model answers with a list, which may be empty.
function verdict({ label, labels, abstained }) {
  return labels && !abstained ? labels.join(", ") || "None of the labels" : label;
}

function drawSummary() {
  const states = ["waiting", "unfamiliar", "failed"].map((state) => [inState(state).length, state]).filter(([count]) => count > 0);
  byId("summary").textContent = [[photos.length, photos.length === 1 ? "photo" : "photos"], ...states].map((part) => part.join(" ")).join(", ");
  byId("toolbar").hidden = photos.length === 0;
  byId("retry-all").hidden = inState("failed").length < 2;
}

// Models.

let models = [];
let current; // the model that the photos' answers are from
let listsAsked = 0;
let listShown = 0;

async function refresh() {
  const number = ++listsAsked;
  const list = await call("v1/models", { signal: AbortSignal.timeout(10_000) });
  if (number < listShown) return; // A later list has overtaken this one.
  listShown = number;
  byId("problem").textContent = list.error ?? "";
  byId("problem").hidden = !list.error;
  if (!Array.isArray(list)) return;
  models = list;
  const select = byId("model");
  if (models.map((m) => m.name).join() !== [...select.options].map((o) => o.value).join()) {
    select.replaceChildren(...models.map((m) => new Option(m.name, m.name, false, m.name === select.value)));
  }
  followModel();
}

// followModel asks again when another model is chosen, or the server replaces the chosen one.
function followModel() {
  const chosen = models.find((m) => m.name === byId("model").value);
  const isChosen = (name, version) => name === chosen?.name && version === chosen?.version;
  if (chosen && !isChosen(current?.name, current?.version)) {
    current = chosen;
    classify(photos.filter(({ answer }) => !isChosen(answer?.model, answer?.version)));
  }
  const counts = Object.entries(chosen?.counts ?? {}).sort((a, b) => b[1] - a[1]);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  byId("total").textContent = `${total.toLocaleString()} classified since the server started` +
    (counts.length > shownClasses ? `; the ${shownClasses} most common classes` : "");
  drawBars(byId("counts"), counts.slice(0, shownClasses).map(([label, count]) => [label, count / counts[0][1], count.toLocaleString()]));
}

function poll() {
  refresh().finally(() => setTimeout(poll, 1000));
}

byId("file").addEventListener("change", (event) => {
  add(event.target.files);
  event.target.value = ""; // Else choosing the same files again would be no change.
});
byId("model").addEventListener("change", followModel);
byId("token").addEventListener("input", refresh);
byId("retry-all").addEventListener("click", () => classify(inState("failed")));
byId("clear").addEventListener("click", clear);
addEventListener("paste", (event) => add(event.clipboardData.files));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") add(event.dataTransfer.files);
  });
}
poll();
