import { z } from "zod";

/** Each may do all that the one before it may. */
export const Role = z.enum(["viewer", "deployer", "admin"]);
export type Role = z.infer<typeof Role>;
