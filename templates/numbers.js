// Numbers as wording.py writes them in the rest of the report, and as a reader types them.

function count(value) {
  const digits = value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en-US", digits);
}

// `affixes` go before and after the figure.
function money(value, affixes) {
  if (!affixes) return count(value);
  return affixes.join(value < 100 && !Number.isInteger(value) ? value.toFixed(2) : count(value));
}

// An exact half goes to the even digit.
function fixed(value, digits) {
  const [, lower] = value.toFixed(digits + 20).match(/^(.*[02468])50{19}$/) ?? [];
  return lower ?? value.toFixed(digits);
}

// Only 0 and 1 read as 0% and 100%.
function percent(share) {
  if (Number.isNaN(share)) return "n/a";
  const distance = 100 * Math.min(share, 1 - share);
  const digits = distance > 1e-7 ? Math.max(1, Math.ceil(-Math.log10(distance))) : 1;
  return `${fixed(100 * share, digits)}%`;
}

// Null unless the text is a finite number.
function parseNumber(text) {
  const number = Number(text.replace("−", "-"));
  return text.trim() && Number.isFinite(number) ? number : null;
}
