import { expect, onTestFinished, test, vi } from "vitest";
import { Terminal } from "../../../src/cli/output/terminal.ts";
import { PluginPrompts } from "../../../src/cli/session/plugin-prompts.ts";

test("while a plugin prompts, no progress is drawn over it and no time runs out", async () => {
  vi.useFakeTimers();
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => {
    vi.useRealTimers();
    write.mockRestore();
  });
  const terminal = new Terminal({ json: false });
  const prompts = new PluginPrompts(terminal);
  const signal = prompts.timeout(10_000);
  await prompts.lend(false, async (show) => {
    show("Code: ");
    terminal.showLive(["deploying"]);
    await vi.advanceTimersByTimeAsync(95_000);
  });
  expect(write.mock.calls.join("")).toBe("Code: \n");
  await vi.advanceTimersByTimeAsync(9000);
  expect(signal.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1000);
  expect(signal.aborted).toBe(true);
});
