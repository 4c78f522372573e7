// The page's behavior. Gradio runs this when the component loads, with `element` bound to it.
// All state belongs to one upload, `current`. Replacing it aborts that upload's requests, so a late response is dropped.
const find = (selector) => element.querySelector(selector);
const findAll = (selector) => [...element.querySelectorAll(selector)];
const STORAGE_KEY = "m2f2-session";
const TIMELINE_PLOT = { left: 110 / 600, width: 480 / 600 }; // fractions of the SVG's width
let current = null;
let recorder = null;

function createElement(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

async function sendRequest(path, signal, method = "GET", body = undefined) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const options = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(`session/${path}`, { method, signal, ...options });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response;
}

async function* readJsonLines(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (buffer + chunk.value).split("\n");
    buffer = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      signal.throwIfAborted();
      if (message.error) throw new Error(message.error);
      yield message;
    }
  }
}

function showPlaceholder(title, text, ...children) {
  const placeholder = createElement("div", { className: "placeholder", role: "status" });
  placeholder.append(createElement("h2", { textContent: title }), createElement("p", { textContent: text }), ...children);
  find("#result").replaceChildren(placeholder);
}

function updateControls() {
  for (const button of findAll("#suggestions button, #ask button, #clear, #download")) button.disabled = !current?.id;
  find("#stop").disabled = !current?.pendingCount;
  const stored = current?.id ? { id: current.id, face: current.face, transcript: current.transcript } : null;
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(stored));
}

function resetState(stored = {}) {
  current?.controller.abort();
  current?.chatController.abort();
  if (current?.id) sendRequest(current.id, undefined, "DELETE").catch(() => {});
  if (current?.videoUrl) URL.revokeObjectURL(current.videoUrl);
  const controllers = { controller: new AbortController(), chatController: new AbortController() };
  current = { transcript: [], pendingCount: 0, lastAnswer: Promise.resolve(), ...controllers, ...stored };
  find("#messages").replaceChildren();
  return current;
}

async function analyzeFile(name, loadBlob) {
  const state = resetState({ pendingCount: 1 });
  const { signal } = state.controller;
  const progress = createElement("progress");
  showPlaceholder("Examining…", name, progress);
  updateControls();
  try {
    const blob = await loadBlob(signal);
    const form = new FormData();
    form.append("file", blob, name);
    for await (const message of readJsonLines(await sendRequest("analyze", signal, "POST", form), signal)) {
      if (message.progress?.[1]) [progress.max, progress.value] = [message.progress[1], message.progress[0]];
      if (!message.html) continue;
      state.id = message.id;
      showResult(message.html, blob);
    }
    if (!state.id) throw new Error("The server stopped before it had a result.");
  } catch (error) {
    if (state === current) showPlaceholder(signal.aborted ? "Stopped" : "No result", signal.aborted ? name : error.message);
  }
  state.pendingCount -= 1;
  updateControls();
}

function showResult(html, blob) {
  find("#result").innerHTML = html;
  const video = find("#viewer video");
  if (video && blob) {
    video.onloadeddata = () => video.isConnected && (find("#toggle-player").hidden = false);
    video.src = current.videoUrl = URL.createObjectURL(blob);
  }
  selectFace(current.face ?? Number(find("#viewer").dataset.gravest));
}

function selectFace(face, regions = []) {
  current.face = face;
  for (const button of findAll("[data-face]")) button.ariaPressed = String(Number(button.dataset.face) === face);
  for (const node of findAll(".card, .timeline")) node.toggleAttribute("hidden", Number(node.dataset.owner) !== face);
  for (const node of findAll(".region")) {
    node.classList.toggle("highlighted", Number(node.dataset.owner) === face && regions.includes(node.dataset.region));
  }
  updateControls();
}

function setPlayerVisible(isVisible) {
  const video = find("#viewer video");
  [video.hidden, find(".stage").hidden] = [!isVisible, isVisible];
  find("#toggle-player").textContent = isVisible ? "Show the marked frame" : "Play the clip";
  isVisible ? video.play().catch(() => {}) : video.pause();
}

async function showFrame(time, regions = []) {
  const state = current;
  const request = (state.frameRequest = sendRequest(`${state.id}/frame?time=${time}`, state.controller.signal));
  const html = await request.then((response) => response.text()).catch(() => null);
  if (!html || state !== current || request !== state.frameRequest) return;
  find(".stage").outerHTML = html;
  find("#viewer video").currentTime = Number(find(".stage").dataset.time);
  setPlayerVisible(false);
  selectFace(state.face, regions);
}

function highlightAnswer({ face, regions, time }) {
  selectFace(face, regions);
  if (typeof time === "number") showFrame(time, regions);
}

function appendEntry(entry) {
  const question = createElement("p", { className: "question", textContent: entry.question });
  const answer = createElement("p", { className: "answer", textContent: entry.answer, onclick: () => highlightAnswer(entry) });
  find("#messages").append(question, answer);
  return answer;
}

// A question that is asked during an answer waits for it.
function askQuestion(question) {
  const state = current;
  const { signal } = state.chatController;
  const entry = { face: state.face, question, answer: "" };
  const node = appendEntry(entry);
  const setAnswer = (text) => {
    node.textContent = entry.answer = text;
    node.scrollIntoView({ block: "nearest" });
  };
  state.transcript.push(entry);
  state.pendingCount += 1;
  updateControls();
  state.lastAnswer = state.lastAnswer.then(async () => {
    try {
      const response = await sendRequest(`${state.id}/ask`, signal, "POST", { question, face: entry.face });
      for await (const { answer, ...focus } of readJsonLines(response, signal)) {
        if (!entry.answer) {
          const isStillSelected = entry.face === state.face;
          Object.assign(entry, focus);
          if (isStillSelected) highlightAnswer(entry);
        }
        setAnswer(answer);
      }
    } catch (error) {
      setAnswer(signal.aborted ? entry.answer || "(Stopped.)" : `No answer: ${error.message}`);
    }
    state.pendingCount -= 1;
    updateControls();
  });
}

function stopWork() {
  if (!current.id) current.controller.abort();
  current.chatController.abort();
  current.chatController = new AbortController();
}

function clearChat() {
  const state = current;
  stopWork();
  state.transcript = [];
  find("#messages").replaceChildren();
  selectFace(state.face);
  state.lastAnswer = state.lastAnswer.then(() => sendRequest(`${state.id}/clear`, undefined, "POST").catch(() => {}));
}

async function downloadReport() {
  try {
    const response = await sendRequest(`${current.id}/report`, undefined, "POST", current.transcript);
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: "m2f2-report.html" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    alert(`No report: ${error.message}`);
  }
}

async function openCamera() {
  try {
    find("#camera video").srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
    find("#camera").showModal();
  } catch (error) {
    alert(`The camera is not available: ${error.message}`);
  }
}

function takePhoto() {
  const video = find("#camera video");
  const canvas = createElement("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  find("#camera").close();
  analyzeFile("camera.png", () => new Promise((resolve) => canvas.toBlob(resolve)));
}

function toggleRecording() {
  if (recorder) return find("#camera").close();
  recorder = new MediaRecorder(find("#camera video").srcObject);
  recorder.ondataavailable = ({ data }) => analyzeFile("recording", () => data);
  recorder.start();
  find("#record").textContent = "Stop recording";
}

function releaseCamera() {
  recorder?.stop();
  recorder = null;
  find("#record").textContent = "Record a clip";
  for (const track of find("#camera video").srcObject.getTracks()) track.stop();
}

function acceptFile(event, file) {
  if (!file) return;
  event.preventDefault();
  analyzeFile(file.name, () => file);
}

const clickHandlers = {
  "#choose": () => find("#file").click(),
  "[data-example]": ({ dataset: { example } }) =>
    analyzeFile(example, async (signal) => (await sendRequest(`examples/${example}`, signal)).blob()),
  "[data-face]": (button) => selectFace(Number(button.dataset.face)),
  "#suggestions button": (button) => askQuestion(button.textContent),
  ".timeline": (svg, event) => {
    const { left, width } = svg.getBoundingClientRect();
    showFrame((((event.clientX - left) / width - TIMELINE_PLOT.left) / TIMELINE_PLOT.width) * svg.dataset.duration);
  },
  "#toggle-player": () => setPlayerVisible(find("#viewer video").hidden),
  "#stop": stopWork,
  "#clear": clearChat,
  "#download": downloadReport,
  "#open-camera": openCamera,
  "#take-photo": takePhoto,
  "#record": toggleRecording,
  "#close-camera": () => find("#camera").close(),
};
element.addEventListener("click", (event) => {
  const selector = Object.keys(clickHandlers).find((candidate) => event.target.closest(candidate));
  if (selector) clickHandlers[selector](event.target.closest(selector), event);
});
element.addEventListener("input", ({ target }) => {
  const viewer = find("#viewer");
  if (target.id === "reveal") viewer.style.setProperty("--reveal", `${target.value}%`);
  if (target.id !== "zoom") return;
  viewer.style.setProperty("--zoom", target.value);
  viewer.classList.toggle("zoomed", target.value > 1);
  const center = (find(".box[aria-pressed=true]") ?? find(".stage")).getBoundingClientRect();
  const frame = viewer.getBoundingClientRect();
  viewer.scrollBy(center.x + center.width / 2 - frame.x - frame.width / 2, center.y + center.height / 2 - frame.y - frame.height / 2);
});
find("#ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = find("#question");
  if (!current?.id || !input.value.trim()) return;
  askQuestion(input.value);
  input.value = "";
});
find("#file").addEventListener("change", (event) => {
  acceptFile(event, event.target.files[0]);
  event.target.value = "";
});
find("#camera").addEventListener("close", releaseCamera);
document.addEventListener("paste", (event) => acceptFile(event, event.clipboardData.files[0]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => acceptFile(event, event.dataTransfer.files[0]));

async function restoreSession() {
  const stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  const state = resetState();
  showPlaceholder("Drop a photo or a clip here", "Or paste one, or try an example. A result is an estimate, not proof.");
  updateControls();
  const html = stored && (await sendRequest(`${stored.id}/result`, state.controller.signal).then((r) => r.text(), () => null));
  if (!html || state !== current) return;
  Object.assign(state, stored);
  showResult(html);
  state.transcript.forEach(appendEntry);
}
restoreSession();
