// Node and browsers have both, and so no type library is needed for them.
declare const TextEncoder: new () => { encode(text: string): Uint8Array };
declare const TextDecoder: new (label: string, options: { ignoreBOM: boolean }) => { decode(bytes: Uint8Array): string };

/** Node's Buffer where there is one, since its Redis clients take no other bytes. */
export type $Bytes = typeof globalThis extends { Buffer: { isBuffer(value: unknown): value is infer B } } ? B & Uint8Array : Uint8Array;

/** A key is bytes if its family has a `raw` field. */
export type RedisKey = string | Uint8Array;

/** What EVALSHA needs, and after NOSCRIPT, EVAL. */
export interface ScriptCall<T extends RedisKey> {
  source: string;
  digest: string;
  keys: T[];
  args: T[];
}

/** The schema refuses the value of a field. This does not hold the value, which may be private. */
export class KeyError extends Error {
  readonly field: string;

  constructor(field: string, reason: string) {
    super("key field `" + field + "` " + reason);
    this.name = "KeyError";
    this.field = field;
  }
}

/** The Redis Cluster slot of a key. */
export function slot(key: RedisKey): number {
  const bytes = typeof key === "string" ? UTF8_ENCODER.encode(key) : key;
  const open = bytes.indexOf(0x7b);
  const close = open < 0 ? -1 : bytes.indexOf(0x7d, open);
  let crc = 0;
  for (const byte of close > open + 1 ? bytes.subarray(open + 1, close) : bytes) {
    let mixed = (crc >> 8) ^ byte;
    mixed ^= mixed >> 4;
    crc = ((crc << 8) ^ (mixed << 12) ^ (mixed << 5) ^ mixed) & 0xffff;
  }
  return crc % 16384;
}

/** Groups keys by slot. Within a slot they keep their order. */
export function bySlot<K extends RedisKey>(keys: readonly K[]): Map<number, K[]> {
  const slots = new Map<number, K[]>();
  for (const key of keys) {
    const own = slot(key);
    const earlier = slots.get(own);
    if (earlier) earlier.push(key);
    else slots.set(own, [key]);
  }
  return slots;
}

/** Throws unless all keys share a slot. */
export function requireSameSlot(keys: readonly RedisKey[]): void {
  const slots = [...bySlot(keys).keys()];
  if (slots.length > 1) throw new Error("the keys are in several slots: " + slots.join(", "));
}

const UTF8_ENCODER = new TextEncoder();
const UTF8_DECODER = new TextDecoder("utf-8", { ignoreBOM: true });
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Writes and reads one field, byte for byte as keyschema does in every language. */
interface Codec<Given, Parsed = Given, Encoded = string> {
  encode(value: Given): Encoded;
  accepts(bytes: Uint8Array): boolean;
  in(found: Map<unknown, Uint8Array>): Parsed;
}

const Support = {
  /** `parse` may be lenient, since what it gives must be written as the same bytes again. */
  codec<Given, Parsed extends Given = Given>(encode: (value: Given) => string, parse: (text: string) => Parsed): Codec<Given, Parsed> {
    const read = (bytes?: Uint8Array) => parse(UTF8_DECODER.decode(bytes ?? new Uint8Array()));
    return {
      encode,
      accepts(bytes) {
        try {
          const again = UTF8_ENCODER.encode(encode(read(bytes)));
          return again.length === bytes.length && again.every((byte, at) => byte === bytes[at]);
        } catch {
          return false;
        }
      },
      in(found) {
        return read(found.get(this));
      },
    };
  },

  refuse(field: string, reason: string): never {
    throw new KeyError(field, reason);
  },

  integer(field: string, least: number, most: number, width: number): Codec<number> {
    return Support.codec((value: number) => {
      if (!Number.isInteger(value) || value < least || value > most) Support.refuse(field, "is not an integer in its range");
      return width === 0 ? `${value}` : `${value}`.padStart(width, "0");
    }, Number);
  },

  big(field: string, least: string, most: string, width: number): Codec<bigint | number, bigint> {
    const [first, last, firstNumber] = [BigInt(least), BigInt(most), Number(least)];
    return Support.codec<bigint | number, bigint>((value) => {
      const fits = typeof value === "bigint" ? value >= first && value <= last : Number.isSafeInteger(value) && value >= firstNumber;
      if (!fits) Support.refuse(field, "is not a bigint or a safe integer in its range");
      return width === 0 ? `${value}` : `${value}`.padStart(width, "0");
    }, BigInt);
  },

  float(field: string): Codec<number> {
    return Support.codec((value: number) => {
      if (typeof value !== "number") Support.refuse(field, "is not a number");
      const size = Math.abs(value);
      if (size === Number.POSITIVE_INFINITY) return value > 0 ? "inf" : "-inf";
      if (size >= 1e16 || (size < 1e-4 && size > 0)) return value.toExponential().replace("+", "");
      return Object.is(value, -0) ? "-0.0" : Number.isInteger(value) ? `${value}.0` : `${value}`;
    }, Number);
  },

  duration(field: string, unit: number): Codec<number> {
    const encode = (millis: number) =>
      Number.isFinite(millis) ? `${BigInt(Math.ceil(millis / unit))}` : Support.refuse(field, "is not a number of milliseconds");
    return Support.codec(encode, (text) => Number(text) * unit);
  },

  flag(field: string): Codec<boolean> {
    const encode = (value: boolean) => (typeof value === "boolean" ? `${Number(value)}` : Support.refuse(field, "is not a boolean"));
    return Support.codec(encode, (text) => text === "1");
  },

  uuid(field: string): Codec<string> {
    const isUuid = (value: string) => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(value);
    return Support.codec((value: string) => (isUuid(value) ? value.toLowerCase() : Support.refuse(field, "is not a UUID")), String);
  },

  ip(field: string): Codec<string> {
    const isV4 = (text: string) => /^((25[0-5]|(2[0-4]|1\d|[1-9]|)\d)\.){3}(25[0-5]|(2[0-4]|1\d|[1-9]|)\d)$/.test(text);
    const asGroups = (v4: string) => {
      const number = v4.split(".").reduce((sum, byte) => sum * 256 + Number(byte), 0);
      return (number >>> 16).toString(16) + ":" + (number & 0xffff).toString(16);
    };
    return Support.codec((value: string) => {
      if (typeof value !== "string") Support.refuse(field, "is not an IP address");
      if (isV4(value)) return value;
      const plain = value.replace(/%.+$/, "").replace(/[^:]+$/, (end) => (isV4(end) ? asGroups(end) : end));
      const [head = [], tail, extra] = plain.split("::").map((half) => (half === "" ? [] : half.split(":")));
      const zeros = tail ? Array<string>(Math.max(1, 8 - head.length - tail.length)).fill("0") : [];
      const written = [...head, ...zeros, ...(tail ?? [])];
      if (extra || written.length !== 8 || !written.every((group) => /^[0-9a-f]{1,4}$/i.test(group))) Support.refuse(field, "is not an IP address");
      const groups = written.map((group) => parseInt(group, 16));
      const text = ":" + groups.map((group) => group.toString(16)).join(":") + ":";
      if (text.startsWith(":0:0:0:0:0:ffff:")) return "::ffff:" + groups.slice(6).flatMap((group) => [group >> 8, group & 255]).join(".");
      const longest = [8, 7, 6, 5, 4, 3, 2].map((count) => ":0".repeat(count) + ":").find((run) => text.includes(run));
      return (longest ? text.replace(longest, "::") : text).replace(/^:([^:])/, "$1").replace(/([^:]):$/, "$1");
    }, String);
  },

  oneOf<T extends string>(field: string, values: readonly T[]): Codec<T> {
    return Support.codec((value: T) => (values.includes(value) ? value : Support.refuse(field, "is none of its values")), (text) => text as T);
  },

  text(field: string): Codec<string> {
    const isText = (value: string) => typeof value === "string" && !LONE_SURROGATE.test(value);
    return Support.codec((value: string) => (isText(value) ? value : Support.refuse(field, "is not Unicode text")), String);
  },

  /** The ranges are pairs of a first and a last code point. */
  str(field: string, shortest: number, longest: number, ranges: readonly number[], reserved: readonly string[]): Codec<string> {
    const isAllowed = (point: number) => ranges.some((last, at) => at % 2 === 1 && point <= last && point >= (ranges[at - 1] ?? 0));
    return Support.codec((value: string) => {
      if (typeof value !== "string") Support.refuse(field, "is not a string");
      let length = 0;
      for (const character of value) {
        const point = character.codePointAt(0) ?? 0;
        if (!isAllowed(point)) Support.refuse(field, "holds a character that the schema does not allow there");
        length += point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
      }
      if (length < shortest) Support.refuse(field, value === "" ? "is empty" : "is too short");
      if (length > longest) Support.refuse(field, "is too long");
      return reserved.includes(value) ? Support.refuse(field, "is a reserved word") : value;
    }, String);
  },

  escaped(field: string, separator: string): Codec<string> {
    const text = Support.text(field);
    const escape = (sign: string) => (("%{}" + separator).includes(sign) ? "%" + sign.charCodeAt(0).toString(16).toUpperCase() : sign);
    return Support.codec(
      (value: string) => text.encode(value).replace(/[!-~]/g, escape) || "%",
      (written) => (written === "%" ? "" : decodeURIComponent(written)),
    );
  },

  raw(field: string): Codec<Uint8Array, Uint8Array, Uint8Array> {
    return {
      encode: (value) => (value instanceof Uint8Array ? value : Support.refuse(field, "is not a Uint8Array")),
      accepts: () => true,
      in(found) {
        return found.get(this) ?? new Uint8Array();
      },
    };
  },

  bytes(...parts: RedisKey[]): $Bytes {
    const joined = Support.joined(parts);
    const node = globalThis as { Buffer?: { from(bytes: ArrayBufferLike): Uint8Array } };
    return (node.Buffer?.from(joined.buffer) ?? joined) as $Bytes;
  },

  joined(parts: RedisKey[]): Uint8Array {
    const pieces = parts.map((part) => (typeof part === "string" ? UTF8_ENCODER.encode(part) : part));
    const joined = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
    pieces.reduce((at, piece) => (joined.set(piece, at), at + piece.length), 0);
    return joined;
  },

  glob(value: RedisKey): string {
    const escape = (text: string) => text.replace(/[*?[\]\\]/g, "\\$&");
    return typeof value === "string" ? escape(value) : Array.from(value, (byte) => (byte < 0x80 ? escape(String.fromCharCode(byte)) : "?")).join("");
  },

  chosen<T>(choice: string, options: readonly (readonly [string, T])[]): T {
    return options.find(([variant]) => variant === choice)?.[1] ?? Support.refuse("one_of", "is none of its families");
  },

  /** The bytes of each field, if the key has one of the forms. Each field gets the longest value with which the rest matches. */
  split(whole: RedisKey, ...forms: (RedisKey | { accepts(bytes: Uint8Array): boolean })[][]): Map<unknown, Uint8Array> | undefined {
    const key = Support.joined([whole]);
    const found = new Map<unknown, Uint8Array>();
    const hasForm = (written: (typeof forms)[number]) => {
      const form = written.map((part) => (typeof part === "string" ? UTF8_ENCODER.encode(part) : part));
      const deadEnds = new Set<number>();
      const known = (place: number) => {
        const part = form[place];
        return part instanceof Uint8Array ? part : found.get(part);
      };
      const mayStand = (place: number, at: number) =>
        place === form.length ? at === key.length : (known(place)?.every((byte, offset) => byte === key[at + offset]) ?? true);
      const matches = (place: number, at: number): boolean => {
        const [part, text, state] = [form[place], known(place), at * form.length + place];
        if (part === undefined || part instanceof Uint8Array || text) {
          return mayStand(place, at) && (text === undefined || matches(place + 1, at + text.length));
        }
        // With a repeated field, whether the rest matches also depends on the values so far.
        if (deadEnds.has(state) && !form.slice(place).some((later) => found.has(later))) return false;
        for (let end = key.length; end >= at; end--) {
          found.set(part, key.subarray(at, end));
          if (mayStand(place + 1, end) && part.accepts(key.subarray(at, end)) && matches(place + 1, end)) return true;
        }
        found.delete(part);
        deadEnds.add(state);
        return false;
      };
      return matches(0, 0);
    };
    return !(typeof whole === "string" && LONE_SURROGATE.test(whole)) && forms.some(hasForm) ? found : undefined;
  },
};
