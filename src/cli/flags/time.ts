import { InvalidArgumentError } from "commander";
import { Duration } from "../../config/schema/fields.ts";
import { FreezeRequest } from "../../model/freeze.ts";

/** A time with its offset, or a duration from `now`. Without the offset, it would depend on the machine. */
export function timeAhead(value: string, now = Date.now()): string {
  const ms = Duration.safeParse(value).data;
  const time = ms === undefined ? value : new Date(now + ms).toJSON();
  const withSeconds = time?.replace(/(T\d\d:\d\d)(?=[Z+-])/, "$1:00");
  const { data } = FreezeRequest.shape.until.safeParse(withSeconds);
  if (data === undefined)
    throw new InvalidArgumentError(
      "It must be a time with its offset, such as 2031-12-20T08:00Z or 2031-12-20T09:00+01:00, or a duration, such as 2h.",
    );
  if (Date.parse(data) <= now) throw new InvalidArgumentError("It has passed already.");
  return data;
}
