import assert from "node:assert/strict";
import {
  checkRef,
  formatGitUrl,
  isUnderPrefix,
  parseGitUrl,
  submoduleUrl,
  withoutUserInfo,
} from "../../../src/formats/git-url.ts";
import { repositoryKey } from "../../../src/formats/repository-key.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import type { Random } from "../random.ts";
import { type Target, words } from "../target.ts";

const schemes = words("https https http ssh git git+ssh ssh+git file HTTPS ext ftp");
const users = ["", "", "", ...words("git@ me:pw@ a%40b:p%2Fw@ :pw@ -oProxy@ a@b@ %0a@ %zz@")];
const hosts = words("git.example Git.Example a b_c [::1] [::ffff:1.2.3.4] 0x7f.1 -x é.example xn-- file");
const ports = ["", "", "", ...words(":22 :443 :0 :08080 :99999 :")];
const steps = words("team shop.git shop shop ~me . .. %2e%2E %2f %00 -u a%20b .git é");

function url(random: Random) {
  const path = random.list(0, 4, () => random.pick(steps)).join("/");
  const host = random.pick(users) + random.pick(hosts);
  return random.either(
    () => `${random.pick(schemes)}://${host}${random.pick(ports)}/${path}`,
    () => `${random.pick(schemes)}://${host}${random.pick(ports)}/${path}`,
    () => `${host}:${path}`,
    () => `${random.pick(["/", "file:///", "./", "../"])}${path}`,
  );
}

/** An input has three lines: a URL, that of a submodule or a prefix, and a ref. */
export const target: Target = {
  generate: (random) =>
    [url(random), random.oneIn(2) ? `../${random.pick(steps)}` : url(random), "release/1.x"].join("\n"),
  tokens: [...words(":// : :: @ / // [ ] ? # - %2e ../ .git .lock @{ https:// ssh://"), ...steps],
  maxBytes: 2 ** 20,
  quickInputs: 1000,
  run(input) {
    const [text = "", second = "", ref = ""] = input.toString().split("\n");
    withoutUserInfo(text);
    repositoryKey(text);
    const url = parseGitUrl(text);
    checkForGit(url);
    if (url.protocol !== "file") isUnderPrefix(url, second);
    const submodule = submoduleUrl(url, second);
    checkForGit(submodule);
    if (/^\.\.?\//.test(second))
      assert.deepEqual([submodule.protocol, submodule.host], [url.protocol, url.host], "left its host");
    checkRef(ref);
  },
  isRefusal: (error) => error instanceof PermanentError,
};

/** Git is given the formatted URL, which must name the host that the credentials were chosen for. */
function checkForGit(url) {
  const formatted = formatGitUrl(url);
  assert.doesNotMatch(formatted, /^-|\p{Cc}/u);
  assert.doesNotThrow(() => parseGitUrl(formatted));
  const again = parseGitUrl(formatted);
  assert.deepEqual([again.protocol, again.host, again.password || ""], [url.protocol, url.host, ""]);
}
