import { beforeAll, describe, expect, it } from "vitest";
import { tempDirectory } from "../support/files.ts";
import { uniqueName } from "../support/names.ts";
import { sandbox } from "../support/sandbox.ts";
import { executable } from "../support/towline.ts";
import { fixture, fixturePath, releases } from "./releases.ts";
import { commands, configKeys, type Offer, packageExports, withdrawn } from "./support/interface.ts";
import { Site } from "./support/site.ts";
import { tour } from "./support/tour.ts";

const newSite = async () =>
  Site.create({ executable, directory: await tempDirectory(), name: uniqueName("tour") });

function expectAllOf(part: string, current: Offer) {
  for (const id of releases) {
    const released = fixture(id, `interface/${part}.json`);
    expect(Object.keys(released)).not.toEqual([]);
    expect(withdrawn(released, current), `What ${id} offered`).toEqual([]);
  }
}

it("keeps each released command, with its arguments and flags", async () => {
  expectAllOf("commands", await commands(await newSite()));
});

it("keeps each released config key, with its types and choices", async () => {
  expectAllOf("config", await configKeys(executable));
});

it("keeps each released export of the package", async () => {
  expectAllOf("exports", await packageExports(executable));
});

describe("over an app's life", () => {
  let seen: Awaited<ReturnType<typeof tour>>;
  beforeAll(async () => {
    const { kubeconfig, redisUrl } = sandbox();
    const [site, name] = [await newSite(), uniqueName("tour")];
    const place = {
      kubeconfig,
      redis: { url: redisUrl, prefix: name },
      namespace: name,
      bundle: fixturePath("bundle"),
    };
    seen = await tour(site, place).finally(() => site.close());
  });

  it("keeps each released route, with the fields of its request and its answers", () => {
    expectAllOf("routes", seen.routes);
  });

  it("keeps the keys and types of each command's JSON", () => {
    expectAllOf("output", seen.output);
  });

  it("keeps each released metric, with its type and labels", () => {
    expectAllOf("metrics", seen.metrics);
  });

  it("keeps the headers, keys and types of a webhook notification", () => {
    expectAllOf("notifications", seen.notifications);
  });
});
