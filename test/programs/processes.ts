import { execa } from "execa";

/** The processes whose command line holds `text`. Zombies have none. */
export async function processesWith(text: string) {
  const { stdout } = await execa("ps", ["-A", "-ww", "-o", "pid=,args="]);
  return stdout
    .split("\n")
    .filter((line) => line.includes(text))
    .map((line) => ({ pid: Number.parseInt(line, 10), line }));
}
