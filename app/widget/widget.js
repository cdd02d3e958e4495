// <pannier-recommendations>, for a shop's own pages. docs/widget.md is its manual.
(() => {
  "use strict";

  // What each kind of page asks for, unless an attribute says otherwise.
  const DEFAULTS = {
    product: { k: 6, rank_by: "lift", variety: 0.5 },
    cart: { k: 6, variety: 0.3 },
    home: { k: 6, variety: 0.3 },
    similar: { k: 6 },
  };

  const HEADINGS = {
    product: "Goes well with this",
    cart: "You may also need",
    home: "Recommended for you",
    similar: "Similar items",
  };
  const TEXTS = {
    "sold-out-heading": "Try one of these instead",
    "add-label": "Add to cart",
    "bought-label": "Bought before",
  };

  // The attributes that become a request's fields of the same name, and how each is read.
  const FIELDS = {
    k: readNumber,
    placement: String,
    "rank-by": String,
    variety: readNumber,
    "min-price": readNumber,
    "max-price": readNumber,
    categories: readList,
    "exclude-categories": readList,
    tags: readList,
    exclude: readList,
    variants: (text) => text !== "false",
  };
  const SUBJECT = ["public-key", "kind", "item", "items", "shopper-id", "shopper-token"];
  const LOOK = ["heading", "currency", "lang", "add-button", ...Object.keys(TEXTS)];

  const NAME = "pannier-recommendations";
  const TIMEOUT_MS = 5000;

  // Sizes are in em, since many themes shrink rem.
  const CSS = `
    :host {
      display: block;
      box-sizing: border-box;
      /* A query container has no width of its own, so it would collapse in a flex row. */
      width: -moz-available;
      width: -webkit-fill-available;
      width: stretch;
      container-type: inline-size;
    }
    :host([hidden]), [hidden] { display: none !important; }
    * { box-sizing: border-box; }
    :focus-visible { outline: 2px solid; outline-offset: 2px; }
    h2 { margin: 0 0 0.7em; font-size: 1.25em; font-weight: 600; line-height: 1.25; overflow-wrap: anywhere; }
    ul {
      --columns: 2;
      display: grid;
      grid-template-columns: repeat(var(--pannier-columns, var(--columns)), minmax(0, 1fr));
      gap: var(--pannier-gap, 0.75em);
      margin: 0;
      padding: 0;
      list-style: none;
    }
    @container (width < 15em) { ul { --columns: 1; } }
    @container (width >= 30em) { ul { --columns: 3; } }
    @container (width >= 58em) { ul { --columns: 6; } }
    @container (width >= 30em) { ul:has(> :nth-child(4):last-child) { --columns: 2; } }
    @container (width >= 38em) { ul:has(> :nth-child(4):last-child) { --columns: 4; } }
    li {
      position: relative;
      display: flex;
      flex-direction: column;
      gap: 0.3em;
      padding: 0.75em;
      border: var(--pannier-border, 1px solid color-mix(in srgb, currentColor 16%, transparent));
      border-radius: var(--pannier-radius, 0.6em);
      background: var(--pannier-card-background, transparent);
      line-height: 1.3;
      overflow-wrap: anywhere;
    }
    [part="picture"] {
      aspect-ratio: var(--pannier-picture-ratio, 1);
      margin-bottom: 0.4em;
      overflow: hidden;
      border-radius: calc(var(--pannier-radius, 0.6em) * 0.6);
      background: color-mix(in srgb, currentColor 6%, transparent);
    }
    img { display: block; width: 100%; height: 100%; object-fit: cover; }
    [part="name"] {
      display: -webkit-box;
      -webkit-box-orient: vertical;
      -webkit-line-clamp: 3;
      overflow: hidden;
      color: inherit;
      font-weight: 500;
      text-decoration: none;
      text-wrap: balance;
    }
    /* The whole card is the link. */
    a::after { content: ""; position: absolute; inset: 0; border-radius: var(--pannier-radius, 0.6em); }
    a:focus-visible { outline: 0; }
    a:focus-visible::after { outline: 2px solid; outline-offset: 1px; }
    a[part="name"]:hover { text-decoration: underline; }
    [part="badge"] { font-size: 0.8em; color: color-mix(in srgb, currentColor 75%, transparent); }
    [part="price"] { margin-top: auto; font-weight: 700; }
    button {
      position: relative;
      min-height: 44px;
      margin-top: auto;
      padding: 0.3em 0.6em;
      border: 0;
      border-radius: calc(var(--pannier-radius, 0.6em) * 0.6);
      background: var(--pannier-button-background, color-mix(in srgb, currentColor 9%, transparent));
      color: var(--pannier-button-color, inherit);
      font: inherit;
      font-size: 0.92em;
      font-weight: 600;
      cursor: pointer;
    }
    [part="price"] + button { margin-top: 0.4em; }
    /* The button's own colour may be that of the page's background. */
    button:focus-visible { outline-color: var(--pannier-button-background, currentColor); }
    @media (hover: hover) {
      button:hover { box-shadow: inset 0 0 0 3em color-mix(in srgb, currentColor 10%, transparent); }
    }
    @media (forced-colors: active) { button { border: 1px solid; } }
  `;

  if (customElements.get(NAME)) return;
  const script = document.currentScript?.src;
  if (!script) return warn("Load widget.js with a plain script tag, and not as a module.");
  if (!("adoptedStyleSheets" in document)) return warn("This browser is too old for the widget.");

  // Unlike a style element, these need nothing from the page's Content-Security-Policy.
  const SHOWN = styleSheet(CSS);
  const EMPTY = styleSheet(":host { display: none !important; }"); // outranks the page's margins and borders

  function styleSheet(text) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(text);
    return sheet;
  }

  function warn(message) {
    console.warn(`Pannier: ${message}`);
  }

  // From attributes to requests

  function readNumber(text) {
    if (!Number.isFinite(Number(text))) throw new Error(`${text} is not a number.`);
    return Number(text);
  }

  /** A JSON array or one value. No separator would do, since an id may hold any character. */
  function readList(text) {
    const values = text.startsWith("[") ? JSON.parse(text) : [text];
    return values.map((value) => String(value ?? "").trim()).filter(Boolean);
  }

  /** What to ask the server, or null while the page has yet to give the item or the cart. */
  function readQuery(element) {
    // A template leaves an attribute blank where it has no value, as for a guest's id.
    const read = (name) => element.getAttribute(name)?.trim() || undefined;
    const [item, cart] = [read("item"), read("items")];
    const kind = read("kind") ?? "home";
    if (!Object.hasOwn(DEFAULTS, kind)) throw new Error(`kind is one of ${Object.keys(DEFAULTS).join(", ")}.`);
    if (kind === "cart" ? !element.hasAttribute("items") : kind !== "home" && !item) return null;

    const fields = { placement: kind, details: true };
    for (const [name, parse] of Object.entries(FIELDS)) {
      if (read(name)) fields[name.replace("-", "_")] = parse(read(name));
    }
    return {
      kind,
      key: read("public-key"),
      items: kind === "home" ? [] : kind === "cart" ? readList(cart ?? "[]") : [item],
      shopper: read("shopper-id") && {
        shopper_id: element.getAttribute("shopper-id"), // untrimmed, as it was signed
        shopper_token: read("shopper-token"),
      },
      fields,
    };
  }

  async function post(route, body, key, signal) {
    const reply = await fetch(new URL(route, script), {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(key && { "X-API-Key": key }) },
      body: JSON.stringify(body),
      credentials: "omit",
      signal,
    });
    if (!reply.ok) {
      const problem = await reply.json().catch(() => null); // a proxy's error page is no JSON
      const error = new Error(problem?.detail ?? `The server answered ${reply.status}.`);
      throw Object.assign(error, { status: reply.status });
    }
    const answer = await reply.json();
    if (answer.unknown_items?.length) warn(`Unknown items: ${JSON.stringify(answer.unknown_items)}`);
    return answer;
  }

  async function recommend({ kind, key, items, shopper, fields }, signal) {
    const body = { ...DEFAULTS[kind], ...fields, items };
    if (shopper) {
      try {
        return await post("recommend", { ...body, ...shopper }, key, signal);
      } catch (error) {
        if (![403, 422].includes(error.status)) throw error; // 422 for an overlong id or token
        warn(error.message);
      }
    }
    return post("recommend", body, key, signal);
  }

  async function similar({ key, items, fields }, signal) {
    const body = { ...DEFAULTS.similar, ...fields, item: items[0], rank_by: undefined };
    return (await post("similar", body, key, signal)).similar;
  }

  async function fetchList(query, signal) {
    const { kind } = query;
    if (kind === "similar") return { kind, entries: await similar(query, signal) };
    const answer = await recommend(query, signal);
    const soldOut = kind === "product" && answer.unavailable_items?.length > 0;
    return { kind, soldOut, entries: soldOut ? await similar(query, signal) : answer.recommendations };
  }

  // From entries to elements

  /** Children that are strings become text, so nothing from the catalogue is ever parsed as markup. */
  function part(tag, name, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.setAttribute("part", name);
    node.append(...children.filter(Boolean));
    return node;
  }

  function webAddress(text) {
    try {
      const url = text?.trim() && new URL(text, document.baseURI);
      return url && ["http:", "https:"].includes(url.protocol) ? url.href : null;
    } catch {
      return null;
    }
  }

  function languageOf(element) {
    const tag = element.closest("[lang]")?.lang ?? document.documentElement.lang;
    try {
      return Intl.getCanonicalLocales(tag.replaceAll("_", "-"));
    } catch {
      return []; // the browser's own
    }
  }

  function priceFormat(element) {
    const currency = element.getAttribute("currency")?.trim();
    try {
      return currency && new Intl.NumberFormat(languageOf(element), { style: "currency", currency });
    } catch {
      warn(`${currency} is not a currency's code, such as EUR.`);
      return null;
    }
  }

  function card(entry, { prices, pictures, text, onAdd }) {
    const { url: href, image: src, price } = entry;
    const name = entry.name || entry.item;
    const onerror = (event) => event.target.remove();
    const add = text("add-label") || TEXTS["add-label"];
    return part(
      "li",
      "card",
      {},
      pictures && part("div", "picture", {}, src && part("img", "image", { loading: "lazy", alt: "", onerror, src })),
      href ? part("a", "name", { href }, name) : part("span", "name", {}, name),
      entry.last_bought && text("bought-label") && part("span", "badge", {}, text("bought-label")),
      prices && Number.isFinite(price) && part("span", "price", {}, prices.format(price)),
      onAdd &&
        part("button", "button", { type: "button", ariaLabel: `${add}: ${name}`, onclick: () => onAdd(entry) }, add),
    );
  }

  class Recommendations extends HTMLElement {
    static observedAttributes = [...SUBJECT, ...Object.keys(FIELDS), ...LOOK];

    #root = this.attachShadow({ mode: "open" });
    #heading = part("h2", "heading");
    #cards = part("ul", "list", { role: "list" }); // Safari drops the role of a list without bullets
    #scheduled = false;
    #request = null; // the newest, whether answered or not
    #list = null;
    #drawn = []; // the item of each card

    constructor() {
      super();
      this.#root.adoptedStyleSheets = [EMPTY];
      this.#root.append(this.#heading, this.#cards);
    }

    get items() {
      try {
        return readList(this.getAttribute("items")?.trim() || "[]");
      } catch {
        return [];
      }
    }

    set items(ids) {
      if (ids === null || ids === undefined) this.removeAttribute("items");
      else this.setAttribute("items", typeof ids === "string" ? ids : JSON.stringify(Array.from(ids)));
    }

    connectedCallback() {
      // A value that the page set before this script had loaded hides the accessors.
      if (Object.hasOwn(this, "items")) {
        const { items } = this;
        delete this.items;
        this.items = items;
      }
      this.#schedule();
    }

    attributeChangedCallback() {
      this.#schedule();
    }

    /** Attributes that change together cause one request. */
    #schedule() {
      if (this.#scheduled) return;
      this.#scheduled = true;
      queueMicrotask(() => {
        this.#scheduled = false;
        if (this.isConnected) this.#update();
      });
    }

    async #update() {
      const request = new AbortController();
      try {
        const query = readQuery(this);
        request.query = JSON.stringify(query);
        if (request.query === this.#request?.query) return this.#draw();
        this.#request?.abort();
        this.#request = request;
        setTimeout(() => request.abort(new Error("The server took too long.")), TIMEOUT_MS);
        const list = query && (await fetchList(query, request.signal));
        if (this.#request !== request) return;
        this.#list = list;
        this.#draw();
      } catch (error) {
        if (request.signal.aborted && this.#request !== request) return;
        warn(error.message);
        this.#request?.abort();
        this.#request = this.#list = null; // so that the next change tries again
        this.#draw();
      }
    }

    #draw() {
      const { kind, soldOut, entries = [] } = this.#list ?? {};
      const safe = entries.map((entry) => ({ ...entry, url: webAddress(entry.url), image: webAddress(entry.image) }));
      const text = (name) => this.getAttribute(name) ?? TEXTS[name] ?? HEADINGS[kind];
      const add = (detail) => this.dispatchEvent(new CustomEvent("pannier-add", { bubbles: true, composed: true, detail }));
      const look = {
        prices: safe.length > 0 && priceFormat(this),
        pictures: safe.some((entry) => entry.image),
        text,
        onAdd: this.hasAttribute("add-button") && add,
      };
      const focused = this.#root.activeElement;
      const place = [...this.#cards.children].indexOf(focused?.parentElement);
      const focusedItem = this.#drawn[place];

      this.#heading.textContent = text(soldOut ? "sold-out-heading" : "heading");
      this.#heading.hidden = !this.#heading.textContent;
      this.#cards.replaceChildren(...safe.map((entry) => card(entry, look)));
      this.#drawn = safe.map((entry) => entry.item);
      this.#root.adoptedStyleSheets = [safe.length ? SHOWN : EMPTY];
      if (focused) this.#refocus(focusedItem, place, focused.localName);
    }

    /** On the same item, or else on the one that took its place. */
    #refocus(item, place, tag) {
      const index = this.#drawn.includes(item) ? this.#drawn.indexOf(item) : Math.min(place, this.#drawn.length - 1);
      const control = this.#cards.children[index]?.querySelector(tag) ?? this.#cards.querySelector("a, button");
      control?.focus({ preventScroll: true });
    }
  }

  customElements.define(NAME, Recommendations);
})();
