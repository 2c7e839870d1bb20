import { createServer, type Server } from "node:https";

export interface KeyPair {
  cert: string;
  key: string;
}

/** The one kubelet route that `kubectl logs` and the pod log API need. */
export function createLogServer(keyPair: KeyPair): Server {
  return createServer(keyPair, (request, response) => {
    const route = /^\/containerLogs\/([\w.-]+)\/([\w.-]+)\/([\w.-]+)(?:\?|$)/.exec(request.url ?? "");
    response.writeHead(route ? 200 : 404, { "content-type": "text/plain" });
    const subject = route ? `Container ${route[3]} of pod ${route[1]}/${route[2]} is simulated. ` : "";
    response.end(`${subject}The sandbox runs no containers.\n`);
  });
}
