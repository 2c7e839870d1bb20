import type { SenderName } from "../../config/schema/triggers.ts";
import { acr } from "./acr.ts";
import { azuredevops } from "./azuredevops.ts";
import { bitbucket } from "./bitbucket.ts";
import { dockerhub } from "./dockerhub.ts";
import { gitea } from "./gitea.ts";
import { github } from "./github.ts";
import { gitlab } from "./gitlab.ts";
import { harbor } from "./harbor.ts";
import { quay } from "./quay.ts";
import { registry } from "./registry.ts";
import type { Sender } from "./sender.ts";

export const senders: Record<SenderName, Sender> = {
  github,
  gitlab,
  gitea,
  bitbucket,
  azuredevops,
  registry,
  harbor,
  dockerhub,
  acr,
  quay,
};
