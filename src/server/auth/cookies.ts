import type { IncomingHttpHeaders } from "node:http";

export class Cookie {
  constructor(
    private readonly name: string,
    private readonly lifeMs: number,
    private readonly attributes: string,
  ) {}

  read({ cookie = "" }: IncomingHttpHeaders): string | undefined {
    return new RegExp(`(?:^|; *)${this.name}=([^;]+)`).exec(cookie)?.[1];
  }

  /** The `Set-Cookie` header, which without a value removes it. TLS ends at a proxy, so only `origin` tells of it. */
  header(value: string | undefined, origin: string | undefined): string {
    const secure = origin?.startsWith("https:") ? "; Secure" : "";
    return `${this.name}=${value ?? ""}; Max-Age=${value ? this.lifeMs / 1000 : 0}; ${this.attributes}${secure}`;
  }
}
