// Labels and ids come from users, so they reach the page only through textContent.
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const shownClasses = 20;

async function call(path, options = {}) {
  const token = byId("token").value.trim();
  const response = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (response.status === 401) {
    byId("token-field").hidden = false;
    throw new Error("Enter this server's token.");
  }
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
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

let picture;

async function classify(file) {
  if (!file) return;
  picture = file;
  URL.revokeObjectURL(byId("preview").src);
  byId("preview").src = URL.createObjectURL(file);
  const query = new URLSearchParams({ id: file.name, model: byId("model").value });
  const answer = await call(`v1/predict?${query}`, { method: "POST", body: file }).catch((error) => ({ error }));
  if (file !== picture) return; // A newer picture has come meanwhile.
  byId("verdict").textContent = answer.error ? "Not classified" : verdict(answer) + (answer.unfamiliar ? " (unfamiliar picture)" : "");
  byId("detail").textContent = `${file.name}: ${answer.error?.message ?? `${answer.model}, version ${answer.version}`}`;
  drawBars(byId("top"), (answer.top ?? []).map((c) => [c.label, c.probability, percent(c.probability)]));
  refresh();
}

// A multi-label model answers with a list, which may be empty.
function verdict({ label, labels, abstained }) {
  return labels && !abstained ? labels.join(", ") || "None of the labels" : label;
}

async function refresh() {
  const models = await call("v1/models").catch((error) => {
    byId("problem").textContent = error instanceof TypeError ? "The server does not answer." : error.message;
  });
  byId("problem").hidden = Boolean(models);
  if (!models) return;
  const select = byId("model");
  if (models.map((m) => m.name).join() !== [...select.options].map((o) => o.value).join()) {
    select.replaceChildren(...models.map((m) => new Option(m.name, m.name)));
  }
  const counts = Object.entries(models.find((m) => m.name === select.value)?.counts ?? {}).sort((a, b) => b[1] - a[1]);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  byId("total").textContent = `${total.toLocaleString()} classified since the server started` +
    (counts.length > shownClasses ? `; the ${shownClasses} most common classes` : "");
  drawBars(byId("counts"), counts.slice(0, shownClasses).map(([label, count]) => [label, count / counts[0][1], count.toLocaleString()]));
}

byId("file").addEventListener("change", (event) => classify(event.target.files[0]));
byId("model").addEventListener("change", () => (picture ? classify(picture) : refresh()));
byId("token").addEventListener("input", refresh);
for (const outcome of ["load", "error"]) {
  byId("preview").addEventListener(outcome, (event) => (event.target.hidden = outcome === "error"));
}
addEventListener("paste", (event) => classify(event.clipboardData.files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") classify(event.dataTransfer.files[0]);
  });
}
refresh();
setInterval(refresh, 1000);
