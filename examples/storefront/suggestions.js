/** Returns a function that takes the cart's item ids and fills `list` with a button for each suggestion. */
export function suggestions({ server, key, list, onAdd }) {
  let pending;

  function entry({ item, name }) {
    const button = document.createElement("button");
    button.textContent = name ?? item;
    button.addEventListener("click", () => onAdd(item, name ?? item));
    const row = document.createElement("li");
    row.append(button);
    return row;
  }

  return async (items) => {
    pending?.abort(); // or a slow answer about an older cart could arrive last
    const { signal } = (pending = new AbortController());
    try {
      const reply = await fetch(`${server}/recommend`, {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-API-Key": key },
        body: JSON.stringify({ items, k: 4 }),
        signal,
      });
      const answer = await reply.json();
      if (!reply.ok) throw new Error(answer.detail);
      list.replaceChildren(...answer.recommendations.map(entry));
    } catch (error) {
      if (signal.aborted) return;
      list.replaceChildren(); // the shop goes on without suggestions
      console.warn("Pannier:", error.message);
    }
  };
}
