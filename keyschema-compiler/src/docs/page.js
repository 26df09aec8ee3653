"use strict";
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const found = /** @type {HTMLOutputElement} */ (document.getElementById("found"));

/** @type {(root: ParentNode, selector: string) => HTMLElement[]} */
const all = (root, selector) => Array.from(root.querySelectorAll(selector));

/** An item is also found by the words in the head of its card. */
const cards = all(document, ".card").map((card) => {
  const head = all(card, ".head > *").map((part) => part.textContent).join(" ");
  const items = all(card, ".item").map((item) => ({ item, text: `${head} ${item.textContent}`.toLowerCase() }));
  return { card, items };
});

/** @returns {void} */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let matches = 0;
  for (const { card, items } of cards) {
    const before = matches;
    for (const { item, text } of items) {
      item.hidden = !words.every((word) => text.includes(word));
      matches += item.hidden ? 0 : 1;
    }
    card.hidden = matches === before;
  }
  for (const section of all(document, "section")) {
    section.hidden = !section.querySelector(".card:not([hidden])");
  }
  found.value = words.length ? `${matches} found` : "";
}

search.addEventListener("input", filter);
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.matches(".owner")) {
    search.value = target.textContent ?? "";
    filter();
  }
});
// A link such as `keys.html?q=checkout` opens with that search.
search.value = new URLSearchParams(location.search).get("q") ?? search.value;
filter();
