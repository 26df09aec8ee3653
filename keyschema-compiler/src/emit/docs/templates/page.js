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
const ownerFilter = /** @type {HTMLSelectElement} */ (document.getElementById("owner"));
const [bar, found, answer, nothing, withheld, gone, contents] = ["search", "#found", "#answer", "#nothing", "#withheld", "#gone", "nav"].map((selector) => all(document, selector)[0]);

const noMatch = nothing.textContent;

const owners = [...new Set(all(document, ".owner").map((button) => button.textContent ?? ""))].sort(new Intl.Collator("en", { numeric: true }).compare);
ownerFilter.append(...owners.map((owner) => new Option(owner, owner)));
ownerFilter.hidden = owners.length === 0;

/** An item is also found by its section's heading, and by the head of its card. */
const sections = all(document, "section").map((section) => ({
  section,
  cards: all(section, ".card").map((card) => {
    const context = [section.firstElementChild, ...all(card, ".head > :not(small)")].map((part) => part?.textContent).join(" ");
    const items = all(card, ".item").map((item) => {
      const owner = all(item, ".owner").at(0)?.textContent ?? "";
      return { item, owner, text: `${context} ${item.textContent}`.replace(`owner ${owner}`, "owner ").toLowerCase() };
    });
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

/** @type {(answer: Answer) => HTMLElement[]} */
function answerParts({ key, rows }) {
  const lines = rows.flatMap(({ label, text, form }) => {
    const link = form ? [Object.assign(element("a", form.name), { href: `#${form.id}` })] : [];
    return [element("dt", label), element("dd", ...link, ...[text].flat().map((part, place) => (place % 2 ? element("code", part) : part)))];
  });
  return [element("h3", element("code", key)), element("dl", ...lines)];
}

/** A word that is one owner's whole name does not find the owners whose names are longer. @type {(word: string) => (item: {owner: string, text: string}) => boolean} */
function finder(word) {
  const isOwner = owners.some((owner) => owner.toLowerCase() === word);
  return ({ owner, text }) => text.includes(word) || (isOwner ? owner.toLowerCase() === word : owner.toLowerCase().includes(word));
}

/** Makes the page show what an address says, and gives the target. @type {(url: URL) => HTMLElement | undefined} */
function render(url) {
  const [query, owner, target] = [url.searchParams.get("q") ?? "", url.searchParams.get("owner"), findTarget(url)];
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const finders = words.map(finder);
  const withWords = new Set(sections.flatMap(({ cards }) => cards.flatMap(({ items }) => items)).filter((item) => finders.every((finds) => finds(item))));
  const { answers, isQuoted, hasSeparator } = words.length ? lookUp(query) : { answers: [], isQuoted: false, hasSeparator: false };
  // A name, a pattern, a glob or the start of a key is no key, though a family without fixed text may fit it.
  const mayBeKey = withWords.size === 0 && hasSeparator && !/:\s*$|<\w+>|\*/.test(query);
  const isKey = answers.some(({ isCertain, begun }) => isQuoted || isCertain || (mayBeKey && begun.length === 0));
  const families = new Set(answers.flatMap(({ form, begun }) => (isKey ? (form ?? []) : mayBeKey ? begun : [])).map((form) => form.id));
  let [matches, ofOthers] = [0, 0];
  for (const { section, cards } of sections) {
    for (const { card, items, more } of cards) {
      for (const each of items) {
        const isMatch = families.has(each.item.dataset.family ?? "") || (withWords.has(each) && (owner === null || each.owner === owner));
        matches += Number(isMatch);
        ofOthers += Number(!isMatch && withWords.has(each));
        each.item.hidden = !isMatch && !target?.contains(each.item);
      }
      const hidden = items.filter(({ item }) => item.hidden).length;
      card.hidden = hidden === items.length;
      if (more) Object.assign(more, { hidden: hidden === 0, textContent: `${hidden} more in this group` });
    }
    section.hidden = cards.every(({ card }) => card.hidden);
  }
  const isFiltered = words.length > 0 || owner !== null;
  answer.replaceChildren(...answers.flatMap(answerParts));
  answer.hidden = !isKey;
  withheld.hidden = words.length === 0 || ofOthers === 0;
  withheld.textContent = `The owner filter hides ${ofOthers} that ${ofOthers === 1 ? "matches" : "match"}.`;
  nothing.hidden = !isFiltered || matches > 0 || !withheld.hidden || isKey;
  nothing.textContent = owner === null || owners.includes(owner) ? noMatch : `No family has the owner ${owner}.`;
  gone.hidden = url.hash === "" || target !== undefined;
  gone.textContent = `This page has nothing for the link ${url.hash}. It may have been renamed or removed.`;
  contents.hidden = isFiltered;
  found.textContent = isFiltered ? `${matches} found` : "";
  ownerFilter.value = owner ?? "";
  if (search.value !== query) search.value = query;
  // Beside the answer, another key's slot would mislead.
  document.body.classList.toggle("declared", isKey && families.size > 0);
  all(document, ".target").forEach((former) => former.classList.remove("target"));
  target?.classList.add("target");
  return target;
}

/** Whether the newest entry in the history is a search that is still being typed. */
let isTyping = false;

/** @type {(parameters: Record<string, string>, isTyped: boolean) => void} */
function setParameters(parameters, isTyped) {
  const url = new URL(location.href);
  url.hash = "";
  for (const [name, value] of Object.entries(parameters)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  // First, so that the old entry keeps its scroll position. Browsers refuse it when it comes too often.
  try {
    history[isTyping && isTyped ? "replaceState" : "pushState"](null, "", url);
    isTyping = isTyped;
  } finally {
    render(url);
    scrollTo(0, 0);
  }
}

function followAddress() {
  isTyping = false;
  const target = render(new URL(location.href));
  if (!gone.hidden) scrollTo(0, 0);
  target?.scrollIntoView();
  target?.setAttribute("tabindex", "-1");
  target?.focus({ preventScroll: true });
}

search.addEventListener("input", () => setParameters({ q: search.value }, true));
ownerFilter.addEventListener("change", () => setParameters({ owner: ownerFilter.value }, false));
document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest(".owner");
  if (!button) return;
  setParameters({ owner: button.textContent ?? "", q: "" }, false);
  ownerFilter.focus();
});
addEventListener("popstate", followAddress);
addEventListener("hashchange", followAddress);
bar.hidden = false;
document.body.classList.add("scripted");
followAddress();
