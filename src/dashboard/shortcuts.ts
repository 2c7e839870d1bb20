/** `/` goes to the search box, and `j` and `k` to the next and the previous row. */
export function listenForShortcuts(): void {
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const next = destination(event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}

function destination(key: string): HTMLElement | null | undefined {
  if (key === "/") return document.querySelector<HTMLElement>("input[type=search]");
  if (key !== "j" && key !== "k") return undefined;
  const links = [...document.querySelectorAll<HTMLElement>("a.row-link")];
  const at = links.findIndex((link) => link.closest("tr")?.contains(document.activeElement));
  return links[Math.max(0, key === "j" ? at + 1 : at - 1)];
}
