// kubectl's scalars are those of go-yaml 2: YAML 1.1 without sexagesimals, and with Go's integer literals.

export type YamlScalar = null | boolean | number | bigint | string;

const words: ReadonlyMap<string, YamlScalar> = new Map(
  (
    [
      [true, "y Y yes Yes YES true True TRUE on On ON"],
      [false, "n N no No NO false False FALSE off Off OFF"],
      [null, " ~ null Null NULL"],
      [Number.NaN, ".nan .NaN .NAN"],
      [Number.POSITIVE_INFINITY, ".inf .Inf .INF +.inf +.Inf +.INF"],
      [Number.NEGATIVE_INFINITY, "-.inf -.Inf -.INF"],
    ] as const
  ).flatMap(([value, spellings]) => spellings.split(" ").map((word) => [word, value] as const)),
);

const integer = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const float = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const bareFraction = /^\.\d+(?:_\d+)*(?:e[-+]?\d+(?:_\d+)*)?$/i;

/** What unquoted text means. An integer is a `bigint` and a float a `number`, whatever their size. */
export function resolvePlain(text: string): YamlScalar {
  const word = words.get(text);
  if (word !== undefined) return word;
  if (!/^[-+\d]/.test(text) && !bareFraction.test(text)) return text;
  const digits = text.replaceAll("_", "");
  const whole = parseInteger(digits);
  if (whole !== undefined) return whole;
  return float.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

function parseInteger(text: string): bigint | undefined {
  // go-yaml also takes the sign of a binary number after its prefix.
  const [, sign, digits] = integer.exec(text.replace(/^0b([-+])/, "$10b")) ?? [];
  if (digits === undefined) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  const value = sign === "-" ? -size : size;
  return fitsInt64(value) || (sign === "" && value < 2n ** 64n) ? value : undefined;
}

function fitsInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

/** A finite number once it has been through Go's JSON: an int64 where it spells one, else a double. */
export function toJsonNumber(value: number | bigint): number | bigint {
  const nearest = Number(value);
  if (nearest === 0) return 0;
  if (Math.abs(nearest) <= Number.MAX_SAFE_INTEGER || Math.abs(nearest) > 2 ** 63) return nearest;
  const exact = BigInt(String(value));
  return fitsInt64(exact) ? exact : nearest;
}

/** The JSON key that a scalar becomes, if it can be one. */
export function toJsonKey(value: YamlScalar): string | undefined {
  if (value === null || (typeof value === "bigint" && !fitsInt64(value))) return undefined;
  return typeof value === "number" ? formatFloat32(Math.fround(value)) : String(value);
}

/** Go's shortest `%g`. */
function formatFloat32(value: number): string {
  if (Number.isNaN(value)) return ".nan";
  if (!Number.isFinite(value)) return value > 0 ? ".inf" : "-.inf";
  if (Object.is(value, -0)) return "-0";
  let precision = 1;
  while (Math.fround(Number(value.toPrecision(precision))) !== value) precision++;
  const shortest = Number(value.toPrecision(precision));
  const exponential = shortest.toExponential();
  const exponent = Number(exponential.split("e")[1]);
  return exponent < -4 || exponent >= 6 ? exponential.replace(/(?<=e[-+])\d$/, "0$&") : String(shortest);
}

/** What text under an explicit tag means; `undefined` if it is not of that type. */
export function resolveTagged(text: string, tag: string): YamlScalar | undefined {
  const value = resolvePlain(text);
  switch (tag) {
    case "tag:yaml.org,2002:null":
      return value === null ? null : undefined;
    case "tag:yaml.org,2002:bool":
      return typeof value === "boolean" ? value : undefined;
    case "tag:yaml.org,2002:int":
      return typeof value === "bigint" ? value : undefined;
    case "tag:yaml.org,2002:float":
      return typeof value === "bigint" || typeof value === "number" ? Number(value) : undefined;
    case "tag:yaml.org,2002:binary":
      return /^[A-Za-z\d+/=\n]*$/.test(text) ? Buffer.from(text, "base64").toString() : undefined;
    default:
      return text;
  }
}
