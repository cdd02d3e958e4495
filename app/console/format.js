const LOCALE = "en";
const DAY = { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" }; // as the commands and files have it

export const count = (number) => number.toLocaleString(LOCALE, { maximumFractionDigits: 2 });
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const itemName = ({ item, name }) => name || item;
export const words = (identifier) => identifier.replaceAll("_", " ");

/** A feature's value, which may be a number of any size, a text or missing. */
export function featureValue(value) {
  if (typeof value !== "number") return String(value ?? "none");
  return value.toLocaleString(
    LOCALE,
    Math.abs(value) < 100 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 },
  );
}

/** Never rounds a chance to certainty or to nothing. */
export function chance(probability) {
  if (probability < 0.001) return "<0.1%";
  if (probability > 0.995) return ">99%";
  return `${(100 * probability).toFixed(probability < 0.095 ? 1 : 0)}%`;
}

export const percent = (share) => (share === null ? "unknown" : `${Math.round(100 * share)}%`);
export const day = (time) => (time ? new Date(time).toLocaleDateString(LOCALE, DAY) : "Undated");

export function moment(time) {
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" };
  return time ? new Date(time).toLocaleString(LOCALE, { ...DAY, ...clock }) : "Undated";
}
