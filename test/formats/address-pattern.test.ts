import fc from "fast-check";
import { expect, test } from "vitest";
import { parseGitUrl } from "../../src/formats/git-url.ts";
import { gitAddress, httpAddress, ociAddress, Reach } from "../../src/formats/reach.ts";
import { parseOciUrl } from "../../src/model/oci-url.ts";

/** `GET ` marks a file, and all else but `oci://` is git's. */
function refusalOf(sources: string[], text: string) {
  const repository = text.startsWith("oci://") ? parseOciUrl(text)?.repository : undefined;
  const other = () =>
    text.startsWith("GET ") ? httpAddress(new URL(text.slice(4))) : gitAddress(parseGitUrl(text));
  return new Reach([{ name: "the team shop", sources }]).refusal(
    "It",
    repository ? ociAddress(repository) : other(),
  );
}

const shop = "https://git.example.com/shop/*";

test.each([
  [shop, "https://git.example.com/shop/web.git"],
  [shop, "HTTPS://bot:word@GIT.example.com:443/shop/deep/web"],
  [shop, "GET https://git.example.com/shop/"],
  ["https://git.example.com:443/shop/web.git", "https://git.example.com/shop/web/"],
  ["https://git.example.com/shop/web", "https://git.example.com/shop/web.git"],
  ["https://charts.example.com", "GET https://charts.example.com/web-1.0.0.tgz"],
  ["https://*.example.com/*", "https://a.b.example.com/web"],
  ["http://127.0.0.1:*", "http://127.0.0.1:3000/web"],
  ["git@git.example.com:shop/*", "ssh://git@git.example.com/shop/web"],
  ["ssh://git.example.com/shop/*", "deploy@git.example.com:shop/web"],
  ["registry.example.com:5000/shop", "oci://registry.example.com:5000/shop/web:1"],
  ["oci://index.docker.io/shop/web:1", "oci://shop/web:2"],
  ["file:///srv/my%20git/*", "/srv/my git/web"],
  ["/srv/git/*", "file:///srv/git/web"],
  ["*", "/etc/web"],
])("%s allows %s", (pattern, address) => {
  expect(refusalOf([pattern], address)).toBeUndefined();
});

test.each([
  [shop, "https://git.example.com/shop-labs/web"],
  [shop, "https://git.example.com/shop/"],
  [shop, "https://git.example.com/shop/../bank/web"],
  [shop, "https://git.example.com/shop/%2e%2E/bank/web"],
  [shop, "https://git.example.com/shop\\..\\bank/web"],
  [shop, "GET https://git.example.com/shop/..%2fbank/web"],
  [shop, "GET https://git.example.com/shop/%252e%252e/bank/web"],
  [shop, "GET https://git.example.com/shop/..;/bank/web"],
  [shop, "GET https://git.example.com/shop/..%5cbank/web"],
  [shop, "GET https://git.example.com/bank/web?/shop/#/shop/"],
  [shop, "https://git.example.com@evil.test/shop/web"],
  [shop, "https://git.example.com.evil.test/shop/web"],
  [shop, "https://git.example.com:8443/shop/web"],
  [shop, "http://git.example.com/shop/web"],
  [shop, "https://git.example.com/SHOP/web"],
  [shop, "git.example.com:shop/web"],
  ["https://git.example.com/shop/web", "https://git.example.com/shop/web-secrets"],
  ["https://git.example.com/*.git", "GET https://git.example.com/admin"],
  ["https://*.example.com/*", "https://evil.test/.example.com/web"],
  ["https://*.example.com/*", "https://a.example.com:word@evil.test/web"],
  ["https://*/shop/*", "https://git.example.com/bank/shop/web"],
  ["git@git.example.com:shop/*", "root@git.example.com:shop/web"],
  ["git@*.example.com:shop/*", "git@evil.test:a.example.com:shop/web"],
  ["*/shop/*", "/srv/shop/web"],
  ["/srv/git/*", "/srv/git/../secrets"],
  ["oci://registry.example.com/shop/*", "oci://registry.example.com/bank/shop/web"],
])("%s does not allow %s", (pattern, address) => {
  expect(refusalOf([pattern], address)).toContain(`is outside the sources of the team shop (${pattern}).`);
});

test.each([
  "https://git.example.com/bank/web",
  "https://git.example.com./BANK/web.git",
  "http://git.example.com:8080//bank//web",
  "https://git.example.com/b%61nk%2Fweb",
  "GET https://git.example.com/bank;a/web.git/raw/secret",
  "GET https://git.example.com/shop/..%2fbank/web",
  "git@git.example.com:./bank/web",
])("a denial holds for %s", (address) => {
  const sources = ["*", "!https://git.example.com/bank/web"];
  expect(refusalOf(sources, address)).toContain("is outside the sources");
  expect(refusalOf(["*", "!*bank*"], address)).toContain("is outside the sources");
  expect(refusalOf(sources, "https://git.example.com/bank/website")).toBeUndefined();
});

test("a refusal shows no password", () => {
  expect(refusalOf(["https://bot:s3cret@a.test/"], "https://me:s3cret@b.test/web")).toBe(
    "It https://b.test/web is outside the sources of the team shop (https://a.test/).",
  );
});

test("whatever is allowed stays below the pattern, however often a host decodes it", () => {
  const piece = fc.constantFrom(
    "shop",
    "bank",
    "/",
    "/",
    ".",
    "..",
    "%2e",
    "%2f",
    "%25",
    "2e",
    "\\",
    "%5c",
    "@",
    "?",
    "#",
    "\t",
  );
  const property = fc.property(fc.array(piece, { maxLength: 9 }), (pieces) => {
    const url = new URL(`https://git.example.com/shop/${pieces.join("")}`);
    if (refusalOf([shop], `GET ${url}`)) return true;
    const decoded = (path: string) => path.replace(/%(2e|2f|25|5c)/gi, decodeURIComponent);
    return new URL(url.origin + decoded(decoded(url.pathname))).pathname.startsWith("/shop/");
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
