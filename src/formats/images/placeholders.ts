import { z } from "zod";
import { PermanentError } from "../../model/errors.ts";
import { readYaml } from "../yaml/yaml.ts";
import { placeholderMarker } from "./sites.ts";

const endMarker = "_end_get_imageXXXXX";
const longestPayload = 4096;

const Payload = z.object({ image: z.string().min(1), latestVersion: z.string().nullish() });

/** What kluctl's `images.get_image()` leaves in a manifest. */
export interface Placeholder {
  /** Where it stands in its string, markers included. */
  start: number;
  end: number;
  image: string;
  filter: string;
}

/** The placeholders in a string, in order. Its errors quote none of the string, which may be a secret. */
export function findPlaceholders(text: string): Placeholder[] {
  const found: Placeholder[] = [];
  for (let start = text.indexOf(placeholderMarker); start >= 0; ) {
    const payloadAt = start + placeholderMarker.length;
    const payloadEnd = text.indexOf(endMarker, payloadAt);
    if (payloadEnd < 0) throw broken(`it lacks its end marker, ${endMarker}`);
    const { image, latestVersion } = decode(text.slice(payloadAt, payloadEnd));
    const end = payloadEnd + endMarker.length;
    found.push({ start, end, image, filter: latestVersion || "semver()" });
    start = text.indexOf(placeholderMarker, end);
  }
  return found;
}

function decode(base64: string): z.infer<typeof Payload> {
  if (base64.length > longestPayload) throw broken(`its payload is over ${longestPayload} characters long`);
  if (!z.base64().safeParse(base64).success) throw broken("its payload is not padded base64");
  try {
    return Payload.parse(readYaml(Buffer.from(base64, "base64"), "payload")[0]?.value);
  } catch {
    throw broken('its payload is not JSON such as {"image": "nginx", "latestVersion": "semver()"}');
  }
}

function broken(why: string): PermanentError {
  return new PermanentError(`the image placeholder is broken: ${why}.`);
}
