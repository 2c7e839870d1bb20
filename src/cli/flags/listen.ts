import { InvalidArgumentError } from "commander";
import { ListenAddress } from "../../config/schema/server.ts";

export function listenAddress(text: string): ListenAddress {
  const { data, error } = ListenAddress.safeParse(text);
  if (data) return data;
  throw new InvalidArgumentError(`It ${error?.issues[0]?.message}`);
}
