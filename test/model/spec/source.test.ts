import { describe, expect, it } from "vitest";
import { type Source, sourceFacts } from "../../../src/model/spec/source.ts";

const git = (url: string, ref?: string): Source => ({ kind: "git", url, ref, path: "deploy" });
const oci = (url: string): Source => ({ kind: "oci", url, path: "." });
const digest = `sha256:${"a".repeat(64)}`;

describe("a source's facts", () => {
  it.each<[Source, string | undefined]>([
    [git("https://bot:token@git.example.com/shop.git", "main"), "https://git.example.com/shop.git"],
    [git("git@git.example.com:shop.git"), "git@git.example.com:shop.git"],
    [oci("oci://registry.example.com/shop:1.2"), "registry.example.com/shop"],
    [{ kind: "dir", dir: "/srv/shop", path: "deploy" }, "/srv/shop"],
    [{ kind: "inline", files: {}, path: "." }, undefined],
  ])("keep the identity that stored inventories know %j by", (source, identity) => {
    expect(sourceFacts(source).identity).toBe(identity);
  });

  it("follow HEAD or latest where the source names no ref, and nothing where it names a digest", () => {
    expect(sourceFacts(git("https://git.example.com/shop")).followed).toMatchObject({ ref: "HEAD" });
    expect(sourceFacts(oci("oci://registry.example.com/shop")).followed).toMatchObject({ tag: "latest" });
    expect(sourceFacts(oci(`oci://registry.example.com/shop:1.2@${digest}`)).followed).toBeUndefined();
  });
});
