import assert from "node:assert/strict";
import { formatSetPath, parseSet } from "../../../src/formats/helm/set.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import { stringifyJson, valueAt } from "../../../src/model/json.ts";
import { keyPaths } from "../../../src/model/values.ts";
import type { Random } from "../random.ts";
import { awkward, type Target, words } from "../target.ts";

const names = words("a b image tag a\\.b x\\,y k\\=v \\[ __proto__ constructor length 0");
const scalars = words("1 true NULL False +5 -12 0x1f 1.5 web a\\,b \\{x} a=b }");

function assignment(random: Random) {
  const index = () => `[${random.oneIn(40) ? random.pick([65_536, 65_537, 1e21]) : random.below(4)}]`;
  const step = () => random.pick(names) + (random.oneIn(3) ? random.list(1, 3, index).join("") : "");
  const scalar = () => random.pick(random.oneIn(4) ? awkward : scalars);
  const value = random.oneIn(4) ? `{${random.list(0, 4, scalar)}}` : scalar();
  return `${random.list(1, random.oneIn(30) ? 35 : 3, step).join(".")}=${value}`;
}

export const target: Target = {
  generate: (random) => random.list(1, 4, () => assignment(random)).join(","),
  tokens: [...words("= , . [ ] { } \\ [0] [65536] =1, ={ }, null"), ...names],
  maxBytes: 2 * 2 ** 20,
  quickInputs: 400,
  run(input) {
    const values = parseSet(input.toString());
    stringifyJson(values);
    for (const path of keyPaths(values).slice(0, 5))
      assert.equal(valueAt(parseSet(`${formatSetPath(path)}=1`), path), 1, "a path is not read back");
  },
  isRefusal: (error) => error instanceof PermanentError,
};
