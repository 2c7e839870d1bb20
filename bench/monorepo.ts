import { z } from "zod";
import { type Deploy, isFinal } from "../src/model/deploy.ts";
import { serveGit } from "./git-server.ts";
import { serveWebhooks, signedPush } from "./github.ts";
import { type Row, time } from "./measure.ts";
import { Repository } from "./repository.ts";
import { Rig } from "./rig.ts";
import { configMap, numbered } from "./samples.ts";

const count = 500;
const Receipt = z.object({ deploys: z.array(z.object({ id: z.string() })) });

/** One signed push to a repository of many apps, of which it changes one. */
export async function* monorepo(): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const names = numbered("app", count);
    const repository = await Repository.create(await rig.scratch());
    await repository.commit(
      Object.fromEntries(names.map((name) => [`${name}/settings.json`, configMap(name)])),
    );
    const git = await serveGit(rig, repository);
    const apps = names.map((name) => [
      name,
      { source: { git: git.url, ref: "main", path: name }, cluster: "sandbox", namespace: name },
    ]);
    const keys = { apps: Object.fromEntries(apps) };
    const [towline, server] = await Promise.all([rig.towline(keys), serveWebhooks(rig, keys)]);
    await Promise.all(names.map((app) => towline.deploy({ app })));

    const after = await repository.commit({ "app-7/settings.json": configMap("changed") });
    git.connections = 0;
    const deploys: Deploy[] = [];
    const figure = await time(async () => {
      const push = signedPush(git.url, after);
      const reply = await fetch(server + push.path, push);
      for (const { id } of Receipt.parse(await reply.json()).deploys) {
        for await (const event of towline.client.events(id)) {
          if (event.type === "deploy" && isFinal(event.deploy.state)) deploys.push(event.deploy);
        }
      }
    });
    if (deploys.filter(({ state }) => state === "succeeded").length !== count)
      throw new Error("Not all apps deployed.");
    const work = `A push that changes 1 of ${count} apps`;
    const wrote = deploys.filter(({ objects }) => objects.some(({ action }) => action !== "unchanged"));
    return [
      { work: `${work}: until all are final`, figure, unit: "ms" },
      {
        work: `${work}: renders`,
        figure: deploys.filter(({ stages }) => !stages.render?.cached).length,
        unit: "",
      },
      { work: `${work}: apps written`, figure: wrote.length, unit: "" },
      { work: `${work}: network fetches`, figure: git.connections, unit: "" },
    ];
  });
}
