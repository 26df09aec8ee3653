// Search, links and history. The address holds all state, as in `keys.html?q=price&owner=catalog#shop-key-item_price`.
/* global lookUp */

/** @type {(root: ParentNode, selector: string) => HTMLElement[]} */
const all = (root, selector) => Array.from(root.querySelectorAll(selector));

/** @type {(tag: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const [bar, ownerFilter, found, answer, nothing, contents] = ["search", "#owner", "#found", "#answer", "#nothing", "nav"].map((selector) => all(document, selector)[0]);

/** An item is also found by its section's heading, and by the head of its card. */
const sections = all(document, "section").map((section) => ({
  section,
  cards: all(section, ".card").map((card) => {
    const context = [section.firstElementChild, ...all(card, ".head > :not(small)")].map((part) => part?.textContent).join(" ");
    const items = all(card, ".item").map((item) => ({ item, owner: all(item, ".owner")[0]?.textContent, text: `${context} ${item.textContent}`.toLowerCase() }));
    return { card, items, more: all(card, ".more").at(0) };
  }),
}));

/**
 * What an address points at. A link that names another file, or an older page's `group-0-NAME`, finds the only thing of its kind and name.
 * @type {(url: URL) => HTMLElement | undefined}
 */
function findTarget(url) {
  const id = url.hash.slice(1);
  const ending = /-(?:key|group|script|field|waiver|rule|all)-.+$/.exec(id.replace(/^group-\d+-/, "-group-"))?.[0];
  const alike = ending ? all(document, "main [id]").filter((each) => each.id.endsWith(ending)) : [];
  return alike.find((each) => each.id === id) ?? (alike.length === 1 ? alike[0] : undefined);
}

/** @type {(result: ReturnType<typeof lookUp>) => void} */
function showAnswer({ key, rows }) {
  const lines = rows.flatMap(({ label, text, form }) => {
    const link = form ? [Object.assign(element("a", form.name), { href: `#${form.id}` })] : [];
    return [element("dt", label), element("dd", ...link, text)];
  });
  answer.replaceChildren(element("h3", element("code", key)), element("dl", ...lines));
}

/** Makes the page show what an address says, and gives the target. @type {(url: URL) => HTMLElement | undefined} */
function render(url) {
  const [query, owner, target] = [url.searchParams.get("q") ?? "", url.searchParams.get("owner"), findTarget(url)];
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const result = words.length ? lookUp(query) : undefined;
  let matches = 0;
  for (const { section, cards } of sections) {
    for (const { card, items, more } of cards) {
      for (const { item, owner: own, text } of items) {
        const isFamily = result?.form !== undefined && item.dataset.family === result.form.id;
        const isMatch = isFamily || (words.every((word) => text.includes(word)) && (owner === null || own === owner));
        matches += Number(isMatch);
        item.hidden = !isMatch && !target?.contains(item);
      }
      const hidden = items.filter(({ item }) => item.hidden).length;
      card.hidden = hidden === items.length;
      if (more) Object.assign(more, { hidden: hidden === 0, textContent: `${hidden} more in this group` });
    }
    section.hidden = cards.every(({ card }) => card.hidden);
  }
  const isFiltered = words.length > 0 || owner !== null;
  if (result) showAnswer(result);
  answer.hidden = !result || !(result.looksLikeAKey || (matches === 0 && words.length === 1));
  nothing.hidden = !isFiltered || matches > 0;
  contents.hidden = isFiltered;
  found.textContent = isFiltered ? `${matches} found` : "";
  Object.assign(ownerFilter, { hidden: owner === null, textContent: `× owner ${owner}` });
  if (search.value !== query) search.value = query;
  // Beside the answer, another key's slot would mislead.
  document.body.classList.toggle("declared", result?.form !== undefined);
  all(document, ".target").forEach((former) => former.classList.remove("target"));
  target?.classList.add("target");
  return target;
}

/** Whether the newest entry in the history is a search that is still being typed. */
let isTyping = false;

/** @type {(name: string, value: string, isTyped: boolean) => void} */
function setParameter(name, value, isTyped) {
  const url = new URL(location.href);
  url.hash = "";
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  render(url);
  scrollTo(0, 0);
  // Last, since browsers refuse this when it comes too often.
  history[isTyping && isTyped ? "replaceState" : "pushState"](null, "", url);
  isTyping = isTyped;
}

function followAddress() {
  isTyping = false;
  render(new URL(location.href))?.scrollIntoView();
}

search.addEventListener("input", () => setParameter("q", search.value, true));
ownerFilter.addEventListener("click", () => setParameter("owner", "", false));
document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest(".owner");
  if (button) setParameter("owner", button.textContent ?? "", false);
});
addEventListener("popstate", followAddress);
addEventListener("hashchange", followAddress);
bar.hidden = false;
document.body.classList.add("scripted");
followAddress();
