import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  checkRef,
  formatGitUrl,
  isUnderPrefix,
  parseGitUrl,
  submoduleUrl,
} from "../../src/formats/git-url.ts";
import { PermanentError } from "../../src/model/errors.ts";

test.each([
  ["https://GIT.example.test:443/team/shop.git", "https://git.example.test/team/shop.git"],
  ["https://bot:hunter22@git.example.test/team/shop", "https://git.example.test/team/shop"],
  ["ssh://deploy@git.example.test:2222/team/shop", "ssh://deploy@git.example.test:2222/team/shop"],
  ["git+ssh://git@[::1]/~/shop", "ssh://git@[::1]/~/shop"],
  ["git@git.example.test:team/shop.git", "git@git.example.test:team/shop.git"],
  ["alias:/srv/shop", "alias:/srv/shop"],
  ["file:///srv/my%20shop", "/srv/my shop"],
  ["/srv/a:b", "/srv/a:b"],
])("reads %s", (text, address) => {
  expect(formatGitUrl(parseGitUrl(text))).toBe(address);
});

test.each([
  "--upload-pack=true",
  "ext::true",
  "fd::3",
  "ssh://-oProxyCommand=true/x",
  "ssh://%2DoProxyCommand/x",
  "ssh://-l@host/x",
  "-oProxyCommand=true:x",
  "git@-host:x",
  "git@host:-x",
  "git@host:team/../other",
  "https://host/team/..%2fother",
  "https://host/a\nb",
  "ftp://host/x",
  "relative/path",
  "",
])("refuses %j", (text) => {
  expect(() => parseGitUrl(text)).toThrow(/is not a git URL/);
});

test("keeps the password out of a refusal", () => {
  expect(() => parseGitUrl("https://bot:hunter22@-host/x")).toThrow('"https://-host/x" is not');
});

test("never gives git an option or a remote helper", () => {
  const pieces = fc.constantFrom(
    "-",
    "ssh://",
    "https://",
    "ext",
    ":",
    "::",
    "@",
    "/",
    "host",
    "%2d",
    " ",
    "[",
    "]",
  );
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 7 }), (parts) => {
      let address: string;
      try {
        address = formatGitUrl(parseGitUrl(parts.join("")));
      } catch (error) {
        return error instanceof PermanentError;
      }
      return !/^-|^\w+::|^ssh:\/\/(?:[^/]*@)?-/.test(address);
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test.each([
  ["https://host/acme/shop.git", "https://host/acme/", true],
  ["https://host/acme/shop.git", "https://HOST", true],
  ["https://host/acme/shop.git", "https://host/acme/shop", true],
  ["https://host/acme/shop", "https://host/acme/shop.git", true],
  ["git@host:acme/shop.git", "ssh://git@host:22/acme", true],
  ["git@host:acme/shop.git", "git@host:", true],
  ["https://host/acme-evil/shop", "https://host/acme", false],
  ["https://host/acme/../other/shop", "https://host/acme", false],
  ["https://host.example.test/acme", "https://host", false],
  ["https://host@other/acme", "https://host", false],
  ["https://host:8443/acme", "https://host", false],
  ["http://host/acme", "https://host", false],
])("%s under %s is %s", (text, prefix, expected) => {
  const url = parseGitUrl(text);
  expect(url.protocol !== "file" && isUnderPrefix(url, prefix)).toBe(expected);
});

test.each([
  ["https://host/team/shop.git", "../lib.git", "https://host/team/lib.git"],
  ["https://host/team/shop", "../../../../other/lib", "https://host/other/lib"],
  ["git@host:team/shop.git", "../../base/lib", "git@host:base/lib"],
  ["/srv/shop", "./lib", "/srv/shop/lib"],
])("the submodule of %s at %s is %s", (parent, text, address) => {
  expect(formatGitUrl(submoduleUrl(parseGitUrl(parent), text))).toBe(address);
});

test("takes the refs that git does, except those that start like an option or a refspec", () => {
  const pieces = fc.constantFrom(
    "main",
    "é",
    "/",
    ".",
    ".lock",
    "@",
    "{",
    "~1",
    ":",
    "*",
    " ",
    "-",
    "+",
    "\n",
  );
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 4 }), (parts) => {
      const ref = parts.join("");
      const valid =
        !/^[-+]/.test(ref) && spawnSync("git", ["check-ref-format", "--allow-onelevel", ref]).status === 0;
      if (valid) checkRef(ref);
      else expect(() => checkRef(ref)).toThrow(PermanentError);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test.each(["hun/ter22", "hun/ter 22", "hun#ter22", "hun?ter22"])(
  "keeps the password %j, which breaks its URL, out of the refusal",
  (password) => {
    expect(() => parseGitUrl(`https://bot:${password}@host/x`)).toThrow('"https://host/x" is not a git URL');
  },
);

test("refuses a control character in a local path, however it gets there", () => {
  expect(() => parseGitUrl("file:///srv/%00/shop")).toThrow("is not a git URL");
  expect(() => submoduleUrl(parseGitUrl("/srv/shop"), "../a\0b")).toThrow("is not a git URL");
});

test("refuses a long URL before it searches it", () => {
  expect(() => parseGitUrl("@[".repeat(2 ** 20))).toThrow("past the limit of 4096 characters");
});

test("keeps a relative submodule on its host when the parent's URL has no path", () => {
  expect(formatGitUrl(submoduleUrl(parseGitUrl("ssh://git@host"), "./.example.test/a"))).toBe(
    "ssh://git@host/.example.test/a",
  );
});
