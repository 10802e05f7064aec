// The room builder. A shop's text reaches the page only through textContent.

const $ = (id) => document.getElementById(id);
const RESULTS = 24;
const SETTINGS = ["budget", "style", "room", "arm"];

// `set` is the assortment on show, and `asked` the settings that it was built with.
const state = { set: null, asked: {}, pieces: [], locked: new Set(), currency: null };

async function api(path, query = [], body = undefined) {
  const parameters = new URLSearchParams(!body && $("arm").value ? [...query, ["arm", $("arm").value]] : query);
  const sending = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?${parameters}`, sending).catch(() => {
    throw new Error("the server cannot be reached.");
  });
  const answer = await response.json().catch(() => ({ detail: `the server answered ${response.status}.` }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function describe(ids) {
  return (await api("v1/products", ids.map((id) => ["id", id]))).products;
}

// Runs `load` and shows its result or its failure, unless later work on the element `name` has begun.
const latest = {};
async function attempt(name, notice, load, show) {
  const ticket = (latest[name] = Symbol());
  $(name).ariaBusy = "true";
  try {
    const result = await load();
    if (latest[name] !== ticket) return;
    $(notice).hidden = true;
    show(result);
  } catch (error) {
    if (latest[name] !== ticket) return;
    Object.assign($(notice), { textContent: error.message, hidden: false }).scrollIntoView({ block: "nearest" });
  } finally {
    if (latest[name] === ticket) $(name).ariaBusy = "false";
  }
}

const spaced = (name) => name.replaceAll("_", " ");
const lastLevel = (category) => category.split(" > ").at(-1);

function money(amount) {
  if (amount === null) return "No price";
  const number = amount.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
  if (!state.currency) return number;
  return /\p{Sc}/u.test(state.currency) ? state.currency + number : `${number} ${state.currency}`;
}

function card(template, product, note = "") {
  const element = $(template).content.firstElementChild.cloneNode(true);
  const query = new URLSearchParams({ id: product.item_id, arm: $("arm").value });
  element.dataset.id = product.item_id;
  element.querySelector("img").src = product.has_photo ? `v1/photo?${query}` : "no_photo.svg";
  const title = product.title || product.item_id;
  Object.assign(element.querySelector(".title"), { textContent: title, title });
  element.querySelector(".price").textContent = money(product.price);
  element.querySelector(".note").textContent = product.available ? note : "sold out";
  return element;
}

// Finding a piece

function search() {
  const text = $("search").value.trim();
  const load = async () => (text || !state.set ? api("v1/search", [["q", text], ["limit", RESULTS]]) : null);
  return attempt("finder", "problem", load, (found) => {
    $("finder").hidden = !found;
    if (!found) return;
    const heading = found.products.length ? `Pieces that match “${text}”` : `Nothing on offer matches “${text}”`;
    $("finder-heading").textContent = text ? heading : "Start with a piece that you like";
    $("results").replaceChildren(
      ...found.products.map((product) => Object.assign(card("choice", product), { onclick: () => add(product) })),
    );
  });
}

// It takes the place of a locked piece of its category.
function add(product) {
  const kept = lockedPieces().filter((piece) => !piece.category || piece.category !== product.category);
  return compose([product, ...kept].map((piece) => piece.item_id));
}

// The room

const lockedPieces = () => state.pieces.filter((piece) => state.locked.has(piece.item_id));

function settings() {
  return Object.fromEntries(SETTINGS.map((name) => [name, $(name).value]).filter(([, value]) => value));
}

function compose(items) {
  const asked = settings();
  const load = async () => {
    const answer = await api("v1/compose", [], { items, ...asked });
    return [answer, await describe(answer.assortment.items)];
  };
  return attempt("set", "problem", load, ([answer, products]) => {
    const set = answer.assortment;
    const place = (product) => {
      const before = state.pieces.findIndex((piece) => piece.vertical === product.vertical);
      return before < 0 ? state.pieces.length : before;
    };
    const pieces = products.map((product, at) => ({ ...product, price: set.prices[at], vertical: set.verticals[at] }));
    // Each vertical stays where it was on the page.
    Object.assign(state, { asked, pieces: pieces.sort((a, b) => place(a) - place(b)), locked: new Set(set.seed) });
    $("search").value = "";
    showSet(answer);
    search();
  });
}

// With nothing locked, the first piece stays.
function rebuild() {
  const kept = state.locked.size ? lockedPieces() : state.pieces.slice(0, 1);
  if (kept.length && $("controls").reportValidity()) compose(kept.map((piece) => piece.item_id));
}

function showSet({ assortment: set, arm, version }) {
  state.set = set;
  $("set").hidden = false;
  $("set-name").textContent = spaced(set.room ?? "your set");
  $("why").textContent = [set.style && `style: ${set.style}`, set.reason].filter(Boolean).join(" · ");
  $("total").textContent = set.price === null ? "Some pieces have no price" : money(set.price);
  $("left").textContent = set.budget === null ? `for ${set.items.length} pieces` : `of ${money(set.budget)}`;
  Object.assign($("spent"), { hidden: !set.budget, value: set.budget ? set.price / set.budget : 0 });
  $("version").textContent = `Version ${version}, arm ${arm}`;
  $("pieces").replaceChildren(...state.pieces.map(pieceCard));
  remember();
}

function pieceCard(piece) {
  const element = card("piece", piece);
  const [lock, swap] = element.querySelectorAll("button");
  const showLock = () => {
    const isLocked = state.locked.has(piece.item_id);
    element.classList.toggle("locked", isLocked);
    Object.assign(lock, { ariaPressed: String(isLocked), textContent: isLocked ? "Locked" : "Lock" });
  };
  element.querySelector(".eyebrow").textContent = kindOf(piece);
  lock.onclick = () => {
    state.locked.delete(piece.item_id) || state.locked.add(piece.item_id);
    showLock();
    remember();
  };
  swap.onclick = () => offerSwaps(piece, []);
  swap.disabled = state.pieces.length < 2 || (state.set.room !== null && !piece.vertical);
  showLock();
  return element;
}

const kindOf = (piece) => spaced(lastLevel(piece.vertical ?? piece.category)) || "piece";

// Swapping

function swapRequest(piece, more) {
  const items = state.pieces.map((own) => own.item_id);
  return api("v1/swap", [], { ...state.asked, room: state.set.room, items, piece: piece.item_id, ...more });
}

function offerSwaps(piece, skip) {
  if (!skip.length) {
    $("options").replaceChildren();
    $("swap-problem").hidden = true;
    $("swap-heading").textContent = `Swap the ${kindOf(piece).toLowerCase()}`;
    $("swapper").showModal();
  }
  $("more").disabled = true;
  const load = async () => {
    const answer = await swapRequest(piece, { skip });
    const set = answer.assortment;
    const options = [{ item_id: set.items.at(-1), price: set.prices.at(-1) }, ...set.spares.at(-1)];
    const products = await describe(options.map((option) => option.item_id));
    return [answer, products.map((product, at) => ({ ...product, ...options[at] }))];
  };
  return attempt("options", "swap-problem", load, ([answer, products]) => {
    const choice = (product) => {
      const change = product.price === null || piece.price === null ? 0 : product.price - piece.price;
      const note = change ? (change > 0 ? "+" : "−") + money(Math.abs(change)) : "";
      return Object.assign(card("choice", product, note), { onclick: () => replace(piece, product, answer) });
    };
    $("options").replaceChildren(...products.map(choice));
    const seen = [...skip, ...products.map((product) => product.item_id)];
    Object.assign($("more"), { disabled: products.length < 6, onclick: () => offerSwaps(piece, seen) });
  });
}

// A piece that was chosen by hand is locked.
function replace(piece, product, answer) {
  const set = answer.assortment;
  const prices = [...set.prices.slice(0, -1), product.price];
  const price = prices.includes(null) ? null : prices.reduce((sum, own) => sum + own);
  state.pieces[state.pieces.indexOf(piece)] = { ...product, vertical: piece.vertical };
  state.locked.delete(piece.item_id);
  state.locked.add(product.item_id);
  $("swapper").close();
  showSet({ ...answer, assortment: { ...set, price } });
}

// The address keeps the locked pieces and the settings, so that a room can be sent to a colleague.

function remember() {
  const pieces = lockedPieces().map((piece) => ["piece", piece.item_id]);
  history.replaceState(null, "", `#${new URLSearchParams([...pieces, ...Object.entries(state.asked)])}`);
}

function fill(name, values, anyLabel, wanted) {
  const options = values.map((value) => new Option(spaced(value), value, false, value === wanted));
  $(name).replaceChildren(...(anyLabel ? [new Option(anyLabel, "")] : []), ...options);
  $(name).parentElement.hidden = values.length < 2;
}

async function loadChoices(wanted) {
  const choices = await api("v1/choices");
  state.currency = choices.currency;
  fill("style", choices.styles.toSorted(), "Any", wanted.style);
  fill("room", Object.keys(choices.rooms), "Any", wanted.room);
}

function start() {
  const saved = new URLSearchParams(location.hash.slice(1));
  const load = async () => {
    const arms = Object.keys((await api("health")).live.assortments);
    fill("arm", arms, null, arms.includes(saved.get("arm")) ? saved.get("arm") : "main");
    await loadChoices(Object.fromEntries(saved));
  };
  $("budget").value = saved.get("budget") ?? "";
  attempt("controls", "problem", load, async () => {
    await search();
    if (saved.has("piece")) compose(saved.getAll("piece"));
  });
}

let typing;
$("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, 150);
};
$("controls").onsubmit = (event) => event.preventDefault();
for (const name of ["budget", "style", "room"]) $(name).onchange = rebuild;
$("arm").onchange = () => attempt("controls", "problem", () => loadChoices(settings()), rebuild);
$("rebuild").onclick = rebuild;
$("restart").onclick = () => {
  Object.assign(state, { set: null, asked: {}, pieces: [], locked: new Set() });
  $("set").hidden = true;
  $("search").value = "";
  remember();
  search();
};
onhashchange = () => location.reload();
$("close").onclick = () => $("swapper").close();
start();
