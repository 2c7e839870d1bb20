import fc from "fast-check";
import { expect, test } from "vitest";
import { findPlaceholders } from "../../../src/formats/images/placeholders.ts";

const wrap = (payload: string) => `XXXXXbegin_get_image_${btoa(payload)}_end_get_imageXXXXX`;

test("reads kluctl's placeholder", () => {
  const text =
    "XXXXXbegin_get_image_eyJpbWFnZSI6ICJuZ2lueCIsICJsYXRlc3RWZXJzaW9uIjogInNlbXZlcigpIn0=_end_get_imageXXXXX";
  expect(findPlaceholders(text)).toEqual([
    { start: 0, end: text.length, image: "nginx", filter: "semver()" },
  ]);
});

test("reads a YAML payload, and defaults the filter", () => {
  expect(findPlaceholders(wrap("image: nginx"))).toMatchObject([{ image: "nginx", filter: "semver()" }]);
});

test("finds each placeholder where it stands, whatever text lies around it", () => {
  fc.assert(
    fc.property(fc.array(fc.string({ unit: "grapheme" })), (texts) => {
      const placeholders = texts.map((_, index) => wrap(`{"image": "app${index}"}`));
      const text = texts.map((before, index) => before + placeholders[index]).join("");
      expect(findPlaceholders(text).map(({ start, end }) => text.slice(start, end))).toEqual(placeholders);
    }),
    { seed: 4 },
  );
});

test.each([
  ["XXXXXbegin_get_image_e30=", "lacks its end marker"],
  ["XXXXXbegin_get_image_e30_end_get_imageXXXXX", "not padded base64"],
  [wrap("{"), "not JSON such as"],
  [wrap("{}"), "not JSON such as"],
  [wrap("image: *unset"), "not JSON such as"],
  [wrap('{"image": "a", "latestVersion": 1}'), "not JSON such as"],
])("refuses %s", (text, message) => {
  expect(() => findPlaceholders(text)).toThrow(message);
});
