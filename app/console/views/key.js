import { key } from "../api.js";
import { el } from "../dom.js";
import { field, form } from "../widgets.js";

export function keyView(refusal, done) {
  const input = el("input", {
    name: "secret",
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "[ -~]+",
  });
  const use = ({ secret }) => {
    key.set(secret.trim());
    done();
  };
  return el(
    "section.card.gate",
    el("h1", "This server needs a key"),
    el(
      "p.muted",
      "A read key lets you look, and an admin key also lets you upload and train. It is kept for this tab only.",
    ),
    refusal && el("p.notice.error", { role: "alert" }, refusal),
    form("Continue", use, field("API key", input)),
    el("p.muted", "No key yet? On the server, run ", el("code", "pannier keys create --scope admin"), "."),
  );
}
