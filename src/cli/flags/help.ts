import type { Command } from "commander";

/** Ends a command's help with command lines and what each does. */
export function examples(command: Command, lines: Record<string, string>): void {
  const text = Object.entries(lines).map(([line, purpose]) => `  # ${purpose}\n  ${line}`);
  command.addHelpText("after", `\nExamples:\n${text.join("\n\n")}`);
}
