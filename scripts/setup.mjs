// Makes a checkout ready to run: npm packages, the build, and programs in .tools. Each step is quick
// when it has nothing to do, and writes only to standard error.
import { resolve } from "node:path";

await import("./packages.mjs");
await import("./build.mjs");
const toolchain = await import("../dist/src/programs/toolchain.js");
const { toolDirectories } = await import("../dist/src/programs/directories.js");

try {
  const prefix = resolve(".tools");
  const states = await toolchain.surveyTools(prefix, toolDirectories());
  const pins = toolchain.pinsToInstall(states);
  if (pins.length > 0) {
    const installer = await toolchain.findInstaller();
    // What runs next may not need these programs, and names the one that it does need.
    if (!installer) console.error(`warning: ${toolchain.noInstaller(states).message}`);
    else {
      console.error(`Installing ${pins.join(", ")} into .tools`);
      await toolchain.installPins(installer, prefix, pins);
    }
  }
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exit(1);
}
