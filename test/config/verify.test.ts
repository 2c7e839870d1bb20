import fc from "fast-check";
import { expect, test } from "vitest";
import { AppBuilder } from "../../src/apps/build.ts";
import { parseConfig } from "../../src/config/load.ts";
import { readPublicKeys } from "../../src/formats/public-keys.ts";
import { keyFields } from "../../src/model/spec/verify.ts";
import { checkSentSpecs } from "../../src/server/auth/sent-specs.ts";

const git = "https://git.example.com/acme/shop.git";
const oci = "oci://registry.example.com/acme/shop";
const sshKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5";
const pem = "-----BEGIN PUBLIC KEY-----\nMFkw\n-----END PUBLIC KEY-----\n";
const load = (shop: object) => parseConfig({ apps: { shop } }, "/etc");

test.each([
  [{ source: { git, verify: {} } }, "verify: needs one of: allowedSigners, gpgKeys, secret."],
  [{ source: { git, verify: { cosignKey: pem } } }, "cosignKey: is not for git"],
  [{ source: { oci, verify: { cosignKey: pem, signed: "tag" } } }, "signed: is only for git"],
  [
    { source: { dir: ".", verify: { gpgKeys: { file: "keys" } } } },
    "only a git or oci source has signatures",
  ],
  [{ source: { git, verify: { allowedSigners: "./signers" } } }, "To name a file, write {file: PATH}"],
  [
    { source: { oci, verify: { cosignKey: pem.replaceAll("PUBLIC", "ENCRYPTED SIGSTORE PRIVATE") } } },
    "holds a private key",
  ],
  [
    {
      installs: [{ helm: { repo: "https://charts.example.com", chart: "web", verify: { cosignKey: pem } } }],
    },
    "is for a chart in an OCI registry",
  ],
])("a verify that could check nothing is refused: %#", (app, message) => {
  expect(() => load(app)).toThrow(message);
});

test.each([{ file: "/etc/passwd" }, { env: "HOME" }])(
  "neither git nor a request can have a worker read %j",
  (keys) => {
    const config = parseConfig({ discover: { fleet: { directories: { git, paths: ["*"] } } } }, "/etc");
    const builder = new AppBuilder(config.discover.get("fleet") as never, config);
    for (const app of [
      { source: { git, verify: { gpgKeys: keys } } },
      { installs: [{ helm: { chart: oci, verify: { cosignKey: keys } } }] },
    ]) {
      const { problems } = builder.build({ name: "shop", origin: { file: "shop" }, keys: app });
      expect(problems).toMatchObject([
        { message: expect.stringContaining("verify: an app that is discovered cannot read") },
      ]);
      const request = { app: "shop", offline: true, specs: load(app).apps.get("shop") };
      expect(() => checkSentSpecs(request as never, {} as never, {} as never)).toThrow(
        "a request cannot take keys",
      );
    }
  },
);

test("a key file gives the same keys however it was saved", () => {
  const texts = {
    allowedSigners: `# Team\n\na@example.com namespaces="git" ${sshKey}\n${sshKey} b@example.com\n`,
    gpgKeys: "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmDME\n-----END PGP PUBLIC KEY BLOCK-----\n".repeat(2),
    cosignKey: pem + pem,
  };
  for (const field of keyFields) {
    const clean = readPublicKeys(field, Buffer.from(texts[field]));
    expect(clean).toMatchObject({ keys: { length: 2 } });
    const windows = `\uFEFF${texts[field].trim().replaceAll("\n", "\r\n")}`;
    const wide = () => Buffer.from(windows, "utf16le");
    for (const saved of [Buffer.from(windows), wide(), wide().swap16()])
      expect(readPublicKeys(field, saved)).toEqual(clean);
  }
});

test("a file without keys gives a fault that quotes nothing of it", () => {
  const property = fc.property(fc.constantFrom(...keyFields), fc.string(), (field, text) => {
    const read = readPublicKeys(field, Buffer.from(`s3cret${text}`));
    return "fault" in read && !read.fault.includes("s3cret");
  });
  fc.assert(property, { seed: 1 });
});
