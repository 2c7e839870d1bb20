import { join } from "node:path";
import { execa } from "execa";
import { tempDirectory } from "./files.ts";

/** PEM files for a server at 127.0.0.1. The certificate is its own authority. */
export async function loopbackCertificate() {
  const cwd = await tempDirectory();
  await execa({ cwd })`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1
    -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem`;
  return { certificate: join(cwd, "ca.pem"), key: join(cwd, "key.pem") };
}
