// Numbers, times and names as people read them.

const NUMBER = new Intl.NumberFormat("en");
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const UNITS = Object.entries({ day: 86400, hour: 3600, minute: 60 });

export const count = (number) => NUMBER.format(number);
export const day = (time) => DAY.format(new Date(time));
export const moment = (time) => MOMENT.format(new Date(time));
export const clock = (time) => CLOCK.format(new Date(time));
export const percent = (share) => `${(share * 100).toFixed(3)}%`;
export const words = (name) => name.replaceAll("_", " ");
export const title = (name) => words(name[0].toUpperCase() + name.slice(1));
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export const compact = (number) => COMPACT.format(number);
export const share = (part) => (part > 0 && part < 0.005 ? "<1%" : `${Math.round(part * 100)}%`);
export const dollars = (cost) => (cost > 0 && cost < 0.005 ? "<$0.01" : DOLLARS.format(cost));

/** An amount in each unit that is known of it. */
export function amounts({ cost, tokens, steps, unpriced_tokens }) {
  const money = cost != null && `${dollars(cost)}${unpriced_tokens ? " or more" : ""}`;
  return [money, tokens > 0 && `${compact(tokens)} tokens`, counted(steps, "step")].filter(Boolean);
}

export function counted(number, one, many = `${one}s`) {
  return `${count(number)} ${number === 1 ? one : many}`;
}

export function fixed(number, digits = 2) {
  const size = Math.abs(number).toFixed(digits);
  return number < 0 && Number(size) ? `−${size}` : size;
}

export function signed(number, digits = 2) {
  const text = fixed(number, digits);
  return Number(text) > 0 ? `+${text}` : text;
}

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? [];
  return unit ? RELATIVE.format(-Math.floor(seconds / size), unit) : "just now";
}

/** Those of the fields that have a value. */
export function given(fields) {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null && value !== ""));
}
