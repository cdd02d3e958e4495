// A version's report, in a sandbox that cannot reach the key.

import { download, path, send } from "../api.js";
import { el } from "../dom.js";
import { action, heading, region } from "../widgets.js";

export function reportView(_, query) {
  const [model, version] = [query.get("model"), query.get("version")];
  const route = path`models/${model}/versions/${version}/report`;
  const place = el("div.place");
  const save = action("Download", place, () => download(`${model}-${version}.html`, route));
  const report = region(async () => {
    const page = await (await send(route)).text();
    const theme = document.documentElement.style.colorScheme;
    const frame = el("iframe", {
      src: "console/frame.html",
      sandbox: "allow-scripts",
      title: `Report on ${model}`,
    });
    frame.addEventListener("load", () => frame.contentWindow.postMessage({ page, theme }, "*"), {
      once: true,
    });
    return frame;
  });
  return [heading(`Report on ${model}`, el("a", { href: "#/models" }, "All models"), save), place, report];
}
