// What `keyschema which` says about a key; see `analysis/lookup`. Keys are strings with one character for each byte.

/**
 * @typedef {{kind: "integer", max: string, signed: boolean, pad: number}
 *   | {kind: "enum", values: string[]}
 *   | {kind: "str", ascii: string, beyond: [number, number][], least: number, most: number | null, reserved: string[]}
 *   | {kind: "uuid" | "ip" | "escaped" | "raw"}} Format
 * @typedef {{title: string, separator: string, fields: {name: string, type: string, format: Format}[]}} Schema
 * @typedef {{schema: number, family: number, name: string, id: string, pieces: (string | number)[], rows: [string, string][]}} Form
 * @typedef {{label: string, text: string | string[], form?: Form}} Row A row that has a form starts with that family's name.
 *   In a list, prose and code take turns.
 * @typedef {{key: string, form?: Form, rows: Row[], isCertain: boolean, begun: Form[]}} Answer `isCertain` means that the key has the
 *   fixed text of a family. `begun` has the families whose keys start with an undeclared one.
 */

/** @type {{schemas: Schema[], forms: Form[], commands: Record<string, string[]>}} */
const { schemas, forms, commands } = JSON.parse(document.getElementById("keys")?.textContent ?? "");

/** @type {(text: string) => string} */
const toBytes = (text) => Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");

/** @type {(bytes: string) => string | undefined} */
function toText(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
  } catch {
    return undefined;
  }
}

/** Spells out what is invisible or not UTF-8. @type {(bytes: string) => string} */
function show(bytes) {
  /** @type {(sign: string) => string} */
  const hex = (sign) => sign.charCodeAt(0).toString(16).padStart(2, "0");
  /** @type {(sign: string) => string} */
  const spell = (sign) => (sign < "\x80" ? `\\x${hex(sign)}` : `\\u{${hex(sign)}}`);
  return bytes.replace(/[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[^ -~]/g, (character) => {
    const text = toText(character)?.replace(/[\p{Cc}\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/u, spell);
    return text ?? Array.from(character, (byte) => `\\x${hex(byte)}`).join("");
  });
}

/** @type {(key: string) => number} */
function slot(key) {
  let crc = 0;
  for (const byte of /^[^{]*\{([^}]+)\}/.exec(key)?.[1] ?? key) {
    crc ^= byte.charCodeAt(0) << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return crc % 16384;
}

/** Whether `text` is an address as Rust writes it. @type {(text: string) => boolean} */
function isAddress(text) {
  if (/^(::ffff:)?((25[0-5]|(2[0-4]|1\d|[1-9]|)\d)\.){3}(25[0-5]|(2[0-4]|1\d|[1-9]|)\d)$/.test(text)) return true;
  // A URL writes all but a mapped IPv4 address in the same way.
  const url = `http://[${text}]/`;
  return /^[0-9a-f:]+$/.test(text) && !/^::ffff:[^:]+:[^:]+$/.test(text) && URL.canParse(url) && new URL(url).href === url;
}

/** The value that a field writes as `bytes`, if there is one. @type {(form: Form, field: number, bytes: string) => string | undefined} */
function valueOf(form, field, bytes) {
  const { fields, separator } = schemas[form.schema];
  const [{ format }, text] = [fields[field], toText(bytes)];
  if (text === undefined) return format.kind === "raw" ? show(bytes) : undefined;
  switch (format.kind) {
    case "integer": {
      if (!(format.signed ? /^-?\d+$/ : /^\d+$/).test(text)) return undefined;
      const [number, max] = [BigInt(text), BigInt(format.max)];
      return number <= max && number >= -max - 1n && `${number}`.padStart(format.pad, "0") === text ? `${number}` : undefined;
    }
    case "uuid":
      return /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(text) ? text : undefined;
    case "ip":
      return isAddress(text) ? text : undefined;
    case "enum":
      return format.values.includes(text) ? text : undefined;
    case "str": {
      const ascii = BigInt(format.ascii);
      const areAllowed = Array.from(text, (character) => character.codePointAt(0) ?? 0).every((point) =>
        point < 128 ? (ascii >> BigInt(point)) & 1n : format.beyond.some(([first, last]) => point >= first && point <= last),
      );
      const fits = bytes.length >= format.least && bytes.length <= (format.most ?? Infinity);
      return areAllowed && fits && !format.reserved.includes(text) ? text : undefined;
    }
    case "escaped": {
      const value = text === "%" ? "" : text.replace(/%([0-9A-F]{2})/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
      const written = Array.from(value, (sign) => (`%{}${separator}`.includes(sign) ? `%${sign.charCodeAt(0).toString(16).toUpperCase()}` : sign));
      return (written.join("") || "%") === text ? value : undefined;
    }
    case "raw":
      return text;
  }
}

/** The bytes of each field, the longest with which the rest matches. @type {(form: Form, key: string) => Map<number, string> | undefined} */
function split(form, key) {
  /** @type {Map<number, string>} */
  const values = new Map();
  const deadEnds = new Set();
  /** @type {(place: number, at: number) => boolean} */
  const matches = (place, at) => {
    if (place === form.pieces.length) return at === key.length;
    const [piece, next] = form.pieces.slice(place);
    const known = typeof piece === "string" ? piece : values.get(piece);
    if (known !== undefined || typeof piece === "string") return key.startsWith(known ?? "", at) && matches(place + 1, at + (known ?? "").length);
    // With a repeated field, whether the rest matches also depends on the values so far.
    const state = JSON.stringify([at, form.pieces.slice(place).map((later) => (typeof later === "number" ? values.get(later) : 0))]);
    for (let end = key.length; end >= at && !deadEnds.has(state); end--) {
      const mayFollow = next === undefined ? end === key.length : typeof next !== "string" || key.startsWith(next, end);
      values.set(piece, key.slice(at, end));
      if (mayFollow && valueOf(form, piece, key.slice(at, end)) !== undefined && matches(place + 1, end)) return true;
    }
    values.delete(piece);
    deadEnds.add(state);
    return false;
  };
  return matches(0, 0) ? values : undefined;
}

/** @type {(form: Form, byte: string) => boolean} */
const endsAValue = (form, byte) => byte === "{" || byte === "}" || (byte < "\x80" && byte === schemas[form.schema].separator);

/** @type {(form: Form, key: string) => number | undefined} */
function distance(form, key) {
  const costs = Array.from({ length: key.length + 1 }, (_, at) => at);
  for (const piece of form.pieces) {
    if (typeof piece === "number") {
      for (let at = 0; at < key.length; at++) costs[at + 1] = Math.min(costs[at + 1], costs[at] + Number(endsAValue(form, key[at])));
      continue;
    }
    for (const wanted of piece) {
      let diagonal = costs[0]++;
      for (let at = 0; at < key.length; at++) {
        const cost = Math.min(diagonal + Number(key[at] !== wanted), costs[at] + 1, costs[at + 1] + 1);
        diagonal = costs[at + 1];
        costs[at + 1] = cost;
      }
    }
  }
  return 2 * costs[key.length] <= textLength(form) ? costs[key.length] : undefined;
}

/** @type {(form: Form, key: string) => {at: number, expected: string[]}} */
function departure(form, key) {
  let [starts, furthest] = [[0], { at: 0, expected: [""] }];
  /** @type {(at: number, ...expected: string[]) => void} */
  const leaves = (at, ...expected) => void (furthest = at >= furthest.at ? { at, expected } : furthest);
  form.pieces.forEach((piece, place) => {
    const ends = starts.flatMap((start) => {
      if (typeof piece === "string") {
        const some = Array.from(piece).findIndex((wanted, offset) => wanted !== key[start + offset]);
        if (some >= 0) leaves(start + some, "", show(piece.slice(some)));
        return some < 0 ? [start + piece.length] : [];
      }
      const [next, field] = [form.pieces[place + 1], schemas[form.schema].fields[piece]];
      const fitting = Array.from({ length: key.length - start + 1 }, (_, length) => start + length)
        .filter((end) => end === key.length || typeof next === "number" || endsAValue(form, key[end]) || next?.[0] === key[end])
        .filter((end) => valueOf(form, piece, key.slice(start, end)) !== undefined);
      if (fitting.length === 0) leaves(start, `a value of <${field.name}> (${field.type})`);
      return fitting;
    });
    starts = [...new Set(ends)].sort((one, other) => one - other);
  });
  const end = starts.at(-1);
  if (end !== undefined) leaves(end, end === key.length ? "one value for a field that stands twice" : "the end");
  return furthest;
}

/** @type {<T extends {form: Form}>(all: T[]) => T[]} */
const oncePerFamily = (all) => all.filter(({ form }, place) => all.findIndex((other) => other.form.family === form.family) === place);

/** @type {(key: string) => Row[]} */
function nearest(key) {
  const close = (key.length > 1024 ? [] : forms).flatMap((form) => {
    const edits = distance(form, key);
    return edits === undefined ? [] : [{ form, edits, ...departure(form, key) }];
  });
  close.sort((one, other) => one.edits - other.edits || other.at - one.at);
  // A family has at most two forms.
  return oncePerFamily(close.slice(0, 6)).slice(0, 3).map(({ form, at, expected }) => {
    const [pattern, [needed, ...code]] = [`, ${form.rows[0][1]}: `, expected];
    const start = at === 0 ? [`${pattern}at the start it needs ${needed}`] : [`${pattern}after `, show(key.slice(0, at)), ` it needs ${needed}`];
    return { label: "near", form, text: [...start, ...code] };
  });
}

/** @type {(text: string) => string} */
function unescaped(text) {
  /** @type {Record<string, string>} */
  const named = { n: "\n", r: "\r", t: "\t", a: "\x07", b: "\b" };
  return text.replace(/\\(?:x([0-9a-fA-F]{2})|(.))/gs, (_, hex, sign) => (hex ? String.fromCharCode(parseInt(hex, 16)) : (named[sign] ?? sign)));
}

/** The keys among a command's words, of which the first is its name. @type {(words: string[]) => string[]} */
function keysOf(words) {
  const upper = words.map((word) => word.toUpperCase());
  const names = [upper[0], upper.slice(0, 2).join(" ")];
  const places = Object.keys(commands).find((each) => names.some((name) => commands[each].includes(name)));
  return (places?.split(",") ?? []).flatMap((place) => {
    const [kind, ...numbers] = place.split(" ");
    const [first, step, trailing] = numbers.map(Number);
    /** @type {(start: number, end: number) => string[]} */
    const stepping = (start, end) => words.slice(start, end).filter((_, at) => at % step === 0);
    if (kind === "at") return words.slice(first, first + 1);
    if (kind === "rest") return stepping(first, words.length - trailing);
    if (kind === "counted") return stepping(first + 1, first + 1 + step * Number(words[first]));
    const keywords = upper[0].startsWith("XREAD") ? /^STREAMS$/ : /^(STORE|STOREDIST|KEYS)$/;
    const keyword = upper.findIndex((word, at) => at > 0 && keywords.test(word));
    const later = keyword < 0 ? [] : words.slice(keyword + 1);
    return later.slice(0, { STREAMS: later.length / 2, KEYS: later.length }[upper[keyword]] ?? 1);
  });
}

/** The keys in a pasted text, each as what it may mean, the likelier first. @type {(text: string) => {keys: string[][], isQuoted: boolean}} */
function pasted(text) {
  const trimmed = text.replace(/^[\t\n\f\r ]+|[\t\n\f\r ]+$/g, "");
  const monitored = /\d \[\d.*?\]( ".*)$/s.exec(trimmed)?.[1];
  if (monitored !== undefined) {
    const words = Array.from(monitored.matchAll(/ "((?:\\.|[^"\\])*)"/gsy), ([, word]) => unescaped(word));
    return { keys: keysOf(words).map((key) => [key]), isQuoted: true };
  }
  const bare = trimmed.replace(/,$/, "");
  const [, label, quote, inner] = /^(?:\d+\) )?(b(?!`)|)(["'`])(.*)\2$/s.exec(bare) ?? [];
  if (quote === undefined) return { keys: [[...(bare === trimmed ? [] : [bare]), text, trimmed]], isQuoted: false };
  return { keys: [[label || quote === '"' ? unescaped(inner) : inner, text]], isQuoted: true };
}

/** How many bytes of a key are fixed, or -1 without a form. @type {(form?: Form) => number} */
const textLength = (form) => form?.pieces.filter((piece) => typeof piece === "string").join("").length ?? -1;

/* exported lookUp */
/** @type {(text: string) => {answers: Answer[], isQuoted: boolean, hasSeparator: boolean}} */
function lookUp(text) {
  const { keys, isQuoted } = pasted(toBytes(text));
  return { answers: keys.map(answerFor), isQuoted, hasSeparator: schemas.some(({ separator }) => text.includes(separator)) };
}

/** @type {(spellings: string[]) => Answer} */
function answerFor(spellings) {
  const lengths = spellings.map((each) => textLength(forms.find((form) => split(form, each))));
  const key = spellings[lengths.indexOf(Math.max(...lengths))];
  const [first, ...others] = oncePerFamily(forms.map((form) => ({ form, values: split(form, key) })).filter(({ values }) => values));
  const slotRow = { label: "slot", text: `${slot(key)}` };
  if (!first?.values) {
    // Only a family whose own first text is there counts, since a field can start with anything.
    const begun = forms.filter((form) => typeof form.pieces[0] === "string" && key.length <= 1024 && departure(form, key).at === key.length);
    return { key: show(key), rows: [{ label: "family", text: "none: it is undeclared" }, slotRow, ...nearest(key)], isCertain: false, begun };
  }
  const [{ form }, schema] = [first, schemas[first.form.schema]];
  const rows = [
    { label: "family", text: "", form },
    ...(schemas.length > 1 ? [{ label: "schema", text: schema.title }] : []),
    ...Array.from(first.values, ([field, bytes]) => ({ label: "field", text: `${schema.fields[field].name} = ${show(toBytes(valueOf(form, field, bytes) ?? ""))}` })),
    slotRow,
    ...form.rows.map(([label, text]) => ({ label, text })),
    ...others.map((other) => ({ label: "also fits", text: "", form: other.form })),
  ];
  return { key: show(key), form, rows, isCertain: textLength(form) > 0, begun: [] };
}
