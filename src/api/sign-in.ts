import { z } from "zod";
import { Caller } from "./wire.ts";

export const SignInWays = z.object({
  tokens: z.boolean(),
  provider: z.object({ name: z.string(), url: z.string().describe("Where a browser begins.") }).optional(),
});
export type SignInWays = z.infer<typeof SignInWays>;

export const Login = z.object({ token: z.string(), expiresAt: z.iso.datetime(), caller: Caller });
export type Login = z.infer<typeof Login>;
